"""Tell long numeric codes, such as postcodes, from amounts by noisy counts, since no code must be
invented within a range. Show rare codes by their common beginnings, such as `E11*`."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import polars as pl

from sosie.arrays import Bools
from sosie.disclosure.families import POOLED, spelt_as_codes
from sosie.synthesis.private.bins import Bins, Margin
from sosie.synthesis.private.budget import sigma_for
from sosie.synthesis.private.curator import FAMILY_LISTS, Curator
from sosie.synthesis.private.votes import CommonValues
from sosie.table.columns import headings
from sosie.table.columns.codes import LONG, YEARS
from sosie.table.columns.notations import NUMBER
from sosie.table.columns.schema import Kind

EVEN = 0.43
"""The middle half of an even spread takes 0.52 of its range, less 2% at each end. That of a bell
takes 0.33."""
HEAPED = 0.15
"""The commonest codes of a long tail hold this share of the people or more. A judgement: a
lower one takes amounts with a few usual values for codes."""
SPARSE = 0.4
"""Codes take under this share of the different values that so many amounts would. Readings that
are always even take a half."""


def as_codes(
    curator: Curator, common: CommonValues, margin: Margin, cost: Fraction
) -> Margin | None:
    """The margin as labels, if its ranges hold long whole numbers that repeat as codes do."""
    bins, choice = margin.bins, common.choice
    is_whole = bins.notation.family == NUMBER and bins.notation.step == 1
    is_open = {choice.kind, choice.min, choice.max} == {None} and (bins.high > bins.low).any()
    if not (is_whole and is_open) or headings.named_as_measure(margin.name):
        return None
    is_heap = np.isin(bins.low, common.texts.values(bins.notation))
    if not _lie_as_codes(margin, is_heap):
        return None
    noisy = curator.count_repeats(margin.name, bins.notation, cost)
    people = margin.counts[: bins.ranges].clip(min=1)
    rare, width = max(noisy.sum() - people[is_heap].sum(), 1), (bins.high - bins.low + 1)[~is_heap]
    expected = width @ -np.expm1(-rare * people[~is_heap] / people[~is_heap].sum() / width)
    # Where amounts would hardly ever repeat, a tenth of the people beyond thrice that is enough.
    most = max(SPARSE * expected, 0.9 * expected - 3 * (rare - expected))
    if noisy[:2].sum() + 3 * sigma_for(cost) > most or 2 * (noisy[0] + noisy[2]) > noisy.sum():
        return None
    variances = np.full(len(common.counts), common.sigma**2)
    listed = Margin(
        margin.name, Bins(tuple(common.counts)), common.people, variances, are_codes=True
    )
    others = margin.counts[bins.ranges :][[word == POOLED for word in bins.words]].sum()
    return listed.with_word(POOLED, rare + others, margin.variances.sum())


def _lie_as_codes(margin: Margin, is_heap: Bools) -> bool:
    """Whether the numbers are long, and spread evenly or heaped at odd places. Amounts taper."""
    bins, people = margin.bins, margin.counts[: margin.bins.ranges].clip(min=1)
    edges = np.column_stack([bins.low, bins.high + 1]).ravel()
    below = np.column_stack([people.cumsum() - people, people.cumsum()]).ravel() / people.sum()
    cuts = np.interp([0.02, 0.25, 0.75, 0.98], below, edges)
    if cuts[1] < LONG or (YEARS[0] <= cuts[0] and cuts[3] <= YEARS[1]):
        return False
    is_even = any(c[2] - c[1] > EVEN * (c[3] - c[0]) for c in (cuts, np.log(cuts.clip(min=1))))
    # The heaps of a converted unit, such as ounces in grams, are a step apart.
    gaps = np.log(np.diff(bins.low[is_heap]))
    in_steps = len(gaps) > 1 and np.median(np.abs(np.diff(gaps))) < np.log(1.2)
    is_heaped = len(gaps) > 0 and people[is_heap].sum() > HEAPED * people.sum()
    return bool((is_even or is_heaped) and not in_steps)


def with_families(
    curator: Curator, margins: list[Margin], least: int, budget: Fraction, most: Fraction
) -> list[Margin]:
    """Columns of labels in which `least` people may have a rare code share the `budget`.

    No count costs more than `most`.
    """

    def has_rare_codes(margin: Margin) -> bool:
        words = margin.bins.words
        if margin.bins.ranges or POOLED not in words or margin.name in curator.details:
            return False
        choice = curator.header.columns.get(margin.name)
        if margin.shape or not choice or choice.kind not in (None, Kind.LABEL):
            return False
        common = pl.Series(sorted(set(words) - {"", POOLED}), dtype=pl.String)
        is_coded = len(common) < 2 or spelt_as_codes(common).any()
        return is_coded and margin.counts[words.index(POOLED)] >= least

    chosen = [j for j, margin in enumerate(margins) if has_rare_codes(margin)]
    cost, margins = min(most, budget / (len(FAMILY_LISTS) * max(len(chosen), 1))), list(margins)
    for j in chosen:
        margin, words = margins[j], margins[j].bins.words
        known = Bins(tuple(word for word in words if word != POOLED))
        families = curator.common_families(margin.name, known, cost)
        moved = sum(families.values()) * (np.array(words) == POOLED)
        margins[j] = replace(margin, counts=margin.counts - moved)
        for family, people in families.items():
            margins[j] = margins[j].with_word(family, people, sigma_for(cost) ** 2)
    return margins
