"""Treat a pair of answers that hardly anybody gives, where many would, like a rare label.

One pregnant man must not come out as one. Such a pair is left out whether nobody or a few people
have it, so its absence does not tell which. Where too few would have it to leave it out, its one
or two people swap an answer with somebody else before the trees learn.
"""

from collections.abc import Sequence

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS, Floors
from sosie.notes import Note
from sosie.rules.exclusions import Limits, limits_of
from sosie.rules.regions import Regions, Scan, regions_in, regions_of
from sosie.rules.rule import Derivation, Rule, is_implied, pairs_in
from sosie.stats.levels import Levels, count_values
from sosie.synthesis.totals import TableTotals
from sosie.table.columns.schema import Table

THIN = (0.1, 0.2)
"""A pair is thin under a share of its expected count that is drawn from this range."""
THINNER = (0.08, 0.12)
"""The same for half a dozen people or more, who are rather a strong effect than an exception."""
LONE = (1.0, 2.5)
"""It is also thin under a number of people drawn from this range: always with one, and a third of
the time with two."""
MAX_SWAPS = 500
"""Each takes a pass over the table. The pairs that are least likely by chance go first."""
SWAPPED_SHARE = 0.01
"""Of a column, for pairs that chance alone would leave lone. More would weaken its relations."""


def shared_regions(table: Table, totals: TableTotals) -> Regions:
    """The regions that all the blocks of a table count alike, since they come from its totals."""
    held = [
        Levels(np.arange(len(counts) - 1.0), counts[:-1])
        if column.is_label
        else totals.numbers.get(column.name, count_values(np.empty(0)))
        for column, counts in zip(table.columns, totals.counts, strict=True)
    ]
    missing = np.array([counts[-1] for counts in totals.counts])
    return regions_of(table.columns, held, missing, int(totals.counts[0].sum()), tails=False)


def is_thin(
    seen: Floats | Ints,
    expected: Floats,
    least: int | Ints,
    floors: Floors,
    rng: np.random.Generator,
) -> Bools:
    """Whether so few people are `seen` to have each pair that it is left out, where at `least` so
    many are `expected`. One person is always too few, and every higher threshold is drawn."""
    most = floors.draw(rng, len(seen))
    shares = rng.uniform(*np.where((2 * seen < most)[:, None], THIN, THINNER).T)
    few = np.maximum(shares * expected, rng.uniform(*LONE, len(seen)))
    return np.asarray((seen < np.minimum(most, few)) & (expected >= least))


def thin_pairs(real: Table, k: int, totals: TableTotals) -> list[Limits]:
    """A guard for each two columns that have a thin pair of answers."""
    regions = regions_in(real) if totals.together is None else shared_regions(real, totals)
    seen = regions.count_pairs(real) if totals.together is None else totals.together
    scan = Scan(regions, int(totals.counts[0].sum()), seen)
    expected, rng = scan.expected_nearby(), totals.generator("pairs")
    pairs = np.argwhere((expected >= FLOORS.show) & (seen < FLOORS.keep))
    least = FLOORS.draw(rng, len(pairs))
    pairs = pairs[is_thin(seen[*pairs.T], expected[*pairs.T], least, FLOORS.at(k), rng)]
    columns = np.unique(regions.owners[pairs], axis=0).tolist()
    return [limits_of(regions, pairs, a, b) for a, b in columns]


def hide_lone_pairs(table: Table, rng: np.random.Generator) -> Table:
    """The table without the pairs of answers that one person has, or two where many should. The
    commoner answer is swapped with that of somebody who gave neither, so that all counts stay."""
    regions, values = regions_in(table), table.values.copy()
    scan = Scan(regions, table.rows, regions.count_pairs(table))
    pairs = np.argwhere(((expected := scan.expected_nearby()) > 0) & np.isin(scan.seen, (1, 2)))
    seen, expected = scan.seen[*pairs.T], expected[*pairs.T]
    # Chance gives one person where 5 are expected, or two where 20 are, under once in 25 times.
    is_odd = (seen < rng.uniform(*LONE, len(pairs))) & (
        expected >= rng.uniform(4, 6, len(pairs)) * seen**2
    )
    sizes = np.diag(scan.seen)
    lone = np.flatnonzero(is_odd | (seen == 1) & ~regions.on_scale[pairs].any(axis=1))
    room = np.full(len(values), 1 + SWAPPED_SHARE * table.rows)
    for i in lone[np.argsort(-expected[lone], kind="stable")[:MAX_SWAPS]]:
        rare, common = pairs[i, np.argsort(sizes[pairs[i]], kind="stable")]
        if not is_odd[i] and room[regions.owners[common]] < 1:
            continue
        (one, other), j = (regions.holds(r, values) for r in (rare, common)), regions.owners[common]
        people, others = np.flatnonzero(one & other), np.flatnonzero(~(one | other))
        if len(others) >= len(people):
            partners, room[j] = rng.choice(others, len(people), replace=False), room[j] - 1
            values[j, [*people, *partners]] = values[j, [*partners, *people]]
    return Table(table.columns, values)


def unexplained_notes(real: Table, thin: list[Limits], rules: Sequence[Rule]) -> list[Note]:
    """A note for each column that has a thin pair with a later one, and no rule with it.
    An empty, nearly constant or computed column has no combinations of its own to speak of."""
    ruled, counts = pairs_in(rules), (count_values(own).counts for own in real.values)
    varies = np.array([own.sum() - own.max(initial=0) >= FLOORS.show for own in counts])
    varies[[r.columns[0] for r in rules if isinstance(r, Derivation) and not r.is_partial]] = False
    others: dict[str, dict[str, None]] = {}
    for rule in thin:
        one, other = (real.columns[j].owner for j in rule.columns)
        if one != other and varies[[*rule.columns]].all() and not is_implied(rule, ruled):
            others.setdefault(one, {})[repr(other)] = None
    text = "Left out combinations of {!r} with {} that nobody or only a few people have."
    return [Note("combination", text.format(a, ", ".join(b)), a) for a, b in others.items()]
