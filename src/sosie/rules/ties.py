"""Two numbers or dates that are often exactly equal, and the condition under which they are."""

from collections.abc import Iterator

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.rules.computed import fit_computed
from sosie.rules.conditions import only_if, parse_condition, spell_group
from sosie.rules.expressions import unit_of
from sosie.rules.regions import MIN_SCALE, regions_in
from sosie.rules.residuals import as_misses, as_offset, is_close
from sosie.rules.rule import Check, Pairs, Phrase, Recoding, Rule, spell
from sosie.rules.support import MAX_FOUND, SCREEN_ROWS, SEARCH_ROWS, Evidence
from sosie.stats.levels import count_values
from sosie.table.columns.schema import Table
from sosie.table.columns.thresholds import LONGEST_SCALE

TIED_SHARE = 0.08
"""Two columns are often equal if they are in this share of the rows. Fewer ties move no figure."""
RARE_SHARE, COARSE_SHARE = 0.05, 0.2
"""A tie counts on a value that at most this share of the people hold, since on a commoner one it
may be chance. Where a condition explains the ties, the second share will do."""


def make_tie(table: Table, j: int, source: int) -> Check:
    """No row can break it. To keep the share of ties, it has the difference drawn if that is
    small, and otherwise whether the two are equal, which leaves the column its own heaps."""

    def recode(table: Table, *_: object) -> Recoding:
        own, base = table.values[[j, source]][:, table.values[j] != table.values[source]]
        if is_close(table.columns[j], own, base):
            return as_offset(table, j, source, lambda values: values[source])
        ties = np.where(table.values[j] == table.values[source], 0, np.nan)
        return as_misses(table, (j, source), lambda values: values[source], ties)

    a, b = table.names[j], table.names[source]
    text, phrase = f"{spell(a)} often equals {spell(b)}", Phrase("{} often equals {}", a, b)
    return Check(text, phrase, (j, source), lambda v: np.zeros(v.shape[1], bool), recode)


def are_tied(pair: Floats, step: float, evidence: Evidence, share: float = RARE_SHARE) -> bool:
    """Whether many people tie on a value of at most this `share`, and far more than just miss."""
    one, other = pair[:, ~np.isnan(pair).any(axis=0)]
    _, value, counts = np.unique(one, return_inverse=True, return_counts=True)
    rare = counts[value] <= max(share * len(one), 2)
    ties = np.sum(rare & (one == other))
    near = np.sum(rare & (one != other) & (np.abs(one - other) <= 1.5 * step))
    return bool(ties >= max(TIED_SHARE * len(one) + evidence.jitter, evidence.support, 2 * near))


def discover_ties(
    table: Table, computed: Pairs, ordered: Pairs, rng: np.random.Generator
) -> Iterator[Rule]:
    """An order keeps its own ties, so for a pair that is `ordered` only the condition is sought."""
    _, tied, both = compare_columns(table.head(SCREEN_ROWS), 2 * MIN_SCALE)
    found = 0
    for source, j in np.argwhere(np.triu(tied > 0.8 * TIED_SHARE * both)).tolist():
        evidence, pair, own = Evidence.draw(rng), frozenset((source, j)), table.values[[j, source]]
        step = max(table.columns[i].step for i in pair)
        if (
            found == MAX_FOUND
            or pair in computed
            or not are_tied(own, step, evidence, COARSE_SHARE)
        ):
            continue
        found, is_fine = found + 1, min(len(np.unique(values)) for values in own) > LONGEST_SCALE
        if text := _condition(table, source, j, evidence):
            inside = (condition := parse_condition(table, text))(table.values)
            copy = fit_computed(table.take(inside), source, spell(table.names[j]), evidence)
            yield only_if(copy, condition)
            own = own[:, ~inside]
        if is_fine and pair not in ordered and are_tied(own, step, evidence):
            yield make_tie(table, j, source)


def compare_columns(table: Table, least: int) -> tuple[Ints, Ints, Ints]:
    """For each two columns, the rows in which the first is above the second, in which they are
    equal, and which have both. All are 0 but for two numbers or two dates whose ranges overlap, and
    that have at `least` so many values. A time is above a date only from the next day on."""
    above, tied, both = np.zeros((3, len(table.columns), len(table.columns)), np.int64)
    levels = [count_values(values).values for values in table.values]
    tried = [j for j, c in enumerate(table.columns) if not c.is_label and len(levels[j]) >= least]
    traits = [(*levels[j][[0, -1]], unit_of(table, j), table.columns[j].step) for j in tried]
    (lows, highs, units, steps), values = np.reshape(traits, (-1, 4)).T, table.values[tried]
    ends, known = values + (0.999 * steps * (units > 1))[:, None], 1.0 - np.isnan(values)
    for i, j in enumerate(tried):
        meets = (units == units[i]) & (lows < highs[i]) & (highs > lows[i]) & (np.array(tried) != j)
        above[j, tried] = meets * np.count_nonzero(values[i] > ends, axis=1)
        tied[j, tried] = meets * np.count_nonzero(values[i] == values, axis=1)
        both[j, tried] = meets * (known @ known[i])
    return above, tied, both


def _condition(table: Table, a: int, b: int, evidence: Evidence) -> str:
    """The one group, or the two, in which all people tie and most ties lie."""
    table = table.take(~np.isnan(table.values[a] + table.values[b])).head(2 * SEARCH_ROWS)
    regions, tied = regions_in(table), table.values[a] == table.values[b]
    flags = regions.flags(table.values)
    # That a measure or a date has some value, such as that of the tie, explains nothing.
    is_idle = np.array([len(np.unique(own)) > LONGEST_SCALE for own in table.values])
    is_idle &= [not column.is_label for column in table.columns]
    is_idle[[a, b]] = True
    is_large = (flags[:, tied].sum(axis=1) >= tied.sum() / 2) & ~flags.all(axis=1)
    useful = np.flatnonzero(is_large & ~(is_idle[regions.owners] & np.isfinite(regions.lows)))
    if not len(useful) or tied.all():
        return ""
    inside, outside = (flags[useful][:, rows] for rows in (tied, ~tied))
    ties, errors = inside @ inside.T, outside @ outside.T
    # Where most people tie, some group will hold nothing but ties by chance.
    surprise = -ties * np.log(tied.mean()) - np.maximum(errors - 1, 0) * np.log1p(ties)
    holds = evidence.supports(errors, ties, ties) & (surprise > evidence.surprise(ties.size))
    # A second group must be worth its place.
    worth = (holds & (ties >= tied.sum() / 2)) * ties * (1 + 0.05 * np.eye(len(ties)))
    best = useful[np.unique(np.unravel_index(worth.argmax(), worth.shape))] if worth.any() else []
    return " and ".join(spell_group(table, regions.owners[g], regions.highs[g]) for g in best)
