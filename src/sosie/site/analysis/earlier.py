"""Results as earlier releases computed them, only to rerun their certificates.

Method 1 gave exact figures, and method 3 added `disclosure.cell_key_noise`. Both judged the real
table itself, without a stand-in, and took a limit such as `90+` for a missing value. Signed results
rest on every figure and sentence here, so none may change.
"""

from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from scipy.special import expit

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure import cell_key_noise as noisy
from sosie.disclosure.cell_key_noise import CellKeyNoise, People, ScoredFit
from sosie.disclosure.noise import NoisyEstimate
from sosie.disclosure.suppression import protect
from sosie.errors import InputError
from sosie.site.analysis import model_checks, models
from sosie.site.analysis.asked import Asked
from sosie.site.analysis.groups import Crosstab, cross
from sosie.site.analysis.results import QUANTILES, SUMMARY, UNANSWERED, has_figures
from sosie.site.analysis.thresholds import Thresholds
from sosie.stats.likelihoods import Family, Sample, row_scores
from sosie.stats.regression import Fit, fit_sample

DIGITS = 6
"""The significant digits to which method 1 rounded, so that processors would mostly agree."""
_NOISE_NOTE = (
    "Every figure carries noise of about one person's largest contribution, and is rounded to "
    "match. For a count, its standard deviation is 2. One or two far-out values may "
    "be pulled in. Standard errors and intervals include the noise."
)

Result = dict[str, Any]


def exact_result(asked: Asked) -> Result:
    """By method 1."""
    # It listed every band of a column as long as the filters on that column left nobody out.
    where = tuple(each for each in asked.request.where if not asked.passes[each.column].all())
    asked = replace(asked, request=replace(asked.request, where=where))
    try:
        found = _exact_model(asked) if asked.request.is_model else _exact_cells(asked)
    except InputError:
        found = {"withheld": UNANSWERED}
    return {"version": 1, "analysis": asked.request.analysis} | found


def cell_key_result(asked: Asked, keys: People, noise: CellKeyNoise) -> Result:
    """By method 3. `keys` are those of the table's people."""
    method = _CellKeyMethod(asked, keys, noise)
    try:
        found = method.model() if asked.request.is_model else method.cells()
    except InputError:
        found = {"withheld": UNANSWERED}
    note = {"noise": _NOISE_NOTE} if has_figures(found) else {}
    return {"version": 2, "analysis": asked.request.analysis} | found | note


def _exact_cells(asked: Asked) -> Result:
    found, least = cross(asked), asked.thresholds.min_people
    result = _blank_cells(asked, found, [asked.thresholds] * len(found.rows))
    for cell, rows in zip(result["cells"], found.rows, strict=True):
        cell |= dict.fromkeys(("mean", "sd", *QUANTILES) if asked.request.of else ())
        if cell["suppressed"]:
            continue
        cell["people"], values = len(rows), found.values[rows]
        if asked.request.of:
            cell |= {"mean": _rounded(values.mean()), "sd": _rounded(values.std(ddof=1))}
            for name, share in _quantiles_among(len(rows), least).items():
                cell[name] = _rounded(np.quantile(values, share))
    return result


def _exact_model(asked: Asked) -> Result:
    formula, table = models.read_model(asked.request, asked.table)
    data = models.model_data(asked, table, models.code_terms(asked, formula, table, floor=1))
    fit = fit_sample(data.sample)
    if model_checks.model_flags(data, fit, asked.thresholds):
        return {"withheld": models.WITHHELD}
    coefficients = {
        name: {key: _rounded(x) for key, x in (vars(estimate) | {"se": error}).items()}
        for name, estimate, error in zip(
            data.coding.names, fit.estimates(), fit.errors, strict=True
        )
    }
    scale = models.meaning(data, asked)["scale"]
    return {"people": len(data.rows), "scale": scale, "coefficients": coefficients}


def _rounded(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")


def _blank_cells(asked: Asked, found: Crosstab, thresholds: list[Thresholds]) -> Result:
    """A table without figures yet, in which each cell is suppressed by its own `thresholds`."""
    request = asked.request
    unsafe = [
        bool(model_checks.why_disclosive(found.values[rows], own))
        if request.of
        else len(rows) < own.min_people
        for rows, own in zip(found.rows, thresholds, strict=True)
    ]
    counts = np.reshape([*map(len, found.rows)], found.shape)
    hidden = protect(counts, np.reshape(unsafe, found.shape), asked.thresholds.min_people)
    cells = [
        {"levels": [*levels], "suppressed": bool(is_hidden), "people": None}
        for levels, is_hidden in zip(product(*found.levels), hidden.flat, strict=True)
    ]
    return {"by": [*request.by], "cells": cells} | ({"of": request.of} if request.of else {})


def _quantiles_among(people: int, least: int) -> dict[str, float]:
    """Those with enough people on each side."""
    return {name: s for name, s in QUANTILES.items() if min(s, 1 - s) * people >= least}


@dataclass(frozen=True, eq=False, repr=False)
class _CellKeyMethod:
    asked: Asked
    keys: People
    noise: CellKeyNoise

    def cells(self) -> Result:
        request, found = self.asked.request, cross(self.asked)
        least = self.asked.thresholds.min_people
        result = _blank_cells(self.asked, found, [*map(self._thresholds, found.rows)])
        for cell, rows in zip(result["cells"], found.rows, strict=True):
            cell |= dict.fromkeys(SUMMARY if request.of else ())
            if cell["suppressed"]:
                continue
            noise = self._worded(request.of, sorted(zip(request.by, cell["levels"], strict=True)))
            people, values = self.keys[rows], found.values[rows]
            cell["people"] = count = noisy.noisy_count(people, noise, least)
            if request.of:
                cell |= _summary(np.sort(values), count, least, noise.about(people, values))
        return result

    def model(self) -> Result:
        asked, thresholds = self.asked, self.asked.thresholds
        formula, table = models.read_model(asked.request, asked.table)
        floor = self._thresholds(asked.chosen()).min_people
        coding = models.code_terms(asked, formula, table, floor)
        data = models.model_data(asked, table, models.with_table_event(coding, table))
        fit = fit_sample(data.sample)
        if model_checks.model_flags(data, fit, thresholds) or self._has_thin_group(data):
            return {"withheld": models.WITHHELD}
        noise, people = self._worded(sorted(formula.names)), self.keys[data.rows]
        if not (found := _estimates(data.sample, fit, people, noise, thresholds.max_influence)):
            return {"withheld": models.WITHHELD}
        return {
            "people": noisy.noisy_count(people, noise, thresholds.min_people),
            **models.meaning(data, asked),
            "coefficients": dict(zip(coding.names, map(asdict, found), strict=True)),
        }

    def _has_thin_group(self, data: models.ModelData) -> bool:
        """Whether a category fails at its own drawn floor."""
        groups = (
            group == level
            for group, names in model_checks.groupings(data)
            for level in range(len(names))
        )
        return any(
            model_checks.why_thin(data.sample, members, self._thresholds(data.rows[members]))
            for members in groups
        )

    def _thresholds(self, rows: Bools | Ints) -> Thresholds:
        """With the floor that is drawn for these people."""
        floor = self.noise.about(self.keys[rows]).floor(self.asked.thresholds.min_people)
        return self.asked.thresholds.model_copy(update={"min_people": floor})

    def _worded(self, *words: object) -> CellKeyNoise:
        """The draws for the filters, in whatever order, and for what else picks the people."""
        where = self.asked.request.where
        filters = {(f.column, f.op, *sorted(set(map(str, f.values)))) for f in where}
        return self.noise.worded(sorted(filters), *words)


def _summary(ordered: Floats, count: int, least: int, noise: CellKeyNoise) -> dict[str, float]:
    """The noisy `count`, less room for its noise, decides which quantiles are given."""
    mean, sd = noisy.noisy_moments(ordered, count, noise)
    given = _quantiles_among(min(count - 2 * noisy.COUNT_NOISE, len(ordered)), least)
    quantiles = sorted(noisy.noisy_quantile(ordered, share, noise) for share in given.values())
    figures = vars(mean) | {"mean": mean.value, "sd": sd} | dict(zip(given, quantiles, strict=True))
    return {key: figures[key] for key in SUMMARY if key in figures}


def _estimates(
    sample: Sample, fit: Fit, people: People, noise: CellKeyNoise, most: float
) -> list[NoisyEstimate]:
    """Empty if a linear model is exact, or a few people make the `most` of its residuals."""
    if sample.family is Family.LINEAR:
        if model_checks.is_exact(sample, fit):
            return []
        noise, unscaled = noise.about(people, sample.outcome), fit.covariance / fit.dispersion
        scored = noisy.clipped_linear(sample.design, sample.outcome, unscaled, noise)
        if scored.dispersion < (1 - most) * fit.dispersion:
            return []
        return noisy.noisy_coefficients(scored, people, noise, fit.reach)
    scores, sign = row_scores(sample, fit.coefficients, sample), 1
    if sample.family is Family.LOGISTIC:
        # Choosing the other value as the event must not draw new noise.
        swapped = sample.events[people.argmin()]
        noise, sign = noise.about(people, 1.0 * (sample.events != swapped)), -1 if swapped else 1
        chances = expit(sample.design @ fit.coefficients)
        spreads = np.sqrt(np.maximum(chances * (1 - chances), 1e-12))
        typical, bound = sample.design * spreads[:, None], 1 / spreads
    else:
        noise = noise.about(people, sample.outcome, sample.events.astype(np.float64))
        typical, bound = scores, np.ones(len(people))
    scored = ScoredFit(fit.coefficients, fit.covariance, scores, typical, bound)
    return noisy.noisy_coefficients(scored, people, noise, fit.reach, sign)
