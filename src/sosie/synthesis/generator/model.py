"""Fit a regression tree to each column, given the columns that are drawn before it.

Each leaf holds k real people or more, and a new row takes its value from one of them, its donor.
"""

from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import DEFAULT_K
from sosie.options import Progress
from sosie.stats.parallel import in_threads
from sosie.stats.tree_kernels import Codes
from sosie.stats.trees import Features, Tree, bin_features, fit_tree
from sosie.synthesis.generator.additive import Additive, Trend, add_terms, choose_terms, make_trend
from sosie.synthesis.generator.bin_terms import BinTerms, make_terms, sample_of
from sosie.synthesis.generator.responses import tree_target
from sosie.synthesis.generator.screening import Screen, make_screen
from sosie.synthesis.generator.slopes import BLEND, Slopes, fit_slopes
from sosie.synthesis.generator.visit_order import drawing_order
from sosie.synthesis.marginals.curve import Curve, fit_curve
from sosie.synthesis.totals import TableTotals
from sosie.table.columns.schema import Table
from sosie.table.columns.thresholds import FEW_LEVELS

CURVE_GROUPS = 3
"""A raised k leaves a curve so many groups at least. Three leak clearly less than four at the last
step of k, and cost slopes little. Two could give a curve no shape."""
MOST_SPLITTING = 32
"""The most features tried at each split, which bounds the time. The trends sum up the others."""


@dataclass(frozen=True)
class Predictor:
    """A tree over the model's features, then the column's own trends. A measure may also have
    slopes within the leaves."""

    tree: Tree
    trends: list[Trend]
    slopes: Slopes | None = None

    def leaves(self, codes: Codes) -> Ints:
        return self.tree.leaves(np.vstack([codes, *(t.bins(codes) for t in self.trends)]))

    def donors(self, leaves: Ints, codes: Codes, rng: np.random.Generator) -> Ints:
        """A real person for each of the rows with these `codes`, from its leaf."""
        if self.slopes is None:
            return self.tree.any_of(leaves, rng)
        return self.slopes.deal(self.tree.any_of(np.tile(leaves, (len(BLEND), 1)), rng), codes)


@dataclass(frozen=True)
class ColumnModel:
    """The `predictor` sees the earlier columns. With coordinates, every column is first `placed`
    from those and the earlier columns, and the predictor then sees all other columns instead."""

    placed: Predictor | None
    predictor: Predictor
    curve: Curve | None


@dataclass(frozen=True)
class Model:
    """The features are the table's columns, then the coordinates if there are any."""

    real: Table
    features: Features
    order: list[int]
    columns: list[ColumnModel]


def fit_model(
    real: Table,
    points: Floats,
    k: int,
    totals: TableTotals,
    rng: np.random.Generator,
    progress: Progress,
) -> Model:
    """`points` holds each person's coordinates; it may have no columns."""
    width = len(real.columns)
    progress("Fitting trees", 0, width)
    nominal = [c.is_label for c in real.columns] + [False] * points.shape[1]
    features = bin_features([*real.values, *points.T], nominal)
    people, order = sample_of(real.rows, rng), drawing_order(real, rng)
    terms = make_terms(features, people, k)
    screen = make_screen(features, people) if len(nominal) > MOST_SPLITTING else None
    smooth = min(k, max(DEFAULT_K, real.rows // CURVE_GROUPS))
    coordinates = range(width, len(nominal))

    def fit_column(job: tuple[int, np.random.Generator]) -> ColumnModel:
        j, own = job
        target, column = tree_target(real, j, own), real.columns[j]
        earlier, others = order[: order.index(j)], [i for i in order if i != j]
        shared, whole = totals.generator("curve", column.name), totals.numbers.get(column.name)
        first = _column_predictor(features, screen, terms, j, [*earlier, *coordinates], target, k)
        curve = (
            None if column.is_label else fit_curve(column, real.values[j], smooth, shared, whole)
        )
        if not coordinates:
            return ColumnModel(None, first, curve)
        again = _column_predictor(features, screen, terms, j, others, target, k)
        return ColumnModel(first, again, curve)

    columns = []
    for fitted in in_threads(fit_column, enumerate(rng.spawn(width))):
        columns.append(fitted)
        progress("Fitting trees", len(columns), width)
    return Model(real, features, order, columns)


def fit_predictor(
    features: Features,
    use: list[int],
    sums: list[Additive],
    target: Floats,
    k: int,
    person: Ints | None = None,
) -> Predictor:
    """From the features in `use` and these `sums` of them. `person` is as for `fit_tree`."""
    codes = features.codes
    trends = [
        make_trend(own, codes) for own in sums if np.ptp(own.effects, 1).nonzero()[0].size > 1
    ]
    wider = features.with_ordered([trend.bins(codes) for trend in trends])
    use = [*use, *range(len(codes), len(wider.codes))]
    return Predictor(fit_tree(wider, use, target, k, person=person), trends)


def _column_predictor(
    features: Features,
    screen: Screen | None,
    terms: BinTerms,
    j: int,
    use: list[int],
    target: Floats,
    k: int,
) -> Predictor:
    codes, found = features.codes, choose_terms(terms, use, target)
    use = screen.most_telling(use, target, MOST_SPLITTING) if screen else use
    own = fit_predictor(features, use, [add_terms(terms, *f) for f in found], target, k)
    if features.nominal[j] or features.widths[j] <= FEW_LEVELS + 1:
        return own
    leaves = own.leaves(codes.take(terms.people, axis=1))
    slopes = fit_slopes(terms, found[0][0], codes, codes[j], target[0], leaves, k)
    return replace(own, slopes=slopes)
