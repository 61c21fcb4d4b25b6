"""Read another table in the terms of an original, so that equal values get equal codes.

It also finds what an audit must know besides: real identifiers, unknown columns, repeated people.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from sosie.arrays import Bools, Floats, Ints
from sosie.attacks.counts import Count
from sosie.attacks.searches.identifiers import LONG, real_identifiers, real_texts
from sosie.attacks.searches.rare_labels import rare_labels_in_rows
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.notes import Note
from sosie.phrases import listed, quoted
from sosie.stats.levels import holders, row_keys
from sosie.table.columns.cells import MISSING_WORDS
from sosie.table.columns.form import ColumnForm, Reading
from sosie.table.columns.identifiers.fillers import without_fillers
from sosie.table.columns.options import ReadOptions
from sosie.table.columns.people.histories import first_rows
from sosie.table.columns.people.persons import (
    count_repeats,
    refuse_many_repeats,
)
from sosie.table.columns.schema import POOLED, Column, Kind, Table
from sosie.table.columns.typed import write_text
from sosie.table.files.read import read_input
from sosie.table.linked.study import holders_of
from sosie.table.source import Source

THIN = 20
"""Where identifiers are usually so far apart, another number equals one by chance about one time
in twenty at most."""


@dataclass(frozen=True, eq=False)
class Aligned:
    """`table` has the given columns, with any new label added at the end of their lists.

    `unknown` says why each other column cannot be judged, and what to do; constants and running
    numbers can. `identifiers` counts the real identifiers in the other columns, and in those that
    are identifiers in the original. `rare_texts` counts the words and options that it shows, though
    they are too rare to have a part. `keys` sort its rows by its identifiers and running numbers.
    """

    table: Table
    unknown: tuple[str, ...]
    identifiers: tuple[Count, ...]
    rare_texts: int
    keys: tuple[Floats, ...] = ()


def load_beside(
    original: Source, columns: tuple[Column, ...], other: object, role: str, options: ReadOptions
) -> Aligned:
    """`columns` are the original's, or those of a table already aligned with it."""
    return align(original, columns, read_like(original, other, role, options), role)


def load_holdout(
    original: Source, columns: tuple[Column, ...], holdout: object, options: ReadOptions
) -> tuple[Table, tuple[Note, ...]]:
    """The holdout less its duplicates and the people of the original, with notes for the user."""
    readings = read_like(original, holdout, "holdout", options)
    table = align(original, columns, dict(readings), "holdout").table
    keys = {name: r for name in original.persons if (r := take_column(readings, name))}
    values = {name: without_fillers(r.column, r.values) for name, r in keys.items()}
    repeated = [name for name in values if count_repeats(values[name])]
    first = first_rows((values[name] for name in repeated), table.rows)
    refuse_many_repeats(first, repeated, "holdout")
    kept, notes = first_twins(table, first) == np.arange(table.rows), []
    for real in original.left_out:
        if (name := real.column.name) in keys:
            used = _among(replace(keys[name], values=values[name]), real)
            # Where most numbers match, each file has counted its own rows.
            if 0 < used.mean() < 0.5:
                kept &= ~used
                text = f"Left out of the holdout the original's people, by {name!r}."
                notes.append(Note("holdout_overlap", text, name))
    return table.take(kept), tuple(notes)


def read_like(
    original: Source, other: object, role: str, options: ReadOptions
) -> dict[str, Reading]:
    # Other tools write fractions where the original has whole numbers, and text for identifiers.
    kinds = {
        name: Kind.NUMBER if k is Kind.WHOLE else k
        for name, k in options.kinds.items()
        if name in original.table.names
    }
    options = replace(options, kinds=kinds, like=_InAnyCase(original.form.columns))
    try:
        readings = read_input(other, options).readings
    except InputError as error:
        raise error.within(f"the {role}") from None
    return {part.column.name: part for reading in readings for part in reading.simple}


class _InAnyCase(dict[str, ColumnForm]):
    def get(self, name: str, default: Any = None, /) -> Any:
        return super().get(_heading(name, self), default)


def align(
    original: Source, columns: tuple[Column, ...], readings: dict[str, Reading], role: str
) -> Aligned:
    headings = [name for name, reading in readings.items() if not reading.column.part_of]
    found = {column: r for column in columns if (r := take_column(readings, column.name))}
    if missing := [*dict.fromkeys(column.owner for column in columns if column not in found)]:
        raise InputError(f"The {role} lacks {_listed(missing)}. Give it the original's columns.")
    coded = {c.name: pair for c, reading in found.items() if (pair := _recode(c, reading))}
    if unlike := [column.name for column in columns if column.name not in coded]:
        raise InputError(
            f"In the {role}, the kind of values in {_listed(unlike)} is not the original's. "
            "Give numbers, dates and labels as the original does."
        )
    recoded, values = zip(*coded.values(), strict=True)
    identifiers = [r for r in original.left_out if r.column.name in original.identifiers]
    named = [(take_column(readings, real.column.name), real) for real in identifiers]
    others = [r for r in readings.values() if not (r.column.part_of or _counts_rows(r))]
    renamed = [(_telling(r, real), real) for r in others for real in identifiers]
    numbering = [r for r in others if _numbers_rows(r)]
    divided = {r.column.part_of for r in readings.values()}
    unknown = [
        r.column.name
        for r in others
        if r.column.name in divided or not (_numbers_rows(r) or _is_constant(r))
    ]
    return Aligned(
        Table(recoded, np.stack(values)),
        tuple(_why_unknown(original, name, headings.index(name), role) for name in unknown),
        tuple(
            _identifiers_shown(reading, real, np.unique(original.first))
            for reading, real in (*named, *renamed)
            if reading and not _counts_rows(reading)
        ),
        sum(_rare_texts(original.form.columns[c.name], r.form) for c, r in found.items()),
        sort_keys([*(reading for reading, _ in named if reading), *numbering]),
    )


def _why_unknown(original: Source, name: str, place: int, role: str) -> str:
    if name in original.roles:
        return (
            f"The {role} has {name!r}, which the audit leaves out of the original, so nothing "
            'shows what it gives away. Remove it, or give it role = "keep" in the schema.'
        )
    # The heading is not quoted: it may be a rare label that was made a column of its own.
    return (
        f"Column {place + 1} of the {role} is not in the original, so nothing shows what it gives "
        "away. Remove it, or add the real people's values under the same heading to the original "
        "and the holdout."
    )


def sort_keys(readings: Iterable[Reading]) -> tuple[Floats, ...]:
    """Texts sort by the alphabet, and also with the shorter first, which puts P9 before P10."""
    keys = []
    for reading in readings:
        if not reading.column.is_label:
            keys.append(reading.values)
            continue
        texts = write_text(reading.column, reading.values, reading.form)
        ranks, lengths = (
            x.cast(pl.Float64).to_numpy() for x in (texts.rank("min"), texts.str.len_chars())
        )
        keys.append(ranks)
        if texts.str.len_chars().n_unique() > 1:
            keys.append(lengths * len(ranks) + ranks)
    return tuple(keys)


def _is_constant(reading: Reading) -> bool:
    return len(np.unique(reading.values)) == 1 and not reading.form.unread


def _numbers_rows(reading: Reading) -> bool:
    """Whether it holds the numbers from 0 or 1 up, in any order, perhaps within one same text."""
    values = reading.values
    if reading.column.is_label:
        texts = write_text(reading.column, values, reading.form)
        if texts.str.replace("[0-9]+", "#").n_unique() > 1:
            return False
        values = texts.str.extract("([0-9]+)").cast(pl.Float64).to_numpy()
    return _counts_up(np.sort(values))


def _rare_texts(real: ColumnForm, other: ColumnForm) -> int:
    return sum(real.unread.get(text, FLOORS.show) < FLOORS.show for text in other.unread)


def _telling(reading: Reading, real: Reading) -> Reading | None:
    """Under another name, a number may equal an identifier and mean something else. It counts
    only if the identifiers fill their range very thinly or, where they are text, if it is long."""
    if reading.column.is_label:
        return reading
    if reading.column.kind is not Kind.WHOLE:
        return None
    if real.column.is_label:
        is_long = reading.values >= 10 ** (LONG - 1)
        return replace(reading, values=np.where(is_long, reading.values, np.nan))
    steps = np.diff(np.unique(real.values[~np.isnan(real.values)]))
    return reading if len(steps) and np.median(steps) >= THIN else None


def _identifiers_shown(reading: Reading, real: Reading, people: Ints) -> Count:
    name, known = real.column.name, without_fillers(real.column, real.values)[people]
    if not (real.column.is_label or reading.column.is_label):
        return real_identifiers(name, known, reading.values, are_numbers=True)
    true = write_text(real.column, known[~np.isnan(known)], real.form)
    return real_texts(name, true, write_text(reading.column, reading.values, reading.form))


def _listed(names: list[str]) -> str:
    return f"column{'s' * (len(names) > 1)} {quoted(names, most=20)}"


def take_column(readings: dict[str, Reading], name: str) -> Reading | None:
    return readings.pop(_heading(name, readings), None)


def _heading(name: str, headings: Iterable[str]) -> str:
    """The name itself, or the only heading that is it but for case."""
    alike = [n for n in headings if n.strip().casefold() == name.strip().casefold()]
    return alike[0] if len(alike) == 1 else name


def _counts_rows(reading: Reading) -> bool:
    return not reading.column.is_label and _counts_up(reading.values)


def _counts_up(values: Floats) -> bool:
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _among(reading: Reading, real: Reading) -> Bools:
    if not reading.column.is_label and not real.column.is_label:
        return np.isin(reading.values, real.values)
    texts, known = (write_text(r.column, r.values, r.form) for r in (reading, real))
    return texts.is_in(known.drop_nulls().implode()).fill_null(False).to_numpy()


def _recode(column: Column, reading: Reading) -> tuple[Column, Floats] | None:
    given = reading.column
    if column.is_label:
        return _recode_labels(column, reading)
    # A private table pools the numbers that it takes for codes.
    empty = {*MISSING_WORDS, POOLED}
    words = (n for text, n in reading.form.unread.items() if text.lower() not in empty)
    if not reading.parts and sum(words) > max(int((~np.isnan(reading.values)).sum()), FLOORS.show):
        return None
    if np.isnan(reading.values).all() or (
        given.is_label and all(label.lower() in empty for label in given.labels)
    ):
        return column, np.full(len(reading.values), np.nan)
    if given.is_label or (given.kind is Kind.DATE) != (column.kind is Kind.DATE):
        return None
    return column, reading.values


def _recode_labels(column: Column, reading: Reading) -> tuple[Column, Floats] | None:
    """Other tools respell labels: `TRUE` for `true`, 7 for `007`, `NA` for a missing value."""
    held, level = np.unique(reading.values, return_inverse=True)
    texts = write_text(reading.column, held, reading.form).to_list()
    exact = {label: float(code) for code, label in enumerate(column.labels)}
    loose = {_plain(label): code for label, code in exact.items()}
    if column.has_missing:
        loose[""] = np.nan
    labels, codes = list(column.labels), []
    for text in texts:
        code = exact.get(text, loose.get(_plain(text), np.nan if text is None else None))
        if code is None:
            code = len(labels)
            labels.append(text)
        codes.append(code)
    values = np.array(codes, np.float64)[level]
    # Among numeric codes, unknown numbers are invented codes, and no other kind of value.
    are_numbers = 2 * sum(isinstance(key, float) for key in loose) > len(loose)
    if not (reading.column.is_label or are_numbers) and np.mean(values >= len(column.labels)) > 0.5:
        return None
    return replace(column, labels=tuple(labels)), values


def _plain(text: str | None) -> str | float:
    folded = (text or "").casefold()
    if folded in ("", "na", "nan", "null", "<na>"):
        return ""
    try:
        return float({"true": "1", "false": "0"}.get(folded, folded))
    except ValueError:
        return folded


def first_twins(table: Table, first: Ints) -> Ints:
    """For each row, the first of the same person's rows that equals it."""
    return first_rows([row_keys(np.vstack([first, table.values])).view(np.int64)], table.rows)


def audited_rows(whole: Source) -> tuple[Source, Ints]:
    """The original to audit against, and the place in it of each row of the input."""
    refuse_many_repeats(whole.first, whole.repeated, "original")
    if not whole.repeated:
        return whole, whole.positions
    positions, places = np.unique(first_twins(whole.table, whole.first), return_inverse=True)
    note = Note(
        "people_repeat",
        f"People repeat, by {listed(map(repr, whole.repeated))}: "
        "the release was compared with each of their different rows.",
    )
    table = whole.table.take(positions)
    return replace(whole, table=table, positions=positions, notes=(*whole.notes, note)), places


def labels_of_few(original: Source, synthetic: Table) -> tuple[str, ...]:
    """The columns in which a released label has ten rows only because its people repeat."""
    if not original.repeated:
        return tuple(rare_labels_in_rows(original.table.study, synthetic.study, FLOORS.show))
    person, found = original.first[original.positions], []
    for j, column in enumerate(synthetic.columns):
        real = original.table.values[j]
        if column.is_label:
            is_common = holders(real) >= FLOORS.show
            labels, people = holders_of(real[is_common], person[is_common])
            if np.isin(labels[people < FLOORS.show], synthetic.values[j]).any():
                found.append(column.name)
    return tuple(found)
