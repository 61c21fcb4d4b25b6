"""The reasons for a missing value in SPSS, Stata and SAS: codes there, and words here."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from string import ascii_lowercase
from typing import Any

import numpy as np
import polars as pl

from sosie.arrays import Floats
from sosie.disclosure.floors import FLOORS
from sosie.table.columns.cells import code_labels, distinct, gather
from sosie.table.columns.composite.parts import with_words
from sosie.table.columns.composite.shapes import Plain
from sosie.table.columns.form import Reading
from sosie.table.columns.options import ReadOptions
from sosie.table.columns.schema import Kind
from sosie.table.columns.typed import write_text
from sosie.table.files.formats import SPSS, Package

Code = float | str
MOST_CODES = len(ascii_lowercase)
_SPSS_LISTS = 3
"""SPSS declares up to three missing codes one by one, and more only as a range."""


@dataclass(frozen=True, eq=False, repr=False)
class Reasons:
    """`cells` holds each row's word, or null, and `words` the word for each code."""

    cells: pl.Series
    words: Mapping[Code, str]


def find_reasons(
    values: pl.Series, coded: Sequence[Any], labels: Mapping[Any, str]
) -> Reasons | None:
    """`coded` is the variable with its missing codes, which are null in `values`."""
    rows = [row for row in values.is_null().arg_true() if coded[row] is not None]
    if not rows or values.dtype == pl.String:
        return None
    words = {code: labels.get(code, "").strip() for code in {coded[row] for row in rows}}
    uses = Counter(words.values())
    for code, word in words.items():
        # The word must differ from the others, and must not pass for a number.
        if uses[word] > 1 or re.fullmatch(r"[-+.,\d\s]*", word):
            shown = f".{code}" if isinstance(code, str) else f"{code:.15g}"
            words[code] = f"{word or 'missing'} ({shown})"
    cells = pl.repeat(None, len(values), dtype=pl.String, eager=True)
    return Reasons(cells.scatter(rows, [words[coded[row]] for row in rows]), words)


def with_reasons(reading: Reading, reasons: Reasons, options: ReadOptions) -> Reading:
    """Among labels a reason is one more label. Among numbers or dates it is a word."""
    column, form, like = reading.column, reading.form, options.like.get(reading.column.name)
    form = replace(form, labelling=replace(form.labelling, reasons=reasons.words), unread={})
    if not column.is_label:
        # Any text will do for the rows that have a value.
        texts = reasons.cells.fill_null(pl.Series(np.where(np.isnan(reading.values), "", "0")))
        cells = gather(column.name, *distinct(texts), None)
        cells = replace(cells, present=(cells.texts != "").to_numpy())
        shape = Plain(Kind.DATE if column.kind is Kind.DATE else Kind.NUMBER)
        main = replace(reading, form=form, parts=())
        return with_words(main, shape, cells, (cells.texts == "0").to_numpy(), options)
    enough = reasons.cells.count() >= FLOORS.show and options.parts.get(column.name, True)
    if not (enough or (like and like.labelling.reasons)):
        return reading
    texts = reasons.cells.fill_null(write_text(column, reading.values, form)).fill_null("")
    order = form.dtype.categories if isinstance(form.dtype, pl.Enum) else column.labels
    dtype = pl.Enum([*dict.fromkeys([*order, *sorted(reasons.words.values())])])
    column, values = code_labels(column.name, *distinct(texts))
    return replace(reading, column=column, values=values, form=replace(form, dtype=dtype))


def choose_codes(
    words: Sequence[str], given: Mapping[Code, str], values: Floats, package: Package
) -> dict[str, Code]:
    """A missing code for each word: its own if the package can declare it beside the `values`."""
    own = {word: code for code, word in given.items() if word in words}
    if package is not SPSS:
        kept = {word: code for word, code in own.items() if code in tuple(ascii_lowercase)}
        free = (letter for letter in ascii_lowercase if letter not in given)
        spare = [*free, *(letter for letter in ascii_lowercase if letter not in kept.values())]
        new = zip((word for word in words if word not in kept), dict.fromkeys(spare), strict=False)
        return kept | dict[str, Code](new)
    numbers = [code for code in own.values() if not isinstance(code, str)]
    if len(numbers) == len(words):
        spanned = (values >= min(numbers)) & (values <= max(numbers))
        if not (np.isin(values, numbers) if len(words) <= _SPSS_LISTS else spanned).any():
            return own
    top = 10.0 ** (len(f"{np.nanmax(np.abs(values), initial=MOST_CODES):.0f}") + 1)
    return {word: top - len(words) + place for place, word in enumerate(words)}


def declared(codes: Sequence[Code], package: Package) -> list[Any]:
    """The codes as pyreadstat takes them."""
    if package is SPSS and len(codes) > _SPSS_LISTS:
        return [{"lo": min(codes), "hi": max(codes)}]
    return list(codes)
