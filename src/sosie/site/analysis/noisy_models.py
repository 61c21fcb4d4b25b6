"""Fit a linear, logistic or Cox model with Gaussian noise, and work out what that costs a person.

The coefficients solve the estimating equations with noise added to them (objective perturbation:
Chaudhuri, Monteleoni and Sarwate, 2011). Their standard errors come from further noisy sums. The
stand-in sets the size of all noise, and the limits to which each real person's part is clipped.
"""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, stdtrit

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.noise import Noise, NoisyEstimate, noisy_estimate
from sosie.disclosure.sums import SQUARES_SHARE, NoisySum, clipping_limit, longest
from sosie.site.analysis import models
from sosie.site.analysis.accounts import presence_costs, through
from sosie.site.analysis.asked import Asked
from sosie.site.analysis.model_checks import is_exact, model_flags
from sosie.site.analysis.models import ModelData
from sosie.site.analysis.results import Analysis
from sosie.site.analysis.selection import find_column, places_among
from sosie.stats.design import make_sample
from sosie.stats.likelihoods import Family, Sample, row_scores
from sosie.stats.newton import Derivatives, maximise
from sosie.stats.regression import Fit, fit_sample, standard_basis
from sosie.table import Table

_WIDEST = 4
"""A term that reaches further than so many spreads, as a rare category does, gets that much more
noise. Otherwise its few people would set the noise and the cost of all the others. A judgement:
normal terms hardly ever reach so far."""
_INFORMATION_SHARE = 3
"""The noise in the information, in its standard errors: a few percent of it among thousands.
A judgement: it only sets the standard errors, so it should cost little beside the estimates."""
_DOUBT = 0.25
"""The prior SD of the information, or the residual variance, around the stand-in's, as a share of
it. A judgement: more would let more noise into the standard errors."""
_FAR_OUT = 0.01
"""The share of the people who count as far out in a predictor. A judgement: an average over
fewer would let one odd row of the stand-in set the price."""


@dataclass(frozen=True, eq=False)
class _ModelPlan:
    """The stand-in's sample (`like`), its `fit`, and the noisy sums that are sized from them."""

    like: Sample
    fit: Fit
    share: float

    @cached_property
    def centre(self) -> Floats | float:
        is_cox = self.like.family is Family.COX
        return self.like.design[self.like.events].mean(axis=0) if is_cox else 0.0

    @cached_property
    def axes(self) -> tuple[Floats, Floats]:
        """A basis in which the terms are uncorrelated, and a person's information along each."""
        scaled = standard_basis(self.like)
        inverse = np.linalg.inv(scaled)
        covariance = inverse @ self.fit.covariance @ inverse.T / self.fit.dispersion
        root = np.linalg.cholesky(np.linalg.inv(covariance) / len(self.like.design))
        basis = scaled @ np.linalg.inv(root).T
        x = (self.like.design - self.centre) @ basis
        stretch = np.maximum(np.abs(x).max(axis=0) / np.sqrt(np.mean(x**2, axis=0)) / _WIDEST, 1)
        return basis / stretch, stretch**-2

    @cached_property
    def limits(self) -> tuple[float, float]:
        """How far out a person's predictors count, and their residual in a linear model."""
        like = self.like
        residuals = (like.outcome - like.design @ self.fit.coefficients) / self.fit.dispersion**0.5
        reach = longest((like.design - self.centre) @ self.axes[0])
        return reach, min(clipping_limit(residuals), np.abs(residuals).max())

    def rows(self, sample: Sample, at: Floats, among: Sample | None = None) -> list[Floats]:
        """What each person adds to the equations, the information and a residual variance."""
        (basis, _), (reach, limit) = self.axes, self.limits
        x, predicted = (sample.design - self.centre) @ basis, sample.design @ at
        weights = reach / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), reach)
        x = x * weights
        if sample.family is Family.COX:
            # Otherwise one person far out would fill the risk sets of all the others.
            sample = replace(sample, design=(sample.design - self.centre) * weights + self.centre)
            scores = row_scores(sample, at, among or sample) @ basis if len(x) else x
            return [scores, x * sample.events[:, None]]
        if sample.family is Family.LOGISTIC:
            chances = expit(predicted)[:, None]
            return [x * (sample.events[:, None] - chances), x * np.sqrt(chances * (1 - chances))]
        residuals = np.clip((sample.outcome - predicted) / self.fit.dispersion**0.5, -limit, limit)
        return [x * residuals[:, None], x, residuals[:, None]]

    @cached_property
    def expected(self) -> list[Floats]:
        return self.rows(self.like, self.fit.coefficients)

    @cached_property
    def sums(self) -> list[NoisySum]:
        shares = self.share, _INFORMATION_SHARE, SQUARES_SHARE
        return [
            NoisySum.planned(rows, longest(rows), shares[i], squares=i > 0)
            for i, rows in enumerate(self.expected)
        ]

    def solved(self, sample: Sample, count: float, noise: Noise) -> Floats:
        """The root of the noisy equations. A ridge towards the stand-in's fit ensures one."""
        (basis, unit), (equations, information, *_) = self.axes, self.sums
        # What pulling in does to the stand-in's equations is taken to be what it does here.
        offset = equations.noise * noise.normals("equations", len(unit))
        offset -= equations.total(self.expected[0]) * count / len(self.like.design)
        basis = basis * self.fit.dispersion**0.5

        def derive(moved: Floats) -> Derivatives:
            scores, pulls, *_ = self.rows(sample, self.fit.coefficients + basis @ moved)
            gradient = equations.total(scores) + offset - unit * moved
            return 0.0, gradient, information.total(pulls) + np.diag(unit)

        found = maximise(derive, 0 * unit, length=lambda step: 2 * math.sqrt(step**2 @ unit))
        return self.fit.coefficients + basis @ found.point

    def figures(self, sample: Sample, count: float, noise: Noise) -> list[NoisyEstimate]:
        """The coefficients of the real `sample`, with standard errors that include the noise."""
        (basis, unit), at = self.axes, self.solved(sample, count, noise)
        ratio, scale = count / len(self.like.design), np.sqrt(np.outer(unit, unit))
        real, like = self.rows(sample, at), self.rows(self.like, at)

        def excess(i: int, expected: Floats, size: Floats | float) -> Floats:
            """How much more a sum of squares holds for each person than in the stand-in's fit."""
            each, doubt = self.sums[i], _DOUBT * count * size
            noisy = each.noisy(real[i], noise, f"squares {i}")
            total = each.shrunk(noisy, ratio * each.total(expected), doubt)
            return (total - ratio * each.total(self.expected[i])) / count / size

        values, vectors = np.linalg.eigh(np.eye(len(unit)) + excess(1, like[1], scale))
        values = np.maximum(values, _DOUBT**2)
        variance = max(1 + excess(2, self.expected[2], 1).item(), _DOUBT) if real[2:] else 1
        # How far each of the equations moves each coefficient.
        moves = basis @ (vectors / values @ vectors.T / scale) * self.fit.dispersion**0.5 / count
        errors = np.sqrt(
            variance
            * count
            * np.sum(moves @ (vectors * values @ vectors.T * scale) * moves, axis=1)
        )
        sizes = self.sums[0].noise * np.linalg.norm(moves, axis=1)
        reach = float(stdtrit(self.fit.freedom / (1 + SQUARES_SHARE**2), 0.975))
        return [noisy_estimate(*each, reach) for each in zip(at, errors, sizes, strict=True)]

    def costs(self, other: Sample | None = None) -> Floats:
        """What each of the stand-in's people pays against being as in the `other`, or absent."""
        instead = self.rows(other, self.fit.coefficients, self.like) if other else [None] * 3
        return np.sum(
            [
                each.costs(rows, instead[i])
                for i, (each, rows) in enumerate(zip(self.sums, self.expected, strict=True))
            ],
            axis=0,
        )


def fit_model(asked: Asked) -> Analysis:
    prepared = models.prepare(asked.public)
    fit = fit_sample(prepared.sample)
    flags = model_flags(prepared, fit, asked.thresholds)
    if not flags and is_exact(prepared.sample, fit):
        flags.append("The predictors give the outcome exactly.")
    if flags:
        flags[-1] += " The stand-in shows this. A simpler model or a wider group may avoid it."
        return Analysis({"withheld": models.WITHHELD}, tuple(flags))
    plan = _ModelPlan(prepared.sample, fit, asked.share)
    people = NoisySum.of_people(len(prepared.rows))
    table = _coded_like(models.read_model(asked.request, asked.table)[1], prepared.table)
    sample = make_sample(prepared.coding, table.take(asked.chosen()))[0]
    count = people.count(len(sample.design), asked.draws)
    costs = _costs(asked, prepared, plan, people)
    if not people.is_enough(count, asked.thresholds.min_people):
        return Analysis({"withheld": models.WITHHELD}, (), costs)
    figures = map(asdict, plan.figures(sample, count, asked.draws))
    result = {
        "people": round(count),
        **models.meaning(prepared, asked.public),
        "coefficients": dict(zip(prepared.coding.names, figures, strict=True)),
    }
    return Analysis(result, (), costs)


def _coded_like(table: Table, standin: Table) -> Table:
    """A label that the stand-in lacks, and has no pool for, becomes a missing value."""
    values = np.array([table.values[find_column(table, name)] for name in standin.names])
    for column, row in zip(standin.columns, values, strict=True):
        if column.is_label:
            own = table.columns[find_column(table, column.name)].labels
            codes = np.r_[places_among(column.labels, own), -1][
                np.nan_to_num(row, nan=-1).astype(int)
            ]
            row[:] = np.where(codes < 0, np.nan, codes)
    return Table(standin.columns, values)


def _costs(
    asked: Asked, prepared: ModelData, plan: _ModelPlan, people: NoisySum
) -> dict[str, float]:
    """Each column pays what another value in it does to the sums, among the stand-in's people."""
    formula, table = prepared.coding.formula, prepared.table
    outcome, present = formula.event or formula.outcome.column, plan.costs() + people.most
    far_out = dict(_far_out(prepared))
    costs: dict[str, float] = {}
    for name in dict.fromkeys((*formula.names, *asked.passes)):
        paid, most = np.zeros(len(present)), 0.0
        # A filter, a missing value or a 0 under log() takes somebody out of the model.
        has_gaps = np.isnan(table.values[find_column(table, name)]).any()
        if name in asked.passes or has_gaps or name in set(models.logged(formula)) - {outcome}:
            paid, most = present, sum(each.most for each in plan.sums) + people.most
        for other in _alternatives(prepared, name) if name in formula.names else ():
            paid = np.maximum(paid, plan.costs(other))
        usual = float(paid.mean())
        costs |= presence_costs(name, outcome, usual, max(most, float(paid.max())))
        for number, rows in far_out.items():
            if name not in (outcome, number):
                costs[through(name, number)] = max(float(paid[rows].mean()) - usual, 0)
    return costs


def _far_out(prepared: ModelData) -> Iterator[tuple[str, Ints]]:
    """For each predictor, the people who lie furthest out in its terms."""
    design, coding = prepared.sample.design, prepared.coding
    count = max(round(_FAR_OUT * len(design)), FLOORS.show)
    for name in dict.fromkeys(factor.column for factor in coding.formula.factors):
        own = design[:, [any(f.column == name for f, _ in parts) for parts in coding.products]]
        distances = np.sum((own - own.mean(axis=0)) ** 2 / own.var(axis=0), axis=1)
        yield name, np.argsort(-distances, kind="stable")[:count]


def _alternatives(prepared: ModelData, name: str) -> Iterator[Sample]:
    """The sample with everybody in one of the two rarest categories, or a spread further up."""
    coding, table = prepared.coding, prepared.table.take(prepared.rows)
    j = find_column(table, name)
    own = table.values[j]
    held, holders = np.unique(own, return_counts=True)
    if len(held) <= 2 or any(factor.column == name for factor in coding.levels):
        others = list(held[np.argsort(holders, kind="stable")[:2]])
        others += [1 - held[0]] if len(held) == 1 else []
    elif name in models.logged(coding.formula):
        others = [own * np.exp(np.log(own).std())]
    else:
        others = [own + max(own.std(), np.diff(held).min())]
    for other in others:
        values = table.values.copy()
        values[j] = other
        yield make_sample(coding, replace(table, values=values))[0]
