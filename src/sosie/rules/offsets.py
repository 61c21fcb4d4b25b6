"""Draw a column as its distance from a base: a leaf of k people is too wide to keep a stay of
three days between two dates, or a tie."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.rules.rule import Derivation, Phrase, Recoding
from sosie.table.columns.schema import Column, Kind, Table

Base = Callable[[Floats], Floats]


@dataclass(frozen=True, repr=False, eq=False)
class _Offset(Derivation):
    """The first column is the base, which reads the second, plus the third."""

    base: Base
    target: Column

    def decide(self, values: Floats) -> tuple[Floats, Bools]:
        start = self.base(values)
        return self.target.snap(start + values[self.columns[2]]), ~np.isnan(start)


def as_offset(table: Table, j: int, source: int, base: Base, least: float = -np.inf) -> Recoding:
    """Column j as `base`, a function of column `source`, plus a difference of at least `least`."""
    target = table.columns[j]
    room = replace(target, name=f"{target.name} - {table.names[source]}", kind=Kind.NUMBER)
    values = room.snap(np.maximum(table.values[j] - base(table.values), least))
    step = _Offset("", Phrase(), (j, source, len(table.columns)), False, base, target)
    return Recoding((room,), values[None], [step])


def looseness(own: Floats, base: Floats) -> float:
    """The spread of the difference, as a share of the column's own."""
    both = ~np.isnan(own - base)
    if not both.any():
        return np.inf
    whole, apart = (np.subtract(*np.quantile(v[both], [0.9, 0.1])) for v in (own, own - base))
    return float(apart / whole) if whole else np.inf
