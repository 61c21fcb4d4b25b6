"""Columns whose values differ within a row: ranks of items, or a first and a second choice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.phrases import listed
from sosie.rules.rule import Derivation, Phrase, Recoding, Rule, spell
from sosie.rules.support import draw_floor, least_support
from sosie.table.columns.schema import Kind, Table

SCREEN_ROWS = 2_000
MAX_LEVELS = 60


@dataclass(frozen=True, repr=False, eq=False)
class Distinct(Rule):
    """`meanings` holds, for a column of labels, each one's number among those of all columns."""

    meanings: tuple[Floats | None, ...]

    def comparable(self, values: Floats) -> Floats:
        rows = values[list(self.columns)]
        for row, meanings in zip(rows, self.meanings, strict=True):
            if meanings is not None:
                at = np.nan_to_num(row, nan=len(meanings)).clip(max=len(meanings))
                row[:] = np.append(meanings, np.nan)[at.astype(np.int64)]
        return rows

    def broken(self, values: Floats) -> Bools:
        return (np.diff(np.sort(self.comparable(values), axis=0), axis=0) == 0).any(axis=0)

    def recode(self, table: Table, floor: int, rng: np.random.Generator) -> Recoding | None:
        """For each item, how many later ones rank before it (the Lehmer code). Any such counts
        make a ranking, whereas few ranks that were drawn would all differ."""
        own = table.values[list(self.columns)]
        places = np.arange(1.0, len(own) + 1)[:, None]
        ordered = np.sort(own, axis=0)
        is_ranking = ((ordered == places) | np.isnan(ordered)).all(axis=0).mean() > 0.9
        if not is_ranking or any(meanings is not None for meanings in self.meanings):
            return None
        ahead = np.array([np.sum(own[i:] < row, axis=0) + 0 * row for i, row in enumerate(own)])
        added = tuple(range(len(table.columns), len(table.columns) + len(own)))
        columns = tuple(
            replace(table.columns[j], name=f"ahead of {table.names[j]}") for j in self.columns
        )
        steps = [_Rank("", Phrase(), (j, *added), False, i) for i, j in enumerate(self.columns)]
        return Recoding(columns, ahead, steps)


@dataclass(frozen=True, repr=False, eq=False)
class _Rank(Derivation):
    """The rank of one item, when the items are put into a list from the last to the first."""

    item: int

    def decide(self, values: Floats) -> tuple[Floats, Bools]:
        ahead = values[list(self.columns[1:])]
        places = np.minimum(ahead, np.cumsum(~np.isnan(ahead[::-1]), axis=0)[::-1] - 1)
        own = places[self.item]
        for place in places[: self.item][::-1]:
            own = own + (place <= own)
        return own + 1, np.ones(len(own), bool)


def make_distinct(table: Table, columns: Sequence[int]) -> Distinct:
    names, numbers = [table.names[j] for j in columns], dict[str, int]()
    meanings = tuple(
        np.array([numbers.setdefault(label, len(numbers)) for label in column.labels], float)
        if column.is_label
        else None
        for column in (table.columns[j] for j in columns)
    )
    return Distinct(
        f"{', '.join(map(spell, names))} differ",
        Phrase("{} never have the same value in a row", listed(names)),
        tuple(columns),
        meanings,
    )


def discover_distinct(table: Table, rng: np.random.Generator) -> Iterator[Distinct]:
    few = table.head(SCREEN_ROWS)
    for kind in (Kind.WHOLE, Kind.LABEL):
        columns = [
            j
            for j, column in enumerate(few.columns)
            if column.kind is kind and 3 <= len(np.unique(few.values[j])) <= MAX_LEVELS
        ]
        if len(columns) < 2:
            continue
        rows = make_distinct(few, columns).comparable(few.values)
        seen, expected = np.zeros((2, len(rows), len(rows)))
        for value in np.unique(rows[~np.isnan(rows)]):
            flags = (rows == value).astype(np.float32)
            holders = np.flatnonzero(flags.any(axis=1))
            seen[np.ix_(holders, holders)] += flags[holders] @ flags[holders].T
            expected += np.outer(*[flags.sum(axis=1)] * 2) / few.rows
        floor = draw_floor(rng)
        apart = (seen <= 1 + expected / 10) & (expected >= floor / 2)
        free = np.flatnonzero(apart.any(axis=1)).tolist()
        while free:
            group = [free.pop(0)]
            for i in list(free):
                if apart[i, group].all():
                    group.append(i)
                    free.remove(i)
            support = np.triu(expected[np.ix_(group, group)], 1).sum()
            if support >= least_support(floor) and not _is_ordered(rows[group]):
                yield make_distinct(table, [columns[i] for i in group])
            else:
                free = sorted(free + group[1:])


def _is_ordered(rows: Floats) -> bool:
    """Two columns also differ if one is always the greater, which is another rule."""
    above, below = np.sum(rows[0] > rows[1]), np.sum(rows[0] < rows[1])
    return len(rows) == 2 and min(above, below) < 0.05 * (above + below)
