"""Draw one quantity of new rows, such as a value or a wait, from real rows in the same leaf.

Such a quantity is called a channel. Its model is that of a flat table's column, with the history so
far as more features. A measure takes its donor's residual rather than its donor's value.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.stats.levels import is_categorical
from sosie.stats.terms import normal_scores
from sosie.stats.tree_kernels import Codes
from sosie.stats.trees import Features
from sosie.synthesis.generator.additive import Additive, ridge_trend
from sosie.synthesis.generator.bin_terms import SAMPLE, BinTerms, make_terms, sample_of
from sosie.synthesis.generator.model import Predictor, fit_predictor
from sosie.synthesis.generator.responses import tree_target
from sosie.synthesis.generator.screening import make_screen
from sosie.synthesis.linked.features import Coding
from sosie.synthesis.linked.marginals import RowCurve
from sosie.table.columns.schema import Table
from sosie.table.columns.thresholds import SPIKE
from sosie.table.linked.study import count_people

SMALL_STUDY = 1_400
"""Among more people than this, leaves of k hide long histories as well as they hide single rows."""
FEW_LEAVES = 4
"""Leaves do not grow so far that there would be fewer, or a model could tell nobody apart."""
MOST_FEATURES = 16
"""Besides its own past, a channel's model sees so many features of its row, of the rows before, and
of its parent. They are picked apart, or the many that only tell the row's place would fill all."""
RIDGE, SPREAD_RIDGE = 7, 30
"""In multiples of a leaf's people. A spread is measured far less exactly than a value."""
MOST_SPREAD = 1.2
"""No row's spread is further from the usual one than this, in logarithms: about threefold."""


@dataclass(frozen=True, repr=False)
class Residuals:
    """A measure's normal score is its `trend`, the `shift` of a donor's leaf, and the donor's
    `rest` in units of the row's own `spread`, so that a calm person stays calm with any donor.

    A spike has no rest, and is taken as it is. Any score between two `borders` stands for that one
    of the `levels`.
    """

    trend: Additive
    spread: Additive
    shift: Floats
    rest: Floats
    levels: Floats
    borders: Floats

    def scores(self, donors: Ints, codes: Codes) -> Floats:
        moved = self.shift[donors] + _scale(self.spread, codes) * self.rest[donors]
        return self.trend(codes) + moved


def _scale(spread: Additive, codes: Codes) -> Floats:
    return np.exp(spread(codes).clip(-MOST_SPREAD, MOST_SPREAD))


@dataclass(frozen=True, repr=False)
class Donors:
    """Real rows with their `values` of a channel. The `predictor` sees the features in `use`, and
    one value alone needs none."""

    values: Floats
    use: Sequence[int] = ()
    predictor: Predictor | None = None
    residuals: Residuals | None = None

    def draw(self, codes: Codes, rng: np.random.Generator) -> Floats:
        if not self.predictor:
            return np.resize(np.r_[self.values, np.nan][:1], codes.shape[1])
        donors = self.predictor.donors(self.predictor.leaves(codes), codes, rng)
        if not (own := self.residuals):
            return self.values[donors]
        moved = own.levels[np.searchsorted(own.borders, own.scores(donors, codes))]
        return np.where(np.isnan(own.rest[donors]), self.values[donors], moved)


@dataclass(frozen=True, repr=False)
class ChannelModel:
    """The donors up to a series' `first` value and after it, and the curve that hides numbers."""

    first: Donors
    later: Donors
    curve: RowCurve | None

    def draw(self, codes: Codes, rows: Ints, is_later: Bools, rng: np.random.Generator) -> Floats:
        drawn = np.empty(len(rows))
        for donors, own in ((self.first, ~is_later[rows]), (self.later, is_later[rows])):
            if own.any():
                seen = np.ix_(np.array(donors.use, np.int64), rows[own])
                drawn[own] = donors.draw(codes[seen], rng)
        return self.curve(drawn, rng) if self.curve else drawn


@dataclass(frozen=True, repr=False)
class Learner:
    """Fits the channels of one level, which are the columns of `table`, from its real rows."""

    table: Table
    coding: Coding
    features: Features
    person: Ints
    k: int
    seed: int

    def channel(
        self, c: int, known: Sequence[int], rows: Bools, is_later: Bools, curve: RowCurve | None
    ) -> ChannelModel:
        """Channel c in these `rows`, where the channels in `known` are drawn before it."""
        people, parts = count_people(self.person, rows), (rows & ~is_later, rows & is_later)
        size = leaf_size(self.k, people, int(rows.sum()), self.person[-1] + 1)
        if min(count_people(self.person, part) for part in parts) < self.k:
            return ChannelModel(shared := self._donors(c, known, rows, size), shared, curve)
        first, later = (self._donors(c, known, part, size) for part in parts)
        return ChannelModel(first, later, curve)

    def _donors(self, c: int, known: Sequence[int], rows: Bools, size: int) -> Donors:
        """Fewer than k people teach no effect, and make one leaf."""
        table, rng = self.table.select([c]).take(rows), np.random.default_rng([self.seed, c])
        values, at = table.values[0], np.flatnonzero(rows)
        if len(levels := np.unique(values)) < 2:
            return Donors(levels)
        target, sample = tree_target(table, 0, rng), sample_of(table.rows, rng)
        use = self._telling(c, known, at[sample], target[:, sample])
        use *= count_people(self.person, rows) >= self.k
        features = self.features.take(use, at)
        terms = make_terms(features, sample, self.k)
        grow = partial(fit_predictor, features, [*range(len(use))], k=size, person=self.person[at])
        if use and not is_categorical(table, 0):
            return Donors(
                values, use, *_fit_measure(values, target, features.codes, terms, grow, size, rng)
            )
        sums = [ridge_trend(features.codes, terms, own, RIDGE * size) for own in target]
        return Donors(values, use, grow(sums, target))

    def _telling(self, c: int, known: Sequence[int], rows: Ints, target: Floats) -> list[int]:
        every, use = range(len(self.features.codes)), self.coding.past_of(c)
        screen = make_screen(self.features.take(every, rows), np.arange(len(rows)))
        above = -len(self.coding.context)
        for kind in (known, every[len(self.table.columns) : above], every[above:]):
            use += screen.most_telling(sorted({*kind} - {*use}), target, MOST_FEATURES)
        return use


def _fit_measure(
    values: Floats,
    target: Floats,
    codes: Codes,
    terms: BinTerms,
    grow: Callable[[list[Additive], Floats], Predictor],
    size: int,
    rng: np.random.Generator,
) -> tuple[Predictor, Residuals]:
    """`grow` fits a tree with leaves of `size` people, given some sums and a target."""
    levels, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    # A spike takes no room on the scale, or rows that are drawn near it would swell it.
    counts[is_spike := counts >= SPIKE * len(values)] = 1
    scores = normal_scores(counts)[level]
    sums = [ridge_trend(codes, terms, own, RIDGE * size) for own in (scores, *target[1:])]
    rest = scores - sums[0](codes)
    sizes = np.log(np.abs(rest) + 0.1 * rest.std() + 1e-9)
    spread = ridge_trend(codes, terms, sizes - sizes.mean(), SPREAD_RIDGE * size)
    # The tree also looks for what the sums missed, in the rests and in their sizes.
    own = ~is_spike[level] * rest / _scale(spread, codes)
    predictor = grow([*sums, spread], np.vstack([2 * own, 2 * abs(own), 2 * target[0], target[1:]]))
    leaf = 2 * predictor.leaves(codes) + is_spike[level]
    shift = (np.bincount(leaf, rest) / np.bincount(leaf).clip(1))[leaf]
    rest = np.where(is_spike[level], np.nan, (rest - shift) / _scale(spread, codes))
    residuals = Residuals(sums[0], spread, shift, rest, levels, levels)
    # The borders are set on a trial draw, so that each level keeps its share.
    trial = codes.take(np.resize(terms.people, SAMPLE), axis=1)
    drawn = residuals.scores(predictor.donors(predictor.leaves(trial), trial, rng), trial)
    borders = np.nanquantile(drawn, np.cumsum(counts)[:-1] / counts.sum())
    return predictor, replace(residuals, borders=borders)


def leaf_size(k: int, people: int, rows: int, everybody: int) -> int:
    """At least k people. An attacker's evidence grows with the root of a person's rows, so in a
    small study leaves grow with it too, as far as its `people` with these rows fill several.

    >>> [leaf_size(20, people, 4 * people, people) for people in (80, 120, 300, 5000)]
    [20, 30, 40, 20]
    """
    growth = np.sqrt(min(rows / max(people, 1), SMALL_STUDY / everybody))
    return max(k, int(min(k * growth, people / FEW_LEAVES)))
