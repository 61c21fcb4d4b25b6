"""Learn, for each column, how to find the k or more real people that a row resembles."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.options import Progress
from sosie.stats.levels import FEW_LEVELS
from sosie.stats.parallel import in_threads
from sosie.stats.tree_kernels import Codes
from sosie.stats.trees import Features, Tree, bin_features, fit_tree
from sosie.synthesis.curve import Curve, fit_curve
from sosie.synthesis.slopes import Slopes, fit_slopes
from sosie.synthesis.targets import drawing_order, tree_target
from sosie.synthesis.terms import Terms, make_terms
from sosie.synthesis.totals import TableTotals
from sosie.synthesis.trend import Trend, add_terms, choose_terms, make_trend
from sosie.table.columns.schema import Table


@dataclass(frozen=True)
class Predictor:
    """A tree over the model's features, then the column's own trends. A measure may also have
    slopes within the leaves."""

    tree: Tree
    trends: list[Trend]
    slopes: Slopes | None = None

    def leaves(self, codes: Codes) -> Ints:
        return self.tree.leaves(np.vstack([codes, *(t.bins(codes) for t in self.trends)]))


@dataclass(frozen=True)
class ColumnModel:
    """`first` sees the coordinates and the earlier columns; `sweep` sees all other columns.

    `counted` is each person's group, among those whose counts are blurred.
    """

    first: Predictor
    sweep: Predictor
    curve: Curve | None
    counted: Ints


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
    terms, order = make_terms(features, k, rng), drawing_order(real, rng)
    coordinates = range(width, len(nominal))

    def fit_column(job: tuple[int, np.random.Generator]) -> ColumnModel:
        j, own = job
        target, column = tree_target(real, j, own), real.columns[j]
        earlier, others = order[: order.index(j)], [i for i in order if i != j]
        shared, whole = totals.generator("curve", column.name), totals.numbers.get(column.name)
        return ColumnModel(
            _fit_predictor(features, terms, j, [*earlier, *coordinates], target, k),
            _fit_predictor(features, terms, j, others, target, k),
            None if column.is_label else fit_curve(column, real.values[j], k, shared, whole),
            _counted(features.codes[j], column.is_label),
        )

    columns = []
    for fitted in in_threads(fit_column, enumerate(rng.spawn(width))):
        columns.append(fitted)
        progress("Fitting trees", len(columns), width)
    return Model(real, features, order, columns)


def _counted(codes: Codes, is_label: bool) -> Ints:
    """Each label or level; of a measure, being missing, and having its commonest value."""
    counts = np.bincount(codes)
    if is_label or len(counts) <= FEW_LEVELS + 1:
        return codes.astype(np.int64)
    return (codes > 0).astype(np.int64) + (codes == 1 + counts[1:].argmax())


def _fit_predictor(
    features: Features, terms: Terms, j: int, use: list[int], target: Floats, k: int
) -> Predictor:
    codes, found = features.codes, choose_terms(terms, use, target)
    trends = [
        make_trend(add_terms(terms, chosen, slopes), codes)
        for chosen, slopes in found
        if len(set(terms.owners[chosen])) > 1
    ]
    wider = features.with_ordered([trend.bins(codes) for trend in trends])
    tree = fit_tree(wider, [*use, *range(len(codes), len(wider.codes))], target, k)
    if features.nominal[j] or features.widths[j] <= FEW_LEVELS + 1:
        return Predictor(tree, trends)
    leaves = tree.leaves(wider.codes.take(terms.people, axis=1))
    return Predictor(
        tree, trends, fit_slopes(terms, found[0][0], codes, codes[j], target[0], leaves)
    )
