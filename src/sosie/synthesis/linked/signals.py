"""A column as features for the models of other columns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from sosie.arrays import Floats, mid_ranks
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.stats.levels import count_values
from sosie.table.columns.schema import Table

MOST_FLAGS = 12
FEW_CODES = 5
MOST_CODES = 60_000


@dataclass(frozen=True, repr=False)
class Signal:
    """A number's normal score, a flag for each of `flagged`, and one for a missing value.

    A label with too many values to flag `is_coded`: its code comes first, for the trees alone.
    """

    levels: Floats
    scores: Floats
    borders: Floats
    flagged: Floats
    has_missing: bool
    is_coded: bool = False

    @property
    def width(self) -> int:
        return bool(len(self.levels)) + self.is_coded + len(self.flagged) + self.has_missing

    def __call__(self, values: Floats) -> NDArray[np.float32]:
        missing, parts = np.isnan(values), []
        if self.is_coded:
            parts.append(np.where(missing, 0, np.minimum(values + 1, MOST_CODES)))
        if len(self.levels):
            parts.append(np.where(missing, 0, np.interp(values, self.levels, self.scores)))
        parts += [values == value for value in self.flagged] + [missing] * self.has_missing
        return np.array(parts, np.float32).reshape(len(parts), len(values))

    def value_at(self, scores: Floats) -> Floats:
        """The real value at each score's quantile, so that common values stay common."""
        return self.levels[np.searchsorted(self.borders, scores)]


def fit_signal(values: Floats, is_label: bool, *, flags: bool = False) -> Signal:
    """With `flags`, a number's commonest values are flagged as a label's are."""
    levels, counts = count_values(values)
    has_missing, none = bool(np.isnan(values).any()), np.empty(0)
    order = np.argsort(-counts, kind="stable")
    flagged = levels[order[counts[order] >= FEW_PEOPLE][: 1 if len(levels) == 2 else MOST_FLAGS]]
    if is_label:
        return Signal(none, none, none, flagged, has_missing, len(levels) > 3)
    scores = ndtri(mid_ranks(counts) / max(counts.sum(), 1))
    borders = ndtri(np.cumsum(counts)[:-1] / max(counts.sum(), 1))
    return Signal(
        levels, scores, borders, flagged if flags and len(levels) > 2 else none, has_missing
    )


def fit_context(table: Table) -> tuple[Signal, ...]:
    """A number with very few values, such as a status, may hold codes, and is flagged too."""
    pairs = zip(table.columns, table.values, strict=True)
    return tuple(fit_signal(v, c.is_label, flags=len(np.unique(v)) <= FEW_CODES) for c, v in pairs)
