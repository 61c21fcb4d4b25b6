"""A number that rises or falls with another along a curve, such as a percentile with its score."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.disclosure.bounds import blurred_means, inner_range
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.outliers import clip_outliers
from sosie.rules.rule import Derivation, Phrase, spell
from sosie.rules.sparse_fit import CLOSE, rank_correlations
from sosie.rules.support import SCREEN_ROWS, Evidence
from sosie.table.columns.schema import Column, Kind, Table
from sosie.table.columns.thresholds import LONGEST_SCALE

STRAIGHT = 0.9999
"""A closer correlation is that of a straight line, which a formula would have fitted."""


@dataclass(frozen=True, repr=False, eq=False)
class Monotone(Derivation):
    """The curve runs through values that many people hold and, between them, through blurred
    averages: one that ran through the people themselves would show them."""

    sign: int
    target: Column
    knots: Floats
    heights: Floats

    def decide(self, values: Floats) -> tuple[Floats, Bools]:
        parent = values[self.columns[1]]
        return self.target.snap(np.interp(parent, self.knots, self.heights)), ~np.isnan(parent)

    def broken(self, values: Floats) -> Bools:
        """Off the curve by more than the stretch between two knots on either side."""
        own, parent = self.sign * values[self.columns[0]], values[self.columns[1]]
        heights = np.r_[-np.inf, -np.inf, self.sign * self.heights, np.inf, np.inf]
        at, slack = np.searchsorted(self.knots, parent), self.target.step + 1e-9 * np.abs(own)
        return ((own < heights[at] - slack) | (own > heights[at + 3] + slack)) & ~np.isnan(parent)

    def refit(self, table: Table, rng: np.random.Generator) -> "Monotone":
        return fit_monotone(table, self.columns[0], self.columns[1], self.sign, rng)

    def cost(self, table: Table) -> float:
        """A curve is only near its people, so it must lose to any exact formula or lookup."""
        return 4.0 * table.rows


def fit_monotone(
    table: Table, child: int, parent: int, sign: int, rng: np.random.Generator
) -> Monotone:
    floor, (x, y) = FLOORS.draw_one(rng), _sorted_pair(table, child, parent)
    # Sorted on its own, the child loses the few rows that are out of line.
    y = sign * np.sort(sign * y)
    levels, first, counts = np.unique(x, return_index=True, return_counts=True)
    common = counts >= floor
    knots, heights = levels[common], y[(first + counts // 2)[common]]
    rare = np.repeat(~common, counts)
    if rare.sum() >= floor or (len(x) and not common.any()):
        count = max(rare.sum() // (2 * FLOORS.leaf), 1)
        groups = np.arange(rare.sum()) * count // rare.sum()
        means = blurred_means(np.stack([clip_outliers(v)[rare] for v in (x, y)]), groups, rng)
        knots, heights = np.r_[knots, means[0]], np.r_[heights, means[1]]
        # The curve is flat beyond its ends, which would fold half of a group into one value.
        places = inner_range(ranks := np.arange(float(len(x))), floor, rng)
        ends = np.array([np.interp(places, ranks, clip_outliers(v)) for v in (x, y)])
        beyond = [ends[0, 0] < knots.min(), ends[0, 1] > knots.max()]
        knots, heights = np.r_[knots, ends[0, beyond]], np.r_[heights, ends[1, beyond]]
    if not len(knots):
        knots = heights = np.array([np.nan])
    order = np.argsort(knots)
    name, source, word = table.names[child], table.names[parent], "rises" if sign > 0 else "falls"
    text = f"{spell(name)} {word} with {spell(source)}"
    phrase = Phrase(f"{{}} {word} along one curve with {{}}", name, source)
    curve = sign, table.columns[child], knots[order], heights[order]
    return Monotone(text, phrase, (child, parent), False, *curve).allow_own_missing(table, floor)


def discover_monotone(table: Table, rng: np.random.Generator) -> Iterator[Monotone]:
    few = table.values[:, :SCREEN_ROWS]
    numeric = [j for j, own in enumerate(few) if len(np.unique(own)) >= LONGEST_SCALE]
    numeric = [j for j in numeric if not table.columns[j].is_label]
    links = rank_correlations(few[numeric])
    for a, b in np.argwhere(np.abs(links) > CLOSE):
        # The end of a short visit rises with its start, but what matters is the time between them.
        if all(table.columns[numeric[i]].kind is Kind.DATE for i in (a, b)):
            continue
        child, parent = numeric[a], numeric[b]
        sign, evidence = int(np.sign(links[a, b])), Evidence.draw(rng)
        tables = Table(table.columns, few), table
        if all(_is_function(rows, child, parent, sign, evidence) for rows in tables):
            yield fit_monotone(table, child, parent, sign, rng)


def _sorted_pair(table: Table, child: int, parent: int) -> Floats:
    pair = table.values[[parent, child]]
    pair = pair[:, ~np.isnan(pair).any(axis=0)]
    return pair[:, np.argsort(pair[0], kind="stable")]


def _is_function(table: Table, child: int, parent: int, sign: int, evidence: Evidence) -> bool:
    x, y = _sorted_pair(table, child, parent)
    steps = sign * np.diff(y)
    errors = np.sum((steps < 0) | ((steps > 0) & (np.diff(x) == 0)))
    most = min(evidence.floor - 1, 2 * evidence.slips + len(x) / 100)
    if len(x) < 2 * evidence.support or errors > min(most, len(x) / 20):
        return False
    # A straight line that no formula fits is noise too small to change the order of the people,
    # such as the length of an appointment.
    return bool(x.std() and y.std() and abs(np.corrcoef(x, y)[0, 1]) < STRAIGHT)
