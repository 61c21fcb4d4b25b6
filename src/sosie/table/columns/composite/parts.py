"""Take a column apart into simple columns, and put them together again in its own spelling.

The main part keeps the column's name. The other pieces of its shape follow, and last a part for
the words that stand in place of a value. That part is needed only to tell several words apart,
or a word from an empty cell.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.notes import Note
from sosie.table.columns.cells import MISSING_WORDS, Cells, gather
from sosie.table.columns.composite.shapes import Plain, Shape
from sosie.table.columns.composite.ticks import Ticks
from sosie.table.columns.date_columns import Dates, read_dates
from sosie.table.columns.date_spelling import DateSpelling
from sosie.table.columns.form import ColumnForm, Form, Layout, Reading
from sosie.table.columns.numbers import NumberSpelling, find_figures, odd_numbers
from sosie.table.columns.options import DecimalMark, ReadOptions
from sosie.table.columns.schema import Column, Kind, Table
from sosie.table.columns.simple import as_dates, as_labels, as_numbers, zeros_notes
from sosie.table.columns.typed import write_text

WORD = " (word)"


def read_pieces(
    cells: Cells, shape: Shape, options: ReadOptions, usual: DecimalMark | None
) -> tuple[Reading, Bools]:
    """The main part with the others in it, and which of the cells' texts have the shape."""
    readings = []
    fits, faulty = np.zeros((2, len(cells.texts)), bool)
    for piece, texts in zip(shape.pieces, shape.cut(cells.texts), strict=True):
        own = cells
        if texts is not cells.texts:
            own = gather(cells.name + piece.ending, texts.fill_null(""), cells.codes, cells.lines)
        reading = _read_piece(own, piece.kind, options, usual)
        read = np.bincount(cells.codes, ~np.isnan(reading.values), len(fits)) > 0
        fits, faulty = fits | read, faulty | (texts.is_not_null().to_numpy() & ~read)
        if piece.ending:
            column = replace(reading.column, part_of=cells.name, is_option=isinstance(shape, Ticks))
            reading = replace(reading, column=column)
        readings.append(reading)
    fits &= ~faulty
    main, *parts = (_only_in(reading, fits[cells.codes]) for reading in readings)
    unread = shape.unread(cells) if isinstance(shape, Ticks) else {}
    form = replace(main.form, missing_word=cells.missing_word, unread=unread)
    return replace(main, form=form, parts=tuple(parts)), fits


def _read_piece(
    cells: Cells, kind: Kind, options: ReadOptions, usual: DecimalMark | None
) -> Reading:
    if kind is Kind.LABEL:
        return as_labels(cells)
    spelling = like.spelling if (like := options.like.get(cells.name)) else None
    if kind is Kind.DATE:
        cells = cells.with_digits()
        settled = spelling if isinstance(spelling, DateSpelling) else None
        dates = read_dates(cells, options, declared=True, like=settled)
        nothing = Dates(np.full(len(cells.words), np.nan), settled or DateSpelling("%Y-%m-%d"))
        return as_dates(cells, dates or nothing)
    if isinstance(spelling, NumberSpelling):
        usual = usual or spelling.decimal
    figures = find_figures(cells)
    if (odd := odd_numbers(cells, figures) | np.isinf(figures.point)).any():
        cells = cells.without(odd)
        figures = find_figures(cells)
    return replace(as_numbers(cells, figures, options, usual), notes=())


def _only_in(reading: Reading, rows: Bools) -> Reading:
    column = replace(reading.column, has_missing=reading.column.has_missing or not rows.all())
    return replace(reading, column=column, values=np.where(rows, reading.values, np.nan))


def with_words(
    main: Reading, shape: Shape, cells: Cells, fits: Bools, options: ReadOptions
) -> Reading:
    """Settle the layout. The texts of `cells` that do not fit are words, or mean "missing"."""
    name, like = cells.name, options.like.get(cells.name)
    # A dash would be written with an apostrophe, lest a spreadsheet take it for a formula.
    texts = cells.texts.set(pl.Series(fits), "").str.replace("^-+$", "")
    others = dict(zip(cells.texts.filter(~fits), cells.counts[~fits].tolist(), strict=True))
    worded = ~fits & cells.present
    words = {text: others[text] for text in cells.texts.filter(worded)}
    if like is not None:
        layout = like.layout or Layout(shape)
    elif sum(words.values()) < FLOORS.show or options.parts.get(name) is False:
        layout = Layout(shape)
    elif len(others) == 1:
        layout = Layout(shape, word=next(iter(words)))
    else:
        layout = Layout(shape, several_words=True)

    parts, notes, unread = main.parts, [*main.notes], {**main.form.unread}
    if layout.several_words:
        part = as_labels(gather(name + WORD, texts, cells.codes, cells.lines))
        parts += (replace(part, column=replace(part.column, part_of=name)),)
    elif layout.word:
        unread |= {text: rows for text, rows in others.items() if text != layout.word}
    elif words:
        unread |= words
        place = cells.place(worded[cells.present])
        said = f"cells that are not {shape.meaning} ({place}) were read as missing"
        notes.append(Note("stray_cells", f"In column {name!r}, {said}.", name))
    if main.form.unread:
        said = f"In column {name!r}, options too rare to show were pooled or left out."
        notes.append(Note("rare_options", said, name))
    if not layout.has_words and shape.pieces[0].kind is Kind.NUMBER:
        notes += zeros_notes(cells.texts.filter(~fits & ~cells.present), name)
    if layout == Layout(Plain(shape.pieces[0].kind)):
        return replace(main, form=replace(main.form, unread=unread), notes=tuple(notes))
    notes.append(Note("parts", f"Read each cell of {name!r} as {layout.meaning}.", name))
    # Every text in place of a value is then a word, "NA" included.
    blank = "" if layout.has_words or fits.all() else main.form.missing_word
    form = replace(main.form, layout=layout, missing_word=blank, unread=unread)
    return replace(main, form=form, parts=parts, notes=tuple(notes))


def showable_parts(reading: Reading, person: Ints) -> list[Reading]:
    """The simple columns, less any option that only a few people tick, on however many rows."""

    def is_showable(option: Reading) -> bool:
        # One block of a table may hold few of an option's rows, so only repeats count against it.
        rows = person[option.values == 1]
        return len(np.unique(rows)) >= min(FLOORS.show, len(rows))

    return [part for part in reading.simple if not part.column.is_option or is_showable(part)]


def is_missing(parts: Sequence[tuple[Column, Floats]], form: ColumnForm) -> Bools:
    """The rows without a value in any of a column's parts. `<0.6` is a value, and `NA` is none."""

    def is_value(word: str) -> bool:
        return word.lower() not in MISSING_WORDS and word not in form.labelling.reasons.values()

    filled = np.full(len(parts[0][1]), bool(form.layout and is_value(form.layout.word)))
    for column, values in parts:
        if column.name == column.part_of + WORD:
            filled |= np.isin(values, np.flatnonzero([*map(is_value, column.labels)]))
        else:
            filled |= ~np.isnan(values)
    return ~filled


def check_part_names(readings: Sequence[Reading]) -> None:
    names = {reading.column.name for reading in readings}
    for part in (part.column for reading in readings for part in reading.parts):
        if part.name in names:
            raise InputError(
                f"A part of column {part.part_of!r} would have the name of column {part.name!r}. "
                "Rename one of the two."
            )


def widened(column: Column, form: ColumnForm, unread: Mapping[str, int]) -> ColumnForm | None:
    """A form with room for the texts that this one left `unread`, if they deserve it."""
    layout = form.layout or Layout(Plain(Kind.DATE if column.kind is Kind.DATE else Kind.NUMBER))
    if isinstance(layout.shape, Ticks):
        wider = replace(layout, shape=layout.shape.widened(unread))
    elif sum(unread.values()) >= (1 if layout.word else FLOORS.show):
        wider = Layout(layout.shape, several_words=True)
    else:
        return None
    return None if wider == layout else replace(form, layout=wider)


def join_parts(table: Table, form: Form) -> tuple[Table, Form]:
    """The table in the user's own columns. One that was taken apart becomes text."""
    if not any(form.columns[name].layout for name in table.names):
        return table, form
    simple = {c.name: (c, v) for c, v in zip(table.columns, table.values, strict=True)}
    columns, values, forms = [], [], {}
    for column, own in simple.values():
        if column.part_of:
            continue
        forms[column.name] = given = form.columns[column.name]
        if layout := given.layout:
            text = _joined(column.name, layout, simple, form)
            plain = replace(given, layout=None)
            beneath = (column, own, plain) if isinstance(layout.shape, Plain) else None
            forms[column.name] = replace(plain, dtype=pl.String(), spelling=None, beneath=beneath)
            labels = text.drop_nulls().unique().sort()
            column = Column(column.name, Kind.LABEL, text.has_nulls(), labels=tuple(labels))
            own = text.cast(pl.Enum(labels)).to_physical().cast(pl.Float64).to_numpy()
        columns.append(column)
        values.append(own)
    return Table(tuple(columns), np.stack(values)), replace(form, columns=forms)


def _joined(
    name: str, layout: Layout, simple: Mapping[str, tuple[Column, Floats]], form: Form
) -> pl.Series:
    def spelled(part: str) -> pl.Series:
        if part not in simple:
            return pl.repeat(None, len(simple[name][1]), dtype=pl.String, eager=True)
        return write_text(*simple[part], form.columns[part])

    text = layout.shape.join([spelled(name + piece.ending) for piece in layout.shape.pieces])
    if layout.several_words:
        return text.zip_with(text.is_not_null(), spelled(name + WORD))
    return text.fill_null(layout.word) if layout.word else text
