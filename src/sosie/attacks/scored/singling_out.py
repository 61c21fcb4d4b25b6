"""The singling-out attack: write, from the release, a condition that fits just one real person."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.attacks.game import TARGETS, Game, Tally
from sosie.stats.parallel import compiled
from sosie.table.columns.schema import Table

GROUP = 50_000
"""The most members, and the most controls, that a predicate is tried on, to bound the time."""
TRIES = 4
"""The sets of columns drawn for a released row, until one isolates it. Each costs a search."""
STYLES = {"one value": (1, False), "three values": (3, False), "four bounds": (4, True)}
"""How many columns a predicate tests, and whether it bounds numbers instead of quoting them."""
_MISSING = np.inf


@dataclass(frozen=True)
class _Index:
    """A table with missing values as a value, and each column's rows in ascending order."""

    values: Floats
    order: Ints
    ordered: Floats


def singling_out(game: Game, rng: np.random.Generator) -> Tally:
    """One predicate for each released row. A person's score counts those that isolate them."""
    groups = [np.flatnonzero(group) for group in (game.is_member, ~game.is_member)]
    # The chance of fitting exactly one person depends on the group's size, so the sizes match.
    size = min(*map(len, groups), GROUP)
    groups = [rng.choice(group, size, replace=False) for group in groups]
    indexes = [_index(game.population.people.take(group)) for group in groups]
    release, rows = _index(game.synthetic), min(game.synthetic.rows, TARGETS)
    scores: dict[str, Floats | Bools] = {}
    for name, (width, bounded) in STYLES.items():
        predicates = _write_predicates(game.synthetic, release, rows, width, bounded, rng)
        fitted = [_sole_fit(index, *predicates) for index in indexes]
        counts = [np.bincount(person[person >= 0], minlength=size) for person in fitted]
        scores[name] = np.concatenate(counts) * size / rows
    return game.tally(scores, np.concatenate(groups))


def _index(table: Table) -> _Index:
    values = np.where(np.isnan(table.values), _MISSING, table.values)
    order = np.argsort(values, axis=1)
    return _Index(values, order, np.take_along_axis(values, order, axis=1))


def _write_predicates(
    table: Table, release: _Index, rows: int, width: int, bounded: bool, rng: np.random.Generator
) -> tuple[Ints, Floats, Floats]:
    """Columns, lows and highs, for the first `rows` rows that a predicate isolates."""
    is_label = np.array([column.is_label for column in table.columns])
    known = np.maximum((release.values != _MISSING).sum(axis=1), 1)
    medians = release.ordered[np.arange(len(known)), known // 2 - (known > 1)]
    waiting, found = np.arange(rows), []
    for _ in range(TRIES):
        columns = np.argsort(rng.random((len(waiting), len(known))), axis=1)[:, :width].copy()
        own = release.values[columns, waiting[:, None]]
        loose = bounded & ~is_label[columns] & (own != _MISSING)
        lows = np.where(loose & (own <= medians[columns]), -np.inf, own)
        highs = np.where(loose & (own > medians[columns]), np.finfo(float).max, own)
        sole = _sole_fit(release, columns, lows, highs) >= 0
        found.append((columns[sole], lows[sole], highs[sole]))
        waiting = waiting[~sole]
    columns, lows, highs = (np.concatenate(part) for part in zip(*found, strict=True))
    return columns, lows, highs


def _sole_fit(index: _Index, columns: Ints, lows: Floats, highs: Floats) -> Ints:
    """For each predicate the only row that fits it, or -1."""
    sole = np.full(len(columns), -1)
    _scan(index.values, index.order, index.ordered, columns, lows, highs, sole)
    return sole


@compiled(inner=True)
def _count_below(ordered: Floats, value: float, or_equal: np.bool_) -> int:
    low, size = 0, len(ordered)
    while size:
        half = size >> 1
        is_below = (ordered[low + half] < value) | (or_equal & (ordered[low + half] == value))
        low, size = low + is_below * (size - half), half
    return low


@compiled()
def _scan(
    values: Floats,
    order: Ints,
    ordered: Floats,
    columns: Ints,
    lows: Floats,
    highs: Floats,
    sole: Ints,
) -> None:
    """Try the rows that meet each predicate's narrowest condition."""
    for p in range(len(columns)):
        narrowest, start, end = 0, 0, values.shape[1] + 1
        for c in range(columns.shape[1]):
            # As np.bool_, for a plain constant would have the search compiled once for each.
            first = _count_below(ordered[columns[p, c]], lows[p, c], np.bool_(False))
            last = _count_below(ordered[columns[p, c]], highs[p, c], np.bool_(True))
            if last - first < end - start:
                narrowest, start, end = columns[p, c], first, last
        for row in order[narrowest, start:end]:
            fits = True
            for c in range(columns.shape[1]):
                value = values[columns[p, c], row]
                fits &= (lows[p, c] <= value) & (value <= highs[p, c])
            if fits:
                if sole[p] >= 0:
                    sole[p] = -1
                    break
                sole[p] = row
