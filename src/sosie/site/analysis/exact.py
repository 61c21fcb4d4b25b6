"""Results of version 1, which had no noise. They are computed only to rerun their certificates."""

from itertools import product
from typing import Any

import numpy as np

from sosie.arrays import Floats
from sosie.errors import InputError
from sosie.site.analysis import models
from sosie.site.analysis.asked import Asked
from sosie.site.analysis.cells import QUANTILES, cross
from sosie.site.analysis.results import DIGITS, UNANSWERED


def exact_result(asked: Asked) -> dict[str, Any]:
    try:
        figures = _model(asked) if asked.request.is_model else _cells(asked)
    except InputError:
        figures = {"withheld": UNANSWERED}
    return {"version": 1, "analysis": asked.request.analysis} | figures


def _model(asked: Asked) -> dict[str, Any]:
    prepared = models.prepare(asked)
    fit, flags = models.checked_fit(prepared, asked)
    if flags:
        return {"withheld": models.WITHHELD}
    terms = zip(prepared.coding.names, fit.estimates(), fit.errors, strict=True)
    coefficients = {
        name: {key: _rounded(x) for key, x in (vars(estimate) | {"se": error}).items()}
        for name, estimate, error in terms
    }
    scale = models.SCALES[fit.family]
    return {"people": len(prepared.rows), "scale": scale, "coefficients": coefficients}


def _cells(asked: Asked) -> dict[str, Any]:
    request, found, cells = asked.request, cross(asked), []
    for levels, rows, shown in zip(product(*found.levels), found.rows, found.shown, strict=True):
        cell = {
            "levels": [*levels],
            "suppressed": not shown,
            "people": len(rows) if shown else None,
        }
        if request.of:
            cell |= dict.fromkeys(("mean", "sd", *QUANTILES))
            cell |= _summary(found.values[rows], asked.thresholds.min_people) if shown else {}
        cells.append(cell)
    return {"by": list(request.by), "cells": cells} | ({"of": request.of} if request.of else {})


def _summary(group: Floats, least: int) -> dict[str, float]:
    return {"mean": _rounded(group.mean()), "sd": _rounded(group.std(ddof=1))} | {
        name: _rounded(np.quantile(group, share))
        for name, share in QUANTILES.items()
        if min(share, 1 - share) * len(group) >= least
    }


def _rounded(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")
