"""Learn, for each column, how to find the k or more real people that a row resembles."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.options import Progress
from sosie.stats.parallel import in_threads
from sosie.stats.tree_kernels import Codes
from sosie.stats.trees import Features, Tree, bin_features, fit_tree
from sosie.synthesis.curve import Curve, fit_curve
from sosie.synthesis.swaps import Links, strongest_links
from sosie.synthesis.targets import drawing_order, tree_target
from sosie.synthesis.terms import Terms, make_terms
from sosie.synthesis.trend import Trend, fit_trends
from sosie.table.columns.schema import Table


@dataclass(frozen=True)
class Predictor:
    """A tree over the model's features, then the column's own trends."""

    tree: Tree
    trends: list[Trend]

    def leaves(self, codes: Codes) -> Ints:
        return self.tree.leaves(np.vstack([codes, *(t.bins(codes) for t in self.trends)]))


@dataclass(frozen=True)
class ColumnModel:
    """`first` sees the coordinates and the earlier columns; `sweep` sees all other columns.

    `links` are the associations that the column's last draw must keep.
    """

    target: Floats
    first: Predictor
    sweep: Predictor
    links: Links | None
    curve: Curve | None


@dataclass(frozen=True)
class Model:
    """The features are the table's columns, then the coordinates if there are any."""

    real: Table
    features: Features
    terms: Terms
    order: list[int]
    columns: list[ColumnModel]


def fit_model(
    real: Table, points: Floats, k: int, rng: np.random.Generator, progress: Progress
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
        return ColumnModel(
            target,
            _fit_predictor(features, terms, [*earlier, *coordinates], target, k),
            _fit_predictor(features, terms, others, target, k),
            strongest_links(terms, features.codes, others if coordinates else earlier, target),
            None if column.is_label else fit_curve(column, real.values[j], k, own),
        )

    columns = []
    for fitted in in_threads(fit_column, enumerate(rng.spawn(width))):
        columns.append(fitted)
        progress("Fitting trees", len(columns), width)
    return Model(real, features, terms, order, columns)


def _fit_predictor(
    features: Features, terms: Terms, use: list[int], target: Floats, k: int
) -> Predictor:
    trends = fit_trends(terms, features.codes, use, target)
    wider = features.with_ordered([trend.bins(features.codes) for trend in trends])
    added = range(len(features.codes), len(wider.codes))
    return Predictor(fit_tree(wider, [*use, *added], target, k), trends)
