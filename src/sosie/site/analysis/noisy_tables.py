"""Tables of counts, and the mean, SD and quartiles of a number in each cell, with Gaussian noise.

The stand-in decides each cell's clipping limit and noise, and the real table enters through sums.
"""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy.special import stdtrit

from sosie.arrays import Floats
from sosie.disclosure.noise import Noise, noisy_estimate, round_to_noise
from sosie.disclosure.sums import SQUARES_SHARE, NoisySum, clipping_limit
from sosie.disclosure.suppression import protect
from sosie.errors import InputError
from sosie.site.analysis.accounts import presence_costs
from sosie.site.analysis.asked import Asked
from sosie.site.analysis.groups import cross
from sosie.site.analysis.model_checks import SOLVABLE
from sosie.site.analysis.results import QUANTILES, SUMMARY, Analysis

_TRUSTED = 100
"""The stand-in shows how far out the values of so many people go. A smaller cell is clipped no
tighter than the whole column. A judgement between bias and noise."""
_EDGES = 0.1, 0.3, 0.5, 0.7, 0.9
"""People are counted between these quantiles of the stand-in, with each quartile inside a bin."""
_CROWDED = 0.25
"""No quantile is given from a bin that holds this much more of the people than in the stand-in,
whose shape is then no guide. A judgement: it would hold a whole further quartile."""
_DOUBT = 0.5
"""The prior SD of a cell's variance around the stand-in's, as a share of it. With more noise than
that, no SD is given. A judgement: less would lean harder on the stand-in."""


@dataclass(frozen=True, eq=False)
class _CellPlan:
    """How a cell is summarised. `column` holds all the stand-in's values, and `like` those that
    stand for this cell: its own or, if they are few, the whole column.

    `step` is the change in a value that is paid for: the spread, or the least gap if that is more.
    """

    column: Floats
    like: Floats
    step: float
    deviations: NoisySum
    squares: NoisySum
    bins: NoisySum | None

    @classmethod
    def planned(cls, asked: Asked, own: Floats, column: Floats, gap: float) -> "_CellPlan":
        least = asked.thresholds.min_people
        like = own if len(own) >= least and np.ptp(own) else column
        limit = clipping_limit(like - like.mean())
        if len(own) < _TRUSTED:
            limit = max(limit, clipping_limit(column - column.mean()))
        limit = max(min(limit, np.abs(column - like.mean()).max()), gap)
        rows = (own - like.mean())[:, None]
        return cls(
            column,
            like,
            max(like.std(), gap),
            NoisySum.planned(rows, limit, asked.share),
            NoisySum.planned(rows, limit, SQUARES_SHARE, squares=True),
            NoisySum.of_people(len(own)) if len(own) >= 2 * least else None,
        )

    def costs(self) -> tuple[float, float, float]:
        """Those of a usual person's presence, of anybody's, and of a step in anybody's value."""
        sums, in_bin = (self.deviations, self.squares), self.bins.most if self.bins else 0
        usual = sum(each.costs(self._rows(self.like)).mean() for each in sums)
        step = self.step / self.deviations.bound
        change = step**2 * self.deviations.most + min(2 * step, 1) ** 2 * self.squares.most
        return usual + in_bin, sum(each.most for each in sums) + in_bin, change + 2 * in_bin

    def figures(
        self, values: Floats, people: NoisySum, count: float, noise: Noise
    ) -> dict[str, Any]:
        """Each moment is the stand-in's, plus what the values that are pulled in differ by."""
        rows, like, spread = self._rows(values), self._rows(self.like), self.like.std()
        first, second = (
            each.noisy(rows, noise, name).item() / count - each.total(like).item() / len(like)
            for name, each in (("mean", self.deviations), ("sd", self.squares))
        )
        variance, doubt = spread**2 + second - first**2, _DOUBT * spread**2 * count
        steady = self.squares.shrunk(np.array(variance), np.array(spread**2), doubt).item()
        steady = max(steady, min(self.squares.noise / count, _DOUBT * spread**2))
        mean = np.clip(self.like.mean() + first, self.column.min(), self.column.max())
        of_mean = math.hypot(self.deviations.noise, first * people.noise) / count
        # Noise in the SD costs degrees of freedom.
        reach = float(stdtrit(count / (1 + SQUARES_SHARE**2), 0.975))
        figure = noisy_estimate(mean, math.sqrt(steady / count), of_mean, reach)
        found = vars(figure) | {"mean": figure.value}
        if variance > 0 and self.squares.noise <= doubt:
            found["sd"] = round_to_noise(
                math.sqrt(variance), self.squares.noise / count / spread / 2
            )
        return found

    def quantiles(self, values: Floats, count: float, least: int, noise: Noise) -> dict[str, float]:
        """The people are counted in bins, within which the stand-in gives the shape."""
        if not self.bins:
            return {}
        edges = np.unique(np.quantile(self.like, _EDGES, method="inverted_cdf"))
        real, expected = (
            np.bincount(np.searchsorted(edges, each), minlength=len(edges) + 1)
            for each in (values, self.like)
        )
        drawn = real + self.bins.noise * noise.normals("bins", len(real))
        shares = np.maximum(drawn, 1e-9) * (expected > 0)
        shares, expected = shares / max(shares.sum(), count), expected / expected.sum()
        shares += expected * (1 - shares.sum())
        ends, places, found = np.r_[0, shares.cumsum()], np.r_[0, expected.cumsum()], {}
        for name, share in QUANTILES.items():
            is_placed = (shares - expected)[np.searchsorted(ends, share) - 1] < _CROWDED
            if is_placed and self.bins.is_enough(count, math.ceil(least / min(share, 1 - share))):
                place = min(np.interp(share, ends, places), 1)
                value = float(np.quantile(self.like, place, method="inverted_cdf"))
                found[name] = round_to_noise(value, self.like.std() / math.sqrt(count) / 4)
        return found

    def _rows(self, values: Floats) -> Floats:
        return np.asarray(values - self.like.mean())[:, None]


def tabulate(asked: Asked) -> Analysis:
    """The cells are the stand-in's. Their noisy figures decide which are suppressed."""
    request, least, expected = asked.request, asked.thresholds.min_people, cross(asked.public)
    found = cross(asked, expected)
    people = [NoisySum.of_people(len(rows)) for rows in expected.rows]
    # Filters on other columns are left aside: the stand-in may not have kept their effect.
    column = expected.values[asked.public.passes.get(request.of, True) & ~np.isnan(expected.values)]
    held = np.unique(column)
    if request.of and len(held) < 2:
        raise InputError(f"All the chosen people have the same {request.of}. Ask for a table.")
    gap = np.diff(held).min(initial=np.inf)
    cells, unsafe = [], []
    costs = np.array([[each.most] * 3 for each in people]) * [1, 1, 0]
    for i, (rows, counted) in enumerate(zip(found.rows, people, strict=True)):
        noise, values = asked.draws.worded(i), found.values[rows]
        count = counted.count(len(rows), noise)
        cell: dict[str, Any] = {"people": round(count)}
        is_safe = counted.is_enough(count, least)
        if request.of:
            summary = _CellPlan.planned(asked, expected.values[expected.rows[i]], column, gap)
            costs[i] += summary.costs()
        if request.of and is_safe:
            cell |= summary.figures(values, counted, count, noise)
            cell |= summary.quantiles(values, count, least, noise)
            # With so few values, a mean at an end shows that nearly everybody has that one.
            room = np.abs(held[[0, -1]] - cell["mean"]).min() - 2 * cell["noise"]
            is_safe = len(held) > SOLVABLE or room * count >= least * gap
        cells.append(cell)
        unsafe.append(not is_safe)
    shape, keys = expected.shape, ("people", *(SUMMARY if request.of else ()))
    counts = [max(cell["people"], 0) for cell in cells]
    hidden = protect(np.reshape(counts, shape), np.reshape(unsafe, shape), least)
    listed = [
        {"levels": [*levels], "suppressed": bool(hide)}
        | {k: None if hide else cell.get(k) for k in keys}
        for levels, cell, hide in zip(product(*expected.levels), cells, hidden.flat, strict=True)
    ]
    result = {"by": list(request.by), "cells": listed} | ({"of": request.of} if request.of else {})
    has_gaps = bool(np.isnan(expected.values).any())
    return Analysis(result, (), _costs(asked, costs, has_gaps=has_gaps))


def _costs(asked: Asked, cells: Floats, *, has_gaps: bool) -> dict[str, float]:
    """From the three costs of each cell. A suppressed one pays too, as that tells something."""
    request, falling = asked.request, np.sort(cells, axis=0)[::-1]
    costs = {request.of: float(falling[0, 1 if has_gaps else 2 :].max())} if request.of else {}
    # Another value takes a person out of the result, or from one cell to another.
    for name, moved in (dict.fromkeys(asked.passes, 1) | dict.fromkeys(request.by, 2)).items():
        usual, most, _ = falling[:moved].sum(axis=0).tolist()
        costs |= presence_costs(name, request.of, usual, max(most, costs.get(name, 0)))
    return costs
