"""Undo what hides real rows from the eye and from a distance, but not from an attacker: labels
that were renamed or swapped, scales that were turned round, and units too small to round."""

from dataclasses import replace

import numpy as np

from sosie.arrays import Floats, differs, mid_ranks
from sosie.attacks.counts import CLEAR
from sosie.table.columns.schema import Table
from sosie.table.columns.thresholds import MOST_LABELS

MOST_TERMS = 300
"""The most indicators that enter correlations, whose time grows with the square of this."""
CLOSER = 5
"""Labels were swapped if their shares fit so many times better when matched by frequency. Sorting
brings any two samples somewhat closer, so a much lower factor would scramble honest labels."""


def rounded(release: Table, real: Table) -> Table:
    """The release at the precision of the real table, as an attacker would round it."""
    values = release.values.copy()
    for column, true, made in zip(real.columns, real.values, values, strict=True):
        snapped = column.snap(made)
        # A column on a much finer scale is left alone, as rounding could wipe out its order.
        if differs(snapped, made).any() and not (
            _in_other_units(true, made) and 4 * np.nanstd(made) < np.nanstd(true)
        ):
            made[:] = snapped
    return replace(release, values=values)


def undisguised(real: Table, release: Table) -> Table | None:
    """The release as an attacker would restore it, or None if nothing seems to be disguised.

    Numbers are left in their units, since record linkage maps them by rank.
    """
    values = release.values.copy()
    is_label = np.array([column.is_label for column in real.columns])
    for j in np.flatnonzero(is_label):
        values[j] = _relabelled(real.values[j], values[j])
    numbers = [j for j in np.flatnonzero(~is_label) if not np.isnan(values[j]).all()]
    if numbers := [j for j in numbers if not np.isnan(real.values[j]).all()]:
        labels = [(j, x) for j in np.flatnonzero(is_label) for x in common_labels(real.values[j])]
        true, made = (
            _associations(
                table[numbers], [np.fmin(table[j], np.inf) == x for j, x in labels[:MOST_TERMS]]
            )
            for table in (real.values, values)
        )
        is_foreign = np.array([_in_other_units(real.values[j], values[j]) for j in numbers])
        values[numbers] *= _directions(true, made, is_foreign)[:, None]
    is_same = np.array_equal(values, release.values, equal_nan=True)
    return None if is_same else Table(release.columns, values)


def _in_other_units(real: Floats, made: Floats) -> bool:
    """Whether the middle of the released numbers lies outside the bulk of the real ones."""
    real, made = real[~np.isnan(real)], made[~np.isnan(made)]
    if not len(real) or not len(made):
        return False
    low, high = np.quantile(real, [0.1, 0.9])
    return not low <= np.median(made) <= high


def _relabelled(real: Floats, made: Floats) -> Floats:
    """Each label replaced by the real one of the same rank in frequency, if that fits better."""
    known = ~np.isnan(made)
    true, shown = real[~np.isnan(real)].astype(np.int64), made[known].astype(np.int64)
    if not len(true) or not len(shown):
        return made
    size = max(true.max(), shown.max()) + 1
    one, other = (np.bincount(codes, minlength=size) / len(codes) for codes in (true, shown))
    if CLOSER * np.abs(np.sort(one) - np.sort(other)).sum() >= np.abs(one - other).sum():
        return made
    names, restored = np.empty(size), made.copy()
    names[np.argsort(-other, kind="stable")] = np.argsort(-one, kind="stable")
    restored[known] = names[shown]
    return restored


def common_labels(labels: Floats) -> Floats:
    """The commonest first, without the last, which the others imply. Infinity stands for none."""
    levels, counts = np.unique(np.fmin(labels, np.inf), return_counts=True)
    return levels[np.argsort(-counts)[: min(MOST_LABELS, len(levels) - 1)]]


def _associations(numbers: Floats, labels: list[Floats]) -> Floats:
    """In standard errors, how each number's rank goes with each rank, with each rank's distance
    from the middle, and with each label. All but the first are the same in either direction."""
    ranks = np.zeros(numbers.shape, np.float32)
    for rank, values in zip(ranks, numbers, strict=True):
        known = ~np.isnan(values)
        _, level, counts = np.unique(values[known], return_inverse=True, return_counts=True)
        rank[known] = mid_ranks(counts)[level] / known.sum() - 0.5
    features = np.array([*ranks, *np.abs(ranks), *labels], np.float32)
    features -= features.mean(axis=1, keepdims=True)
    features /= np.maximum(features.std(axis=1, keepdims=True), 1e-6)
    associations = (features[: len(ranks)] @ features.T).astype(np.float64) / np.sqrt(
        features.shape[1]
    )
    np.fill_diagonal(associations, 0)
    return associations


def _directions(true: Floats, made: Floats, is_foreign: Floats) -> Floats:
    """For each number, -1 if its associations have the other sign in the release, or else 1.

    A scale in the real units is turned only on clear evidence.
    """
    count = len(true)
    agreement, signs = true * made, np.zeros(count)
    doubt = CLEAR * np.sqrt((true**2).sum(axis=1)) * (is_foreign == 0)
    # The clearest first, so that each can vouch for those that follow.
    for _ in range(count):
        votes = agreement[:, count:].sum(axis=1) + agreement[:, :count] @ signs + doubt
        j = np.argmax(np.where(signs == 0, np.abs(votes), -1))
        signs[j] = -1 if votes[j] < 0 else 1
    return signs
