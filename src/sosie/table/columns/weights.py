"""Tell a column of survey weights from its name and its values."""

import numpy as np

from sosie.errors import InputError
from sosie.notes import Note
from sosie.table.columns import headings
from sosie.table.columns.form import Reading
from sosie.table.columns.schema import Kind

_NUMBERS = (Kind.NUMBER, Kind.WHOLE)
_HEAVIEST = 700
"""In pounds. Only a baby's weight in grams is a larger number."""


def looks_like_survey_weight(reading: Reading) -> bool:
    """A plain `weight` is one if its values could not be those of bodies."""
    name = reading.column.name
    is_weight = headings.named(name, headings.SURVEY_WEIGHT, headings.WEIGHT)
    if reading.column.kind not in _NUMBERS or not is_weight:
        return False
    values = reading.values[~np.isnan(reading.values)]
    if headings.named(name, headings.BODY) or not len(values) or values.min() < 0:
        return False
    if len(np.unique(values)) < 2 + (values.min() == 0):
        return False
    low, middle, high = np.quantile(values[values > 0], [0.05, 0.5, 0.95])
    is_normalised = abs(values.mean() - 1) < 0.02
    is_skewed = high > 5 * low and high - middle > 2 * (middle - low) and high > _HEAVIEST / 2
    is_named = headings.named(name, headings.SURVEY_WEIGHT)
    return bool(is_named or is_normalised or is_skewed or high > 10 * _HEAVIEST)


def suggestion(name: str) -> Note:
    text, on_page = (
        f"Column {name!r} looks like a survey weight. If it is one, {way}, so that weighted "
        "totals are kept."
        for way in ('set role = "survey weight" for it in a --schema file', "choose that use")
    )
    return Note("survey_weight_suggested", text, name, on_page=on_page)


def check_survey_weight(reading: Reading) -> None:
    values = reading.values
    if reading.column.kind not in _NUMBERS or np.any(values < 0) or not np.any(values > 0):
        raise InputError(
            f"Column {reading.column.name!r} cannot be a survey weight: it must hold numbers, "
            "none of them below 0 and some above. Correct it, or change its role in the schema.",
            on_page=f"{reading.column.name!r} cannot be the survey weight: that takes numbers, "
            "none of them below 0 and some above.",
        )
