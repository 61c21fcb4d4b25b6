"""Notice from the noisy bins that a file has no header, so that its first row is a person's cells.

Column names are released as they stand, so the columns are then numbered instead.
"""

from dataclasses import replace

import numpy as np

from sosie.synthesis.private.bins import Margin
from sosie.synthesis.private.groups import Grouping
from sosie.table.columns import headings
from sosie.table.columns.cells import MISSING_WORDS
from sosie.table.columns.composite.shapes import Plain
from sosie.table.columns.notations import Texts
from sosie.table.columns.schema import POOLED, Kind


def renamed(margin: Margin, names: dict[str, str]) -> Margin:
    owner = margin.part_of or margin.name
    name = names[owner] + margin.name.removeprefix(owner)
    return replace(margin, name=name, part_of=margin.part_of and names[owner])


def lack_a_header(columns: tuple[Grouping, ...]) -> bool:
    """Whether the names are likelier a person's cells, by the noisy bins."""
    return (
        any(_is_named_by_a_measure(column.margin) for column in columns)
        or _are_named_by_values(columns)
        or _are_spelt_as_values(columns)
        or _may_list_people(columns)
    )


def _is_named_by_a_measure(margin: Margin) -> bool:
    """As `88 kg` above weights. Bare digits were let through as the number of a column or year."""
    name = Texts([margin.name.strip()]).cut(margin.shape or Plain(Kind.NUMBER))[0]
    is_value = not np.isnan(name.values(margin.bins.notation)[0])
    return bool(margin.bins.ranges) and is_value and not margin.name.strip().isdecimal()


def _are_named_by_values(columns: tuple[Grouping, ...]) -> bool:
    """Whether half of the columns of labels are named as one of their labels, as without a header.

    One is enough if no other name speaks for a header. A column of ticks repeats its name too,
    but has no second label.
    """
    echoes = {
        column.name: column.name.strip() in words
        for column in columns
        if len(words := set(column.margin.bins.words) - {"", POOLED}) > 1
    }
    if any(_is_heading(column) for column in columns if not echoes.get(column.name)):
        return sum(echoes.values()) >= max(len(echoes) / 2, 2)
    return any(echoes.values())


def _are_spelt_as_values(columns: tuple[Grouping, ...]) -> bool:
    """Whether the names differ in letter case, each as its own labels do, and none is a heading.

    One hand writes a header, in one style. A person's cells follow the styles of their columns.
    """
    styles = [
        (_letter_case(column.name), set(map(_letter_case, labels)))
        for column in columns
        if (labels := set(column.margin.bins.words) - {"", POOLED})
    ]
    return (
        len({own for own, _ in styles}) > 1
        and all(own in usual for own, usual in styles)
        and not any(map(_is_heading, columns))
    )


def _may_list_people(columns: tuple[Grouping, ...]) -> bool:
    """Whether no name is a heading, and a column has no common value, as a list of names has none.

    Its cells stay hidden, so nothing could tell its name from one of them.
    """
    bins = (column.margin.bins for column in columns)
    return any(not own.ranges and set(own.words) <= {"", POOLED} for own in bins) and not any(
        _is_heading(column) if column.margin.bins.ranges else headings.is_familiar(column.name)
        for column in columns
    )


def _letter_case(text: str) -> tuple[bool, bool]:
    return text.strip()[:1].isupper(), text.isupper()


def _is_heading(column: Grouping) -> bool:
    """Whether the name is a usual heading, or a word above numbers or dates."""
    if column.margin.bins.ranges:
        return column.name.strip().lower() not in MISSING_WORDS
    known = (headings.SEX, headings.AGE, headings.DESCRIPTION, headings.KEY, headings.ANY_NAME)
    return any(pattern.search(headings.words(column.name)) for pattern in known)
