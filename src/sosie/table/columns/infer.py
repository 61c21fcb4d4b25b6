"""Decide what each column of text holds: dates, numbers, composite cells, or else labels.

A column whose every cell is a date or a number is read as one. Otherwise the shapes of `composite`
are tried in turn, and the first that most cells have is taken, with the other cells as words.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from sosie.arrays import Bools
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError, KindError
from sosie.notes import Note
from sosie.table.columns import headings
from sosie.table.columns.cells import Cells, sample_of
from sosie.table.columns.composite import periods, shapes
from sosie.table.columns.composite.durations import find_duration
from sosie.table.columns.composite.parts import read_pieces, with_words
from sosie.table.columns.composite.several_numbers import find_coordinates, find_several_numbers
from sosie.table.columns.composite.shapes import Plain, Shape
from sosie.table.columns.composite.ticks import find_ticks
from sosie.table.columns.date_columns import read_dates
from sosie.table.columns.date_spelling import DateSpelling
from sosie.table.columns.dates import COMPACT
from sosie.table.columns.form import ColumnForm, Reading
from sosie.table.columns.midnight import around_midnight
from sosie.table.columns.numbers import Figures, find_figures, holds_codes, odd_numbers
from sosie.table.columns.options import DecimalMark, ReadOptions
from sosie.table.columns.schema import Kind
from sosie.table.columns.simple import as_dates, as_labels, as_numbers, not_as_declared
from sosie.table.columns.thresholds import LONGEST_SCALE

_CODE = r"^\pL{1,3}[-.]?[0-9][\w.]*$|^[0-9]+\pL[0-9]*$"


def infer(columns: Sequence[Cells], separator: str, options: ReadOptions) -> list[Reading]:
    """The columns are read together, since one may show the decimal mark of the others."""
    figures = [_figures(cells, options) for cells in columns]
    marks = {f.shown_mark for f in figures if f is not None and f.readable.all()} - {None}
    shown = next(iter(marks)) if len(marks) == 1 else None
    readings = []
    for cells, found in zip(columns, figures, strict=True):
        usual = shown or (None if marks else _implied_mark(cells, separator))
        try:
            readings.append(around_midnight(_read(cells, found, options, usual), options))
        except InputError as error:
            readings.append(read_despite(error, cells, options))
    return readings


def read_despite(error: InputError, cells: Cells, options: ReadOptions) -> Reading:
    """For `inspect`, which refuses no column: read it as if undeclared, or else as labels, and
    turn the error into a note. Any other command raises the error."""
    if not options.lenient:
        raise error
    if cells.name in options.kinds:
        (reading,) = infer([cells], ",", replace(options, kinds={}))
        code, then, others = "not_as_declared", "Until then the kind is ignored.", reading.notes
    else:
        reading = as_labels(cells)
        code, then, others = "unreadable", "Until then it is taken as labels.", ()
    on_page = error.on_page and f"{error.on_page} {then}"
    note = Note(code, f"{error} {then}", cells.name, error.question, on_page)
    return replace(reading, notes=(note, *others))


def _figures(cells: Cells, options: ReadOptions) -> Figures | None:
    """The cells as numbers, unless they are codes, lists such as `2,5`, or declared otherwise."""
    kind = options.kinds.get(cells.name)
    if kind is None and (not cells.words.str.contains("[0-9]").any() or holds_codes(cells)):
        return None
    figures = find_figures(cells) if kind in (None, Kind.NUMBER, Kind.WHOLE) else None
    is_list = kind is None and figures and figures.shown_mark == "," and find_ticks(cells)
    return None if is_list else figures


def _implied_mark(cells: Cells, separator: str) -> DecimalMark | None:
    """Where commas are decimal, files are saved with semicolons: elsewhere 1.234 is a fraction."""
    return None if separator == ";" or cells.words.str.contains(r"\d,\d").any() else "."


def _read(
    cells: Cells, figures: Figures | None, options: ReadOptions, usual: DecimalMark | None
) -> Reading:
    kind, like = options.kinds.get(cells.name), options.like.get(cells.name)
    if like and (shape := shape_of(like)):
        main, fits = read_pieces(cells, shape, options, usual)
        return with_words(main, shape, cells, fits, options)
    is_label = kind in (Kind.LABEL, Kind.IDENTIFIER) or (kind is None and not cells.present.any())
    if is_label and (cells.texts != "").any():
        return as_labels(cells)
    if not cells.present.any():
        return as_numbers(cells, find_figures(cells), options, usual)
    if like:
        # The other table has labels here, so these cells need only be spelled as it does.
        with suppress(InputError):
            return _as_plain(cells, figures, options, usual) or as_labels(cells)
        return as_labels(cells)
    plain = _as_plain(cells, figures, options, usual)
    if plain and not (plain.column.kind is Kind.WHOLE and _periods(cells, options)):
        return plain
    if kind is None and options.takes_apart and _is_scale_with_rare_cells(cells, figures):
        main, fits = read_pieces(cells, Plain(Kind.NUMBER), options, usual)
        return with_words(main, Plain(Kind.NUMBER), cells, fits, options)
    unfit = cells.present
    for shape in _shapes(cells, figures, options):
        main, fits = read_pieces(cells, shape, options, usual)
        if _is_mostly(cells, fits, declared=kind is not None):
            if not options.takes_apart and not _fit_whole(cells, fits, shape, kind):
                break
            return with_words(main, shape, cells, fits, options)
        unfit = cells.present & ~fits
    if plain:
        return plain
    if kind is not None:
        raise not_as_declared(cells.name, cells.place(unfit[cells.present]), kind)
    if figures and figures.readable.all():
        return as_numbers(cells, figures, options, usual)
    return _as_mixed_labels(cells, figures)


def shape_of(form: ColumnForm) -> Shape | None:
    """`None` for labels."""
    if form.layout or form.spelling is None:
        return form.layout.shape if form.layout else None
    return Plain(Kind.DATE if isinstance(form.spelling, DateSpelling) else Kind.NUMBER)


def _as_plain(
    cells: Cells, figures: Figures | None, options: ReadOptions, usual: DecimalMark | None
) -> Reading | None:
    """The column as dates or numbers, if every word of it is one."""
    kind = options.kinds.get(cells.name)
    if not cells.words.str.contains(r"(?i)[0-9∞]|inf").all():
        return None
    if kind in (None, Kind.DATE):
        dates = read_dates(cells, options, declared=kind is Kind.DATE)
        if dates and not np.isnan(dates.seconds).any():
            return as_dates(cells, dates)
        if len(cells.words) > LONGEST_SCALE and (dates or cells.mostly(COMPACT)):
            return None
    if figures is None or odd_numbers(cells, figures).any():
        return None
    return as_numbers(cells, figures, options, usual)


def _shapes(cells: Cells, figures: Figures | None, options: ReadOptions) -> Iterator[Shape]:
    """The shapes that the cells may have, the likeliest first."""
    name, kind = cells.name, options.kinds.get(cells.name)
    cuts = _may_cut(name, options)
    if kind is None and (len(cells.words) <= LONGEST_SCALE or headings.named_as_identifier(name)):
        return
    # Where no list is rare, labels keep them all as they are.
    has_rare = kind is None and cells.counts.min() < 2 * FLOORS.show
    listed = cuts and (has_rare or kind is Kind.OPTIONS)
    if listed and (ticks := find_ticks(cells, declared=kind is not None)):
        yield ticks
    values = cells.with_digits()
    if kind is Kind.OPTIONS or len(values.words) <= (0 if kind else LONGEST_SCALE):
        return
    numeric, dated = kind is not Kind.DATE, kind in (None, Kind.DATE)
    if cuts and numeric and (duration := find_duration(values, declared=kind is not None)):
        yield duration
    if period := _periods(values, options):
        yield period
    if cuts and numeric and (day := periods.find_day_of_year(values)):
        yield day
    if dated and cuts and (partial := periods.find_partial_dates(values)):
        finest = values.without(partial.cut(values.words)[0].is_null().to_numpy())
        if read_dates(finest, options):
            yield partial
    if dated and (kind or read_dates(values, options)):
        yield Plain(Kind.DATE)
    if not numeric or (kind is None and headings.named_as_code(name)):
        return
    if cuts and _starts_like_a_measure(values):
        yield from filter(None, [find_coordinates(values)])
        yield from filter(None, [find_several_numbers(values) or shapes.find_units(values)])
        yield from filter(None, [shapes.find_lettered(values)])
    if figures and figures.readable.any() and (kind or not _among_codes(values)):
        yield Plain(Kind.NUMBER)


def _may_cut(name: str, options: ReadOptions) -> bool:
    return options.takes_apart and options.parts.get(name, True)


def _periods(cells: Cells, options: ReadOptions) -> Shape | None:
    """Where no period is rare, labels or numbers keep them all as they are."""
    name, kind = cells.name, options.kinds.get(cells.name)
    cuts = _may_cut(name, options) and kind is not Kind.DATE
    if not cuts or cells.weights.min() >= 2 * FLOORS.show or headings.named_as_code(name):
        return None
    return periods.find_periods(cells)


def _is_scale_with_rare_cells(cells: Cells, figures: Figures | None) -> bool:
    """A short scale with words, of which labels would pool some numbers or keep a typing error."""
    if figures is None or not 2 < figures.readable.sum() <= LONGEST_SCALE:
        return False
    numbers, words = cells.weights[figures.readable], cells.weights[~figures.readable]
    if len(words) >= len(numbers) or headings.names_no_value(cells.name):
        return False
    if numbers.max() < FLOORS.keep or cells.count(_CODE) > 1:
        return False
    return bool(numbers.min() < FLOORS.keep or words.sum() == 1)


def _starts_like_a_measure(cells: Cells) -> bool:
    """A quick look, which spares columns of names, keys and sentences a closer one."""
    frames = sample_of(cells.words).str.replace_all(r"[0-9][0-9.,'’ ]*", "0")
    return frames.is_duplicated().sum() * 2 > len(frames)


def _among_codes(cells: Cells) -> bool:
    """Beside `V45` and `E888`, `250` is a code too, and so is `136` beside `136A` and `136B`."""
    if cells.count(shapes.LETTERED) > 1 and not cells.count("[.,]"):
        return True
    coded = cells.words.str.contains(_CODE).to_numpy()
    return bool(
        coded.sum() > 1
        and cells.weights[coded].sum() >= max(FLOORS.show, cells.weights.sum() / 100)
    )


def _is_mostly(cells: Cells, fits: Bools, *, declared: bool) -> bool:
    """A common word may fill most rows, but most of what varies must have the shape."""
    words, common = cells.present & ~fits, cells.counts >= FLOORS.show
    varied = fits.sum() > max(LONGEST_SCALE, (words & common).sum())
    return bool(
        cells.counts[fits].sum() > cells.counts[words & ~common].sum() and (declared or varied)
    )


def _fit_whole(cells: Cells, fits: Bools, shape: Shape, kind: Kind | None) -> bool:
    """Where cells stay whole, a few words are refused, and many make the column one of labels."""
    words = ~fits[cells.present]
    if kind and words.any():
        raise not_as_declared(cells.name, cells.place(words), kind)
    if not words.any() or cells.weights[words].sum() * 10 > cells.weights.sum():
        return not words.any()
    raise KindError(
        f"In column {cells.name!r}, {cells.place(words)} has something that is not "
        f"{shape.meaning}. Correct or empty such cells",
        ", or declare the column a label",
    )


def _as_mixed_labels(cells: Cells, figures: Figures | None) -> Reading:
    reading = as_labels(cells)
    if figures is None or (
        figures.readable.sum() <= LONGEST_SCALE
        and cells.weights[~figures.readable].sum() * 2 >= cells.weights.sum()
    ):
        return reading
    place = cells.place(~figures.readable)
    said = f"Column {cells.name!r} mixes numbers and words ({place}), so it is read as labels."
    return replace(reading, notes=(*reading.notes, Note("mixed_cells", said, cells.name)))
