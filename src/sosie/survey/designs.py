"""How a true answer becomes a report. Each design is a finite table of whole-number weights.

The respondent's page draws from these weights and the estimators invert them, so the two
cannot drift apart. Truths are positions, from 0, among a question's possible answers.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.stats.parallel import batches

SCALE = 2**24
"""The weight of an unfavoured report. With it, rounding costs under 1e-7 of epsilon."""


@dataclass(frozen=True)
class Binary:
    """One arm of a yes/no design. `yes[t]` is the chance of reporting yes when the truth is t."""

    yes: tuple[Fraction, Fraction]

    @property
    def floor(self) -> float:
        return float(self.yes[0])

    @property
    def slope(self) -> float:
        return float(self.yes[1] - self.yes[0])

    @property
    def epsilon(self) -> float:
        low, high = sorted(self.yes)
        return (
            math.log(max(high / low, (1 - low) / (1 - high))) if low > 0 and high < 1 else math.inf
        )


@dataclass(frozen=True)
class YesNo:
    """One arm, or one of two drawn evenly. A report is its answer plus twice its arm (0 or 1)."""

    arms: tuple[Binary, ...]

    @property
    def epsilon(self) -> float:
        return max(arm.epsilon for arm in self.arms)

    def table(self) -> Floats:
        """P(report | truth), one row for each truth."""
        tables = [np.array([[1 - p, p] for p in arm.yes], np.float64) for arm in self.arms]
        return np.hstack(tables) / len(self.arms)

    def draw(self, truths: Ints, rng: np.random.Generator) -> Ints:
        ratios = (np.array([p.as_integer_ratio() for p in arm.yes]).T for arm in self.arms)
        answers = [rng.integers(totals[truths]) < tops[truths] for tops, totals in ratios]
        arm = rng.integers(len(self.arms), size=len(truths))
        return np.asarray(2 * arm + np.choose(arm, answers))

    def can_produce(self, reports: Ints) -> Bools:
        return (reports >= 0) & (reports < 2 * len(self.arms))


@dataclass(frozen=True)
class Wave:
    """Reports within `reach` steps of the truth weigh `inside`, and the others `outside`.

    Report r stands for position r - `reach`: the grid is widened by `reach` on each side.
    """

    points: int
    reach: int
    inside: int
    outside: int

    @property
    def window(self) -> int:
        return 2 * self.reach + 1

    @property
    def reports(self) -> int:
        return self.points + 2 * self.reach

    @property
    def total(self) -> int:
        return self.window * self.inside + (self.points - 1) * self.outside

    @property
    def epsilon(self) -> float:
        return math.log(self.inside / self.outside) if self.outside else math.inf

    def table(self) -> Floats:
        offsets = np.arange(self.reports) - np.arange(self.points)[:, None]
        return (
            np.where((offsets >= 0) & (offsets < self.window), self.inside, self.outside)
            / self.total
        )

    def draw(self, truths: Ints, rng: np.random.Generator) -> Ints:
        near = rng.integers(self.total, size=len(truths)) < self.window * self.inside
        close, far = (rng.integers(n, size=len(truths)) for n in (self.window, self.points - 1))
        return np.where(near, truths + close, far + self.window * (far >= truths))

    def can_produce(self, reports: Ints) -> Bools:
        return (reports >= 0) & (reports < self.reports)


@dataclass(frozen=True)
class Subset:
    """A report is `size` of the `labels`, ascending, in one row of an array.

    A set that holds the truth weighs `inside`, and any other `outside`.
    """

    labels: int
    size: int
    inside: int
    outside: int

    @property
    def odds(self) -> tuple[int, int]:
        """For and against the truth being in the report."""
        return self.size * self.inside, (self.labels - self.size) * self.outside

    @property
    def floor(self) -> float:
        """The chance that a given false label is reported."""
        return (self.size - self.odds[0] / sum(self.odds)) / (self.labels - 1)

    @property
    def slope(self) -> float:
        return self.odds[0] / sum(self.odds) - self.floor

    @property
    def epsilon(self) -> float:
        return math.log(self.inside / self.outside)

    def draw(self, truths: Ints, rng: np.random.Generator) -> Ints:
        parts = batches(len(truths), self.labels)
        return np.concatenate([self._draw(truths[rows], rng) for rows in parts])

    def _draw(self, truths: Ints, rng: np.random.Generator) -> Ints:
        rows, starts = len(truths), np.arange(len(truths)) * self.labels
        taken = np.zeros(rows * self.labels, bool)
        honest = rng.integers(sum(self.odds), size=rows) < self.odds[0]
        # Floyd's sampling among the false labels; the truth, when told, takes the first turn.
        for turn, top in enumerate(range(self.labels - 1 - self.size, self.labels - 1)):
            pick = rng.integers(top + 1, size=rows)
            place = starts + pick + (pick >= truths)
            place = np.where(taken[place], starts + top + (top >= truths), place)
            taken[place if turn else np.where(honest, starts + truths, place)] = True
        return np.flatnonzero(taken).reshape(rows, self.size) - starts[:, None]

    def can_produce(self, reports: Ints) -> Bools:
        ascending = (np.diff(reports, axis=1) > 0).all(axis=1)
        return ascending & (reports[:, 0] >= 0) & (reports[:, -1] < self.labels)


Design = YesNo | Wave | Subset


def binary_for(epsilon: float) -> Binary:
    """Two-sided forced response: the report is true with odds e^epsilon to 1."""
    total = _favoured(epsilon) + SCALE
    return Binary((Fraction(SCALE, total), Fraction(total - SCALE, total)))


def subset_for(labels: int, epsilon: float) -> Subset:
    """Subset selection (Ye and Barg 2018)."""
    size = max(1, round(labels / (math.exp(epsilon) + 1)))
    return Subset(labels, size, _favoured(epsilon), SCALE)


def wave_for(points: int, epsilon: float) -> Wave:
    """The square wave (Li et al. 2020)."""
    odds = math.exp(epsilon)
    reach = math.floor(points * (epsilon * odds - odds + 1) / (2 * odds * (odds - 1 - epsilon)))
    return Wave(points, reach, _favoured(epsilon), SCALE)


def _favoured(epsilon: float) -> int:
    """Rounded down, and past any error of floats, so that epsilon is never exceeded."""
    return math.floor(SCALE * math.exp(epsilon) * (1 - 1e-12))
