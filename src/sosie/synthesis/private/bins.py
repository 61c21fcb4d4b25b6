"""The values that a column may take. Bins come from the schema and noisy counts, and are public."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from sosie.arrays import Floats, Ints
from sosie.table.columns.composite.shapes import Shape
from sosie.table.columns.notations import NUMBER, Notation, Texts, shortened
from sosie.table.columns.schema import POOLED

NOWHERE = -1
"""The place of a cell that is in no bin."""
MOST_STEPS = 10**18
"""The largest power of ten that 64 bits hold. Values are counted in steps of their precision."""


def _no_ranges() -> Ints:
    return np.zeros(0, np.int64)


def _folded(texts: pl.Series) -> pl.Series:
    """By way of capitals, in which `ß` is `SS`."""
    bare = texts.str.to_uppercase().str.to_lowercase().str.replace_all(r"\s", "")
    return bare.str.replace_all(r"\p{Pd}", "-").str.replace_all("[‘’`´]", "'")


@dataclass(frozen=True, eq=False)
class Bins:
    """Ranges in ascending order, then words. Range i holds `low[i]` to `high[i]` steps.

    Numbers are first clipped to `limits`. Once there is a `fallback`, a number outside every range
    goes to the nearest, and any other cell without a bin goes to the fallback. Until then, such
    cells are `NOWHERE`. Words that `are_declared` also take the cells that differ from them only
    in letter case, spaces, or the form of a dash or an apostrophe.
    """

    words: tuple[str, ...] = ()
    notation: Notation = field(default=Notation(NUMBER))
    low: Ints = field(default_factory=_no_ranges)
    high: Ints = field(default_factory=_no_ranges)
    limits: tuple[int, int] = (-MOST_STEPS, MOST_STEPS)
    fallback: int = NOWHERE
    are_declared: bool = False

    def __len__(self) -> int:
        return len(self.low) + len(self.words)

    @property
    def ranges(self) -> int:
        return len(self.low)

    def in_steps(self, values: Floats) -> Ints:
        """Values as whole numbers of steps, within the limits."""
        low, high = (limit * self.notation.step for limit in self.limits)
        steps = np.nan_to_num(values).clip(low, high) / self.notation.step
        # A moment belongs to the day, or the minute, that it falls in.
        whole = np.round(steps) if self.notation.family == NUMBER else np.floor(steps + 1e-6)
        return whole.astype(np.int64).clip(*self.limits)

    def place(self, cells: Texts) -> Ints:
        """The one bin of each cell, which depends on no other cell."""
        other = self.ranges + self.words.index(POOLED) if POOLED in self.words else self.fallback
        places = np.full(len(cells.texts), other)
        if self.ranges:
            # A bound such as 90+ that is too rare for a word of its own is better off as 90.
            is_last_resort = self.fallback != NOWHERE and POOLED not in self.words
            values = (cells.unmarked if is_last_resort else cells).values(self.notation)
            steps = self.in_steps(values)
            if self.fallback == NOWHERE:
                at = self.high.searchsorted(steps).clip(max=self.ranges - 1)
                at[(steps < self.low[at]) | (steps > self.high[at])] = NOWHERE
            else:
                at = ((self.high[:-1] + self.low[1:]) // 2).searchsorted(steps)
            places = np.where(np.isnan(values), places, at)
        if self.words:
            words = shortened(pl.Series(self.words, dtype=pl.String))
            # Each match overrules those before it, so `aa` is not given to `AA` if both are words.
            matches = [(words, cells.plain), (words, cells.texts)]
            if self.are_declared:
                matches.insert(0, (_folded(words), _folded(cells.texts)))
            for spelt, texts in matches:
                known = {word: i for i, word in enumerate(spelt, start=self.ranges)}
                at = texts.replace_strict(known, default=NOWHERE, return_dtype=pl.Int64).to_numpy()
                places = np.where(at == NOWHERE, places, at)
        return places


@dataclass(frozen=True, eq=False)
class Margin:
    """A column's bins, with an estimate of the people in each and its variance.

    `least` is about the number of people that a value needs in order to show. A column that was
    cut has a margin for each piece: the first has the `shape`, and the others are `part_of` it.
    `details` is the kind of contact detail that was struck from its common values.
    Numbers that noisy counts showed to be codes, and so became words, `are_codes`.
    """

    name: str
    bins: Bins
    counts: Floats
    variances: Floats
    least: int = 0
    shape: Shape | None = None
    part_of: str = ""
    details: str = ""
    are_codes: bool = False

    def with_word(self, word: str, count: float, variance: float) -> "Margin":
        if word in self.bins.words:
            return self
        bins = replace(self.bins, words=(*self.bins.words, word))
        counts, variances = np.r_[self.counts, count], np.r_[self.variances, variance]
        return replace(self, bins=bins, counts=counts, variances=variances)

    def draw(self, places: Ints, rng: np.random.Generator) -> Floats:
        """A value within each range, likelier towards its denser neighbour. NaN for a word."""
        bins, values = self.bins, np.full(len(places), np.nan)
        is_range = places < bins.ranges
        if is_range.any():
            at = places[is_range]
            slope, width = self._log_slopes()[at], (bins.high - bins.low + 1)[at]
            share = np.log1p(rng.random(len(at)) * np.expm1(slope)) / slope
            steps = bins.low[at] + np.minimum((share * width).astype(np.int64), width - 1)
            values[is_range] = steps * bins.notation.step
        return values

    def _log_slopes(self) -> Floats:
        """By how much the logarithm of the density changes across each range.

        Even draws would lift the mean of a long tail. Single values are heaps, and say nothing
        about the slope.
        """
        width = (self.bins.high - self.bins.low + 1).astype(np.float64)
        slopes, wide = np.zeros(len(width)), np.flatnonzero(width > 1)
        if len(wide) > 1:
            centres = (self.bins.low + width / 2)[wide]
            density = np.log(np.maximum(self.counts[wide], 1) / width[wide])
            between = np.diff(density) / np.maximum(np.diff(centres), 1)
            left, right = np.r_[max(between[0], 0), between], np.r_[between, min(between[-1], 0)]
            slopes[wide] = np.where(left * right > 0, (left + right) / 2, 0) * width[wide]
        return np.where(np.abs(slopes) < 1e-6, 1e-6, slopes.clip(-5, 5))
