"""Regression trees on binned features, with a least number of people in each leaf; and boosting."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Bools, Floats, Ints, mid_ranks
from sosie.stats.parallel import PART, in_parts, in_threads
from sosie.stats.tree_kernels import CODES, END, FEATURE, LANES, LEAF, START, Codes, descend, grow

MAX_BINS = 255
"""For an ordered feature, as is usual in histogram trees: with "missing", they fill a byte."""
RATE, MAX_FEATURES = 0.25, 12
"""Boosting's learning rate, and the features that a round tries unless they are very many. Both
are judgements that trade accuracy for few, quick rounds."""
MOST_SHARE = 2
"""In a leaf that must hold k people, nobody's rows are picked more than so many times in k.
At 1, all would be picked alike; a judgement leaves room for those who have more rows."""


@dataclass(frozen=True)
class Features:
    """`codes[f]` holds each person's bin of feature f, from 0 (missing) to `widths[f] - 1`."""

    codes: Codes
    widths: Ints
    nominal: Bools

    def take(self, features: Sequence[int], rows: Ints) -> "Features":
        own = np.array(features, np.int64)
        return Features(self.codes[np.ix_(own, rows)], self.widths[own], self.nominal[own])

    def with_ordered(self, rows: Sequence[Codes]) -> "Features":
        """These features, then more ordered ones of at most `MAX_BINS` bins."""
        return Features(
            np.vstack([self.codes, *rows]),
            np.append(self.widths, np.full(len(rows), MAX_BINS)),
            np.append(self.nominal, np.zeros(len(rows), bool)),
        )


@dataclass(frozen=True)
class Tree:
    """`order` lists the rows leaf by leaf. Where people have several, `cumulative` adds up their
    chances of being picked, from 0."""

    nodes: Ints
    listed: Ints
    order: Ints
    nominal: Bools
    cumulative: Floats | None = None

    def leaves(self, codes: Codes) -> Ints:
        """The leaf of each row, given its bins as in `Features.codes`."""
        given = self.nodes, self.listed, self.nominal, np.ascontiguousarray(codes)
        leaves, everybody = np.empty(codes.shape[1], np.int64), np.arange(codes.shape[1])

        def send(part: slice) -> None:
            order, stack = everybody[part], np.empty((len(self.nodes), 3), np.int64)
            descend(*given, leaves, order, np.empty_like(order), stack, np.zeros(CODES, bool))

        list(in_parts(send, len(leaves), 8 * PART))
        return leaves

    def leaf_starts(self) -> Ints:
        """Where each leaf starts in `order`, ascending."""
        return np.sort(self.nodes[self.nodes[:, FEATURE] == LEAF, START])

    def spans(self, leaves: Ints) -> tuple[Ints, Ints]:
        """Where the people of each leaf start in `order`, and how many they are."""
        starts = self.nodes[leaves, START]
        return starts, self.nodes[leaves, END] - starts

    def any_of(self, leaves: Ints, rng: np.random.Generator) -> Ints:
        """A random row of each of these leaves."""
        starts, sizes = self.spans(leaves)
        if self.cumulative is None:
            return self.order[starts + (sizes * rng.random(sizes.shape)).astype(np.int64)]
        places = (
            np.searchsorted(self.cumulative, self.cumulative[starts] + rng.random(sizes.shape)) - 1
        )
        return self.order[places.clip(starts, starts + sizes - 1)]


@dataclass(frozen=True)
class Bins:
    """A value between two `borders` is in that place's bin, from 1. A missing one is in bin 0."""

    borders: Floats

    @classmethod
    def of(cls, values: Floats, nominal: bool) -> "Bins":
        """One for each distinct value or, if there are too many, for each quantile."""
        levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        borders, most = (levels[1:] + levels[:-1]) / 2, CODES - 1 if nominal else MAX_BINS
        if len(levels) > most:
            quantiles = (mid_ranks(counts) / counts.sum() * most).astype(np.int64)
            borders = borders[np.diff(quantiles) > 0]
        return cls(borders)

    @property
    def width(self) -> int:
        return len(self.borders) + 2

    def __call__(self, values: Floats) -> Codes:
        return ((np.searchsorted(self.borders, values) + 1) * ~np.isnan(values)).astype(np.uint16)


def bin_features(columns: Sequence[Floats], nominal: Sequence[bool]) -> Features:
    jobs = zip(columns, nominal, strict=True)
    codes = np.stack([*in_threads(lambda job: Bins.of(*job)(job[0]), jobs)])
    return Features(codes, codes.max(axis=1).astype(np.int64) + 1, np.array(nominal))


def fit_tree(
    features: Features,
    use: Iterable[int],
    target: Floats,
    min_leaf: int,
    *,
    penalised: bool = True,
    person: Ints | None = None,
) -> Tree:
    """Predict `target`, up to seven rows of dimensions, from the features in `use`.

    A `penalised` tree stops where a split gains no more than luck would. Where people have several
    rows, `person` says whose each is, ascending, and a leaf holds `min_leaf` different people.
    """
    rows, used, widths = target.shape[1], np.fromiter(use, np.int64), features.widths
    lanes, slots = np.zeros((rows, LANES), np.float32), np.empty((rows, len(used)), np.uint32)
    lanes[:, 1 : 1 + len(target)] = target.T
    offsets, splits = np.append(0, widths[used].cumsum()), rows // min_leaf
    # A split lists the labels of its smaller side, where a row is at most log2(rows) times.
    labels = min(splits * int(widths.max(initial=0)), rows * rows.bit_length()) + 1
    nodes, listed = np.zeros((2 * splits + 1, 6), np.int64), np.empty(labels, np.int64)
    order, bins = np.arange(rows), int(offsets[-1]) + 1
    nodes[0, END] = rows
    owners = np.empty(0, np.int64) if person is None else person
    grown, labels = grow(
        (features.codes, features.nominal, used, offsets, slots, lanes, owners),
        (nodes, listed, order),
        np.empty((2, 2 * rows + 1), np.int64),
        np.empty((4, bins), np.int64),
        np.zeros((bins + 1, LANES), np.float32),
        np.empty(bins + 2 * LANES),
        np.zeros(CODES, bool),
        len(target),
        min_leaf,
        # A split must beat luck, except in the largest nodes, where effects may cancel out.
        max(rows // 4, 10 * min_leaf) if penalised else 0,
    )
    tree = Tree(nodes[:grown].copy(), listed[:labels].copy(), order, features.nominal)
    if person is None:
        return tree
    return replace(tree, cumulative=_cumulative_chances(tree, person, min_leaf))


def _cumulative_chances(tree: Tree, person: Ints, k: int) -> Floats:
    """Each leaf's chances add up to 1, and no person's to more than `MOST_SHARE` in k."""
    leaf = np.searchsorted(tree.leaf_starts(), np.arange(len(tree.order)), side="right") - 1
    people = person.max() + 1
    pairs, pair, rows = np.unique(
        leaf * people + person[tree.order], return_inverse=True, return_counts=True
    )
    home, given = pairs // people, rows.astype(float)
    # Capping some raises the shares of the others, so it is repeated until all fit.
    for _ in range(40):
        most = MOST_SHARE / k * np.bincount(home, given)[home]
        if (given <= most * (1 + 1e-6)).all():
            break
        given = np.minimum(given, most)
    return np.r_[0, np.cumsum((given / rows / np.bincount(home, given)[home])[pair])]


def boost(
    features: Features,
    target: Floats,
    train: Bools,
    rounds: int,
    min_leaf: int,
    rng: np.random.Generator,
) -> Floats:
    """Fit `target` (one row per dimension) on the people in `train`; predict it for all."""
    known = Features(
        np.ascontiguousarray(features.codes[:, train]), features.widths, features.nominal
    )
    fitted = np.zeros(target.shape) + target[:, train].mean(axis=1, keepdims=True)
    count = len(features.codes)
    tried = max(min(count, MAX_FEATURES, 1 + 2 * count // 3), count // 4)
    for _ in range(rounds):
        residuals = (target - fitted)[:, train]
        tree = fit_tree(known, rng.permutation(count)[:tried], residuals, min_leaf, penalised=False)
        leaves = tree.leaves(features.codes)
        sizes = np.maximum(np.bincount(leaves[train]), 1)
        for row, residual in zip(fitted, residuals, strict=True):
            row += RATE * (np.bincount(leaves[train], residual) / sizes)[leaves]
    return fitted
