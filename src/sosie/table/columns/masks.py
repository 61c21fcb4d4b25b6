"""Find a column's shape for `--epsilon`, from noisy counts of masks such as `# kg` or `#/#`.

A mask is a text without its digits. Each is filled with made-up ones, so that a shape is recognised
by the same code whether the cells or only their masks were counted.
"""

import re
from collections.abc import Mapping
from itertools import count

import numpy as np
import polars as pl

from sosie.disclosure.floors import FLOORS
from sosie.table.columns import dates
from sosie.table.columns.cells import Cells, cells_of
from sosie.table.columns.composite.durations import find_duration
from sosie.table.columns.composite.periods import find_periods
from sosie.table.columns.composite.several_numbers import find_coordinates, find_several_numbers
from sosie.table.columns.composite.shapes import (
    ANY_UNIT,
    Shape,
    are_bands,
    around_number,
    find_units,
)
from sosie.table.columns.date_columns import read_dates
from sosie.table.columns.date_spelling import DateSpelling
from sosie.table.columns.notations import DAYS, MONTHS, Notation, Texts
from sosie.table.columns.numbers import read_figures
from sosie.table.columns.options import ReadOptions

_USUAL_UNITS = ("{}", "${}", "£{}", "€{}", "{}€", "{} €", "{}%", "{} %")
USUAL_MASKS = (
    *(unit.format(number) for unit in _USUAL_UNITS for number in ("#", "#.#")),
    *("#/#/2000", "#.#.2000", "#-#-2000", "#/#/#", "#.#.#", "2000/#/#", "2000-#", "#/2000"),
    *("#-Jan-2000", "#-Jan-#", "# Jan 2000", "#Jan2000", "Jan #, 2000"),
)
"""Those of common currencies and dates, which a noisy count can be asked about by name."""


def masks_of(texts: Texts) -> pl.Series:
    """The mask of each text alone, or "" for a word or a band.

    Of a date only the day counts, and any month is `Jan`.
    """
    is_date = ~np.isnan(np.fmax(texts.values(Notation(DAYS)), texts.values(Notation(MONTHS))))
    days = dates.day_part(texts.texts).str.replace(dates.MONTH_WORD, "Jan")
    several = (
        days.zip_with(pl.Series(is_date), texts.texts)
        .str.replace_all("\0", "")
        # Years and long fractions are kept apart, since periods and coordinates are known by them.
        .str.replace_all(r"\.[0-9]{3,}(\D|$)", ".#\0$1")
        .str.replace_all(rf"(^|\D){dates.YEAR}(\D|$)", "$1\0\0\0\0$2")
        .str.replace_all("[0-9]+", "#")
        .str.replace_all("\0\0\0\0", "2000")
        .str.replace_all("\0", "0")
    )
    before, number, after = around_number(texts.texts)
    has_unit = ~after.str.contains("[0-9]") | after.str.strip_chars().str.contains(ANY_UNIT)
    is_measure = read_figures(number.fill_null("")).readable & has_unit.to_numpy() & ~is_date
    is_fraction = number.str.contains("[.,][0-9]+$").fill_null(False).cast(pl.UInt32)
    measures = before + pl.Series(["#", "#.#"]).gather(is_fraction) + after
    is_word = ~texts.texts.str.contains("[0-9]") | (are_bands(texts.texts) & pl.Series(~is_date))
    return measures.zip_with(pl.Series(is_measure), several).set(is_word, "")


def shape_of_masks(masks: Mapping[str, float]) -> tuple[Shape | None, float]:
    """The shape that these masks show, and how many of their people have it."""
    if not masks:
        return None, 0
    cells = _made_up_cells(masks)
    shape = (
        find_duration(cells, declared=True)
        or find_periods(cells, padded_weeks=True)
        or find_coordinates(cells)
        or find_several_numbers(cells)
        or find_units(cells)
    )
    if shape is None:
        return None, 0
    examples = pl.Series([_example(mask, 10) for mask in masks])
    fits = shape.cut(examples)[0].is_not_null().to_numpy()
    return shape, float(np.array(list(masks.values()))[fits].sum())


def spelling_of_masks(masks: Mapping[str, float], notation: Notation) -> DateSpelling | None:
    """How the commonest mask of the notation's family spells a day or a month."""
    options = ReadOptions(date_order="month-first" if notation.is_second else "day-first")
    for mask in sorted(masks, key=masks.__getitem__, reverse=True):
        example = pl.Series([mask.replace("#", "11")])
        if not np.isnan(Texts(example).values(notation)[0]):
            found = read_dates(cells_of("", example), options, declared=True)
            return found.spelling if found else None
    return None


def _made_up_cells(masks: Mapping[str, float]) -> Cells:
    """Many different cells for each mask. Each is repeated, as no code is, and yet rare.

    Their numbers run from 10 to 49, which pass for minutes and for weeks.
    """
    most, rows = max(masks.values()), []
    for mask, people in masks.items():
        repeats = max(round(people / most * (FLOORS.keep // 2)), 1)
        rows += [_example(mask, i) for i in range(10, 50)] * repeats
    return cells_of("", pl.Series(rows))


def _example(mask: str, i: int) -> str:
    """The mask filled with a number. Its first place changes slower, as it would not in bands."""
    places = count()
    return re.sub(
        "#([.,]#)?", lambda m: m[0].replace("#", str(i if next(places) else 5 + i // 2)), mask
    )
