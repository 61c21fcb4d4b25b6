"""A number that keeps to a range of its own within each group: coordinates near their town."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.disclosure.bounds import DEPTH, blurred_means, ceiling
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.rules.corners import Tails, abruptness, best_pairs
from sosie.rules.offsets import as_offset, looseness
from sosie.rules.rule import Phrase, Recoding, Rule, spell
from sosie.rules.states import groups_of, states_of
from sosie.rules.support import draw_floor, least_support
from sosie.table.columns.schema import Table

MAX_CODES = 12
USUAL_SHARE = 0.1
WIDE = 0.25
"""Ranges that rule out this share of all pairs are a clear rule, however their ends thin out."""
TIGHT = 0.1
SMALL_GROUP = 50


@dataclass(frozen=True, repr=False, eq=False)
class Ranges(Rule):
    """The first column lies from `lows` to `highs`, by the state of the second. `clarity` is as
    for a wall."""

    levels: Floats
    lows: Floats
    highs: Floats
    clarity: float

    def broken(self, values: Floats) -> Bools:
        own, state = values[self.columns[0]], states_of(self.levels, values[self.columns[1]])
        return (own < self.lows[state]) | (own > self.highs[state])

    def refit(self, table: Table, rng: np.random.Generator) -> "Ranges":
        return fit_ranges(table, self.columns[0], self.columns[1], rng)

    def recode(self, table: Table, floor: int, rng: np.random.Generator) -> Recoding | None:
        """Where groups are narrow and too small for a leaf of their own, the distance from the
        group's centre is drawn."""
        j, source = self.columns
        known = ~np.isnan(table.values[j])
        own, state = table.values[j, known], states_of(self.levels, table.values[source, known])
        sizes = np.bincount(state, minlength=len(self.lows))
        if np.sum((sizes >= floor) & (sizes < SMALL_GROUP)) < 2:
            return None
        centres = np.zeros(len(sizes))
        centres[: state.max() + 1] = blurred_means(
            own.clip(self.lows[state], self.highs[state]), state, rng
        )
        centres = table.columns[j].snap(np.where(sizes >= floor, centres, own.mean()))
        if looseness(own, centres[state]) >= TIGHT:
            return None
        return as_offset(table, j, source, lambda v: centres[states_of(self.levels, v[source])])


def fit_ranges(table: Table, j: int, source: int, rng: np.random.Generator) -> Ranges:
    """A group has a bound only where many of its people would otherwise lie beyond it."""
    levels, floor = _levels(table, source), draw_floor(rng)
    people = np.argsort(table.values[j])[: np.sum(~np.isnan(table.values[j]))]
    ordered, state = table.values[j, people], states_of(levels, table.values[source, people])
    sizes = np.bincount(state, minlength=len(levels) + 2)
    grouped, ends = ordered[np.argsort(state, kind="stable")], np.cumsum(sizes)
    large = np.flatnonzero(sizes >= FEW_PEOPLE)
    depth = np.minimum(np.arange(DEPTH), sizes[large, None] - 1)
    bounds, clarity, support = np.full((2, len(sizes)), np.inf), 0.0, 0.0
    for side, sign, at in (
        (0, -1, (ends - sizes)[large, None] + depth),
        (1, 1, ends[large, None] - 1 - depth),
    ):
        tops = sign * grouped[at]
        limit = ceiling(tops, rng)
        beyond = 1 - np.searchsorted(sign * ordered[::sign], limit, "right") / max(len(ordered), 1)
        expected, cut = beyond * sizes[large], np.sum(tops > limit[:, None], axis=1)
        kept = (expected >= floor / 3 + 4 * np.maximum(cut, 1)) | (
            (beyond > 0.3) & (tops[:, 0] > tops[:, -1])
        )
        bounds[side, large[kept]] = limit[kept]
        support += expected[kept].sum()
        for g in large[kept & (expected >= max(1.5 * least_support(floor), len(ordered) / 50))]:
            clarity = max(clarity, abruptness(sign * grouped[ends[g] - sizes[g] : ends[g]]))
    clarity = max(clarity, support / max(WIDE * len(ordered), 2 * least_support(floor)))
    name, group = table.names[j], table.names[source]
    return Ranges(
        f"range of {spell(name)} follows {spell(group)}",
        Phrase("The range of {} depends on {}", name, group),
        (j, source),
        levels,
        -bounds[0],
        bounds[1],
        float(clarity),
    )


def discover_ranges(
    table: Table, tails: Tails, skipped: set[frozenset[int]], rng: np.random.Generator
) -> Iterator[Ranges]:
    few = tails.sample
    levels = [_levels(few, j) for j in range(len(few.columns))]
    groups = groups_of(few, levels, FEW_PEOPLE)
    room = tails.empty_corners(groups.flags(few.values))
    room *= groups.owners[:, None] != tails.owners
    for source, j in best_pairs(room, groups.owners, tails.owners, skipped, np.add):
        rule = fit_ranges(table, j, source, rng)
        if np.isfinite([rule.lows, rule.highs]).any():
            yield rule


def _levels(table: Table, j: int) -> Floats:
    """Labels and codes that enough people hold; of a measure, only a usual value such as 0."""
    levels, counts = np.unique(table.values[j][~np.isnan(table.values[j])], return_counts=True)
    is_measure = not table.columns[j].is_label and len(levels) > MAX_CODES
    return levels[counts >= max(FEW_PEOPLE, is_measure * USUAL_SHARE * table.rows)]
