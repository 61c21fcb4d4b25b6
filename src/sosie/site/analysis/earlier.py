"""Results of methods 1 and 3 to 5. They are computed only to rerun their certificates."""

from dataclasses import asdict
from itertools import product
from typing import Any

import numpy as np
from scipy.special import expit

from sosie.arrays import Floats, Ints
from sosie.disclosure import earlier_noise as earlier
from sosie.disclosure.earlier_noise import Fitted, LayeredNoise
from sosie.disclosure.noise import Figure, People
from sosie.disclosure.suppression import protect, why_disclosive
from sosie.errors import InputError
from sosie.site.analysis import models
from sosie.site.analysis.asked import Asked
from sosie.site.analysis.groups import cross
from sosie.site.analysis.readings import reading_notes
from sosie.site.analysis.results import DIGITS, QUANTILES, SUMMARY, UNANSWERED, has_figures
from sosie.stats.likelihoods import Family, Sample, row_scores
from sosie.stats.regression import Fit

_NOISE = (
    "Every figure carries noise, and is rounded to match. For a count, its standard deviation is "
    "half the count's square root up to 576 people, then 12, and a tenth of the root above 14,400. "
    "One or two far-out values may be pulled in. Standard errors and intervals include the noise."
)
_PULLED_IN = (
    "A value is far out if it lies beyond where the largest of its group would be expected. In a "
    "long tail, pulling it in lowers the mean and the SD a little. The noise in an SD is about 25% "
    "among 20 people, 10% among 100 and 3% among 1,000, and more in a long tail."
)
_THIRD_NOISE = (
    "Every figure carries noise of about one person's largest contribution, and is rounded to "
    "match. For a count, its standard deviation is 2. One or two far-out values may "
    "be pulled in. Standard errors and intervals include the noise."
)
_SAID = {3: _THIRD_NOISE, 4: _NOISE, 5: _NOISE}


def earlier_result(asked: Asked) -> dict[str, Any]:
    request, method = asked.request, asked.method
    result = {"version": min(method, 2), "analysis": request.analysis}
    try:
        result |= _model(asked) if request.is_model else _cells(asked)
    except InputError:
        result["withheld"] = UNANSWERED
    if method > 1 and has_figures(result):
        if method > 3 and (notes := reading_notes(request, asked.table)):
            result["notes"] = notes
        pulls_in = method > 4 and (request.of or request.analysis == "linear")
        result["noise"] = f"{_SAID[method]} {_PULLED_IN}" if pulls_in else _SAID[method]
    return result


def _worded(asked: Asked, *words: object) -> LayeredNoise:
    assert isinstance(asked.noise, LayeredNoise)
    filters = {(f.column, f.op, *sorted(set(map(str, f.values)))) for f in asked.request.where}
    return asked.noise.worded(sorted(filters), *words)


def _cells(asked: Asked) -> dict[str, Any]:
    request, found, cells = asked.request, cross(asked), []
    unsafe = [
        why_disclosive(found.values[own], limits) if request.of else len(own) < limits.min_people
        for own, limits in zip(found.rows, map(asked.limits, found.rows), strict=True)
    ]
    counts, is_unsafe = np.array([*map(len, found.rows)]), np.array([*map(bool, unsafe)])
    hidden = protect(
        counts.reshape(found.shape), is_unsafe.reshape(found.shape), asked.thresholds.min_people
    )
    keys = ("mean", "sd", *QUANTILES) if asked.method == 1 else SUMMARY
    for levels, rows, hide in zip(product(*found.levels), found.rows, hidden.flat, strict=True):
        cell: dict[str, Any] = {"levels": [*levels], "suppressed": bool(hide), "people": None}
        cell |= dict.fromkeys(keys if request.of else ())
        if not hide and asked.method == 1:
            cell |= _exact_cell(asked, found.values[rows])
        elif not hide:
            cell |= _noisy_cell(asked, levels, rows, found.values[rows])
        cells.append(cell)
    return {"by": list(request.by), "cells": cells} | ({"of": request.of} if request.of else {})


def _exact_cell(asked: Asked, values: Floats) -> dict[str, float]:
    figures = {"mean": values.mean(), "sd": values.std(ddof=1)} | {
        name: np.quantile(values, share)
        for name, share in QUANTILES.items()
        if min(share, 1 - share) * len(values) >= asked.thresholds.min_people
    }
    return {"people": len(values)} | {
        k: _rounded(x) for k, x in figures.items() if asked.request.of
    }


def _noisy_cell(
    asked: Asked, levels: tuple[str, ...], rows: Ints, values: Floats
) -> dict[str, float]:
    request, least = asked.request, asked.thresholds.min_people
    noise = _worded(asked, request.of, sorted(zip(request.by, levels, strict=True)))
    count = earlier.noisy_count(asked.keys[rows], noise, least)
    if not request.of:
        return {"people": count}
    noise, ordered = noise.about(asked.keys[rows], values), np.sort(values)
    mean, sd = earlier.noisy_moments(ordered, count, noise)
    people = min(count - 2 * noise.of_count(count), len(ordered))
    given = {name: s for name, s in QUANTILES.items() if min(s, 1 - s) * people >= least}
    quantiles = sorted(earlier.noisy_quantile(ordered, share, noise) for share in given.values())
    figures = vars(mean) | {"mean": mean.value, "sd": sd} | dict(zip(given, quantiles, strict=True))
    return {"people": count} | {key: figures[key] for key in SUMMARY if key in figures}


def _model(asked: Asked) -> dict[str, Any]:
    prepared = models.prepare(asked)
    coding, (fit, flags) = prepared.coding, models.checked_fit(prepared, asked)
    if flags:
        return {"withheld": models.WITHHELD}
    if asked.method == 1:
        coefficients = {
            name: {key: _rounded(x) for key, x in (vars(estimate) | {"se": error}).items()}
            for name, estimate, error in zip(coding.names, fit.estimates(), fit.errors, strict=True)
        }
        scale = models.SCALES[fit.family]
        return {"people": len(prepared.rows), "scale": scale, "coefficients": coefficients}
    noise, people = _worded(asked, sorted(coding.formula.names)), asked.keys[prepared.rows]
    if not (
        figures := _figures(prepared.sample, fit, people, noise, asked.thresholds.max_influence)
    ):
        return {"withheld": models.WITHHELD}
    return {
        "people": earlier.noisy_count(people, noise, asked.thresholds.min_people),
        **models.meaning(prepared, asked),
        "coefficients": dict(zip(coding.names, map(asdict, figures), strict=True)),
    }


def _figures(
    sample: Sample, fit: Fit, people: People, noise: LayeredNoise, most: float
) -> list[Figure]:
    """None if a few people make the `most` of a linear model's residuals."""
    sign = 1
    if sample.family is Family.LINEAR:
        if models.is_exact(sample, fit):
            return []
        noise, unit = noise.about(people, sample.outcome), fit.covariance / fit.dispersion
        fitted = earlier.clipped_linear(sample.design, sample.outcome, unit, noise)
        if fitted.dispersion < (1 - most) * fit.dispersion:
            return []
        return earlier.noisy_coefficients(fitted, people, noise, noise.reach(fit.freedom))
    scores = row_scores(sample, fit.coefficients, sample)
    if sample.family is Family.LOGISTIC:
        # Choosing the other value as the event must not draw new noise.
        swapped = sample.events[people.argmin()]
        noise, sign = noise.about(people, 1.0 * (sample.events != swapped)), -1 if swapped else 1
        chances = expit(sample.design @ fit.coefficients)
        spreads = np.sqrt(np.maximum(chances * (1 - chances), 1e-12))
        pulls, bound = sample.design * spreads[:, None], 1 / spreads
        variance = np.mean(spreads**2)
    else:
        noise = noise.about(people, sample.outcome, sample.events.astype(np.float64))
        pulls, bound = scores, np.ones(len(people))
        variance = sample.events.mean()
    gap = float(0.25 / variance) ** 0.5
    fitted = Fitted(fit.coefficients, fit.covariance, scores, pulls, bound, gap=gap)
    return earlier.noisy_coefficients(fitted, people, noise, fit.reach, sign)


def _rounded(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")
