"""Yes-or-no columns of which at most one is ticked: together they are one label."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.errors import InputError
from sosie.phrases import listed
from sosie.rules.rule import Derivation, Phrase, Recoding, Rule, spell
from sosie.rules.states import levels_of
from sosie.rules.support import draw_floor, least_support, strays
from sosie.table.columns.schema import Column, Kind, Table

MIN_COLUMNS = 3


@dataclass(frozen=True, repr=False, eq=False)
class OneHot(Rule):
    """`ticks` holds each column's value for yes."""

    ticks: Floats

    def broken(self, values: Floats) -> Bools:
        return np.sum(values[list(self.columns)] == self.ticks[:, None], axis=0) > 1

    def recode(self, table: Table, floor: int, rng: np.random.Generator) -> Recoding | None:
        """One label for each pattern of answers. Those of a rare pattern get somebody else's."""
        own = table.values[list(self.columns)]
        digits = np.where(np.isnan(own), 2, own == self.ticks[:, None]).astype(np.uint8)
        keys = np.ascontiguousarray(digits.T).view(f"V{len(own)}").ravel()
        _, first, pattern, counts = np.unique(keys, True, True, True)
        common = (counts >= floor) & ~self.broken(table.values[:, first])
        hidden = ~common[pattern]
        if hidden.all():
            return None
        codes = (np.cumsum(common) - 1).astype(float)[pattern]
        codes[hidden] = rng.choice(codes[~hidden], hidden.sum())
        label = Column(self.text, Kind.LABEL, labels=tuple(map(str, range(common.sum()))))
        steps = [
            _Indicator("", Phrase(), (j, len(table.columns)), False, table.values[j, first[common]])
            for j in self.columns
        ]
        return Recoding((label,), codes[None], steps)


@dataclass(frozen=True, repr=False, eq=False)
class _Indicator(Derivation):
    answers: Floats

    def decide(self, values: Floats) -> tuple[Floats, Bools]:
        codes = values[self.columns[1]].astype(np.int64)
        return self.answers[codes], np.ones(len(codes), bool)


def make_one_hot(table: Table, columns: Sequence[int]) -> OneHot:
    ticks = [_tick(table, j) for j in columns]
    names = [table.names[j] for j in columns]
    for name, tick in zip(names, ticks, strict=True):
        if np.isnan(tick):
            raise InputError(f"column {name!r} does not hold two values")
    # The commonest choice may be more than half of all, so its rarer label need not be the yes.
    for i, j in enumerate(columns):
        if table.columns[j].is_label:
            others = np.delete(table.values[list(columns)] == np.c_[ticks], i, axis=0).any(axis=0)
            if others.any() and np.mean(table.values[j, others] == ticks[i]) > 0.9:
                ticks[i] = levels_of(table, j).sum() - ticks[i]
    return OneHot(
        f"at most one of {', '.join(map(spell, names))}",
        Phrase("At most one of {} is ticked", listed(names)),
        tuple(columns),
        np.array(ticks),
    )


def discover_one_hot(table: Table, free: list[int], rng: np.random.Generator) -> Iterator[OneHot]:
    """Groups among the `free` columns. Neighbours in the table are tried first."""
    ticks = {j: tick for j in free if not np.isnan(tick := _tick(table, j))}
    flags = {j: table.values[j] == tick for j, tick in ticks.items()}
    for first in ticks:
        if first not in flags:
            continue
        floor, group, taken, clashes, expected = draw_floor(rng), [first], flags[first], 0, 0.0
        for j in sorted(flags, key=lambda j: abs(j - first) * (1 if j > first else 1_000))[1:]:
            seen, hoped = np.sum(taken & flags[j]), taken.mean() * flags[j].sum()
            # A distant column needs evidence of its own, or chance would bring in a rare one.
            if seen <= max(hoped / 30, min(strays(floor), hoped / 3)) and (
                j - 1 in group or hoped >= floor
            ):
                group, taken = [*group, j], taken | flags[j]
                clashes, expected = clashes + seen, expected + hoped
        if len(group) >= MIN_COLUMNS and clashes < floor and expected >= least_support(floor):
            # The rarer label of a choice that most people make marks all the other choices.
            rest = (j for j in flags if j not in group and table.columns[j].is_label)
            group += [j for j in rest if np.sum(flags[j] != taken) <= strays(floor)][:1]
            yield make_one_hot(table, sorted(group))
            flags = {j: flag for j, flag in flags.items() if j not in group}


def _tick(table: Table, j: int) -> float:
    """Of 0 and 1 the 1, of other two values the rarer; NaN for any other column."""
    levels = levels_of(table, j, codes=2)
    if len(levels) != 2:
        return np.nan
    if not table.columns[j].is_label and levels.tolist() == [0, 1]:
        return 1.0
    return float(min(levels, key=lambda level: np.sum(table.values[j] == level)))
