"""The result of a request, and how it is shown: as rows, notes, lines of text and CSV."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from sosie.site.analysis.accounts import by_column
from sosie.stats.design import INTERCEPT
from sosie.table.files.delimited import disarm
from sosie.terminal import aligned

VERSION = 2
"""The format of result.json and of its certificate. In the first, figures were exact."""
UNANSWERED = "The request could not be computed on the people that it selects."
NOISE = (
    "Every figure carries noise: 0.7 of its root in a count, and about two standard errors in an "
    "SD or quantile. Standard errors and intervals include it. Far-out values are pulled in."
)
QUANTILES = {"q1": 0.25, "median": 0.5, "q3": 0.75}
SUMMARY = ("mean", "sd", *QUANTILES, "se", "low", "high", "noise")
_SUPPRESSED = (
    "A suppressed cell has no figures, because it rests on too few people or would give away one "
    "that does. It need not be small or empty. Fewer or wider groups may avoid it."
)
_FEW_FOR_QUANTILE = "A dash stands for an SD, quartile or median that too few people stand behind."
_NOISE_COLUMN = "Under “noise” is the standard deviation of what was added to each coefficient."
_RATIOS = {"logistic": "odds ratio", "survival": "hazard ratio"}
_LISTED_COSTS = 4
"""A price names so many of the dearest columns, to stay one short sentence."""
_HEADINGS = {"value": "coefficient", "se": "standard error", "low": "95% from", "high": "95% to"}


@dataclass(frozen=True)
class Analysis:
    """`result` is what the researcher gets once it is approved; `flags` are for the steward.

    `costs` are by account. They and the flags follow from the request and the stand-in alone.
    """

    result: dict[str, Any]
    flags: Sequence[str]
    costs: dict[str, float] = field(default_factory=dict)


def has_figures(result: dict[str, Any]) -> bool:
    return "coefficients" in result or not all(c["suppressed"] for c in result.get("cells", ()))


def result_table(result: dict[str, Any]) -> list[list[str]]:
    """A header and rows of text; nothing for a result that was withheld."""
    if "withheld" in result:
        return []
    wanted = ("people", "mean", "low", "high", "sd", "q1", "median", "q3")
    names, keys, rows = _rows(result, wanted if "cells" in result else (*_HEADINGS, "noise"))
    header = [*names, *(_HEADINGS.get(key, key) for key in keys)]
    if ratio := _RATIOS.get(result["analysis"]):
        header.append(f"{ratio} (95%)")
        for row, (name, figure) in zip(rows, result["coefficients"].items(), strict=True):
            row.append("" if name == INTERCEPT else _ratio(figure))
    return [header, *rows]


def _ratio(figure: Mapping[str, float]) -> str:
    """With the digits that its standard error leaves, and at least two.

    >>> _ratio({"value": -0.71, "low": -0.95, "high": -0.47, "se": 0.12})
    '0.49 (0.39 to 0.63)'
    """
    digits = max(-math.floor(math.log10(figure["se"] / 2)), 2)
    with np.errstate(over="ignore"):
        ratios = np.exp([figure[key] for key in ("value", "low", "high")])
    return "{} ({} to {})".format(*(f"{x:#.{digits + (x >= 1)}g}".rstrip(".") for x in ratios))


def result_csv(result: dict[str, Any]) -> bytes:
    """Under the keys of result.json. A figure that is not given is an empty cell."""
    if "withheld" in result:
        rows = [["withheld"], [result["withheld"]]]
    else:
        first = (result.get("cells") or [*result["coefficients"].values()])[0]
        names, keys, rows = _rows(result, tuple(key for key in first if key != "levels"), "")
        rows = [[*names, *keys], *rows]
    frame = pl.DataFrame([disarm(c).replace("", None) for c in pl.DataFrame(rows, orient="row")])
    return frame.write_csv(include_header=False).encode()


def _rows(
    result: dict[str, Any], wanted: tuple[str, ...], absent: str = "-"
) -> tuple[list[str], list[str], list[list[str]]]:
    """The headings of the rows' names, those of the `wanted` keys that it has, and the rows."""

    def text(figure: float | None) -> str:
        if isinstance(figure, bool):
            return str(figure).lower()
        return absent if figure is None else np.format_float_positional(figure, trim="-")

    if "cells" in result:
        names, named = result["by"], [(cell["levels"], cell) for cell in result["cells"]]
    else:
        names, named = ["term"], [([name], b) for name, b in result["coefficients"].items()]
    keys = [key for key in wanted if key in named[0][1]]
    return names, keys, [[*name, *(text(figures[k]) for k in keys)] for name, figures in named]


def result_notes(result: dict[str, Any]) -> list[str]:
    """The sentences that a reader needs beside the figures."""
    notes = []
    if "coefficients" in result:
        notes.append(f"{result['people']:,} people; {result['scale']}.")
    if "outcome" in result:
        outcome = result["outcome"]
        if "event" in result:
            event = f"{result['event']} is {result['event_value']}"
            is_cox = result["analysis"] == "survival"
            outcome = f"{outcome} until {event}" if is_cox else f"the odds that {event}"
        notes.append(f"It models {outcome}.")
        if levels := [f"{level} for {name}" for name, level in result["reference"].items()]:
            notes.append(
                f"The reference is {', and '.join(levels)}. People in a category that is too "
                "small to list are left out."
            )
        notes += [f"{name} counts in {unit}." for name, unit in result["units"].items()]
    cells = result.get("cells", ())
    if any(cell["suppressed"] for cell in cells):
        notes.append(_SUPPRESSED)
    if any(None in cell.values() and not cell["suppressed"] for cell in cells):
        notes.append(_FEW_FOR_QUANTILE)
    if "coefficients" in result and "noise" in result:
        notes.append(_NOISE_COLUMN)
    return notes + result.get("notes", []) + ([result["noise"]] if "noise" in result else [])


def result_lines(result: dict[str, Any]) -> list[str]:
    rows = result_table(result)
    return [*aligned(rows), *result_notes(result)] if rows else [result["withheld"]]


def describe_costs(costs: Mapping[str, float], budget: float) -> str:
    """
    >>> describe_costs({"sex": 0.001, "sex through pay": 0.001, "pay": 0.06}, 3)
    '2.0% of the budget for pay, under 0.1% of that for sex'
    """
    costs = by_column(costs)
    names = sorted(costs, key=lambda name: -costs[name])
    shares = [
        (f"{share:.1%}" if (share := costs[name] / budget) >= 0.001 else "under 0.1%", name)
        for name in names[:_LISTED_COSTS]
    ]
    parts = (f"{s} of {'that' if i else 'the budget'} for {n}" for i, (s, n) in enumerate(shares))
    rest = len(names) - len(shares)
    return (", ".join(parts) or "nothing") + f", and no more for {rest} besides" * bool(rest)
