"""What the private method learnt, and how rows are drawn from it and spelt. It costs no budget."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from sosie.arrays import Floats, Ints
from sosie.synthesis.method import Synthetic
from sosie.synthesis.private.bins import Bins, Margin
from sosie.synthesis.private.contingency import Groups
from sosie.synthesis.private.groups import Grouping
from sosie.synthesis.private.guarantee import Guarantee
from sosie.synthesis.private.header import Header
from sosie.synthesis.private.lookups import Lookup, obey
from sosie.table.columns.cells import MISSING_WORDS, code_labels, distinct
from sosie.table.columns.composite.shapes import Units
from sosie.table.columns.date_spelling import DateSpelling
from sosie.table.columns.form import ColumnForm
from sosie.table.columns.notations import NUMBER
from sosie.table.columns.schema import POOLED, Column, Kind, Table
from sosie.table.columns.typed import write_text


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """All that was learnt. `people` and `ragged` are noisy counts of rows."""

    header: Header
    guarantee: Guarantee
    people: int
    ragged: int
    columns: tuple[Grouping, ...]
    records: Groups
    lookups: tuple[Lookup, ...]

    @property
    def forms(self) -> dict[str, ColumnForm]:
        return {c.name: _form(c.margin) for c in self.columns if not c.margin.part_of}

    def sample(self, rows: int, rng: np.random.Generator) -> Synthetic:
        """Records are used again if they are too few, with new values within their groups."""
        size = len(self.records)
        chosen = rng.permutation(rng.permutation(size)[np.arange(rows) % size])
        bins = [own.bins_of(self.records[chosen, j], rng) for j, own in enumerate(self.columns)]
        obey(self.lookups, self.columns, bins, rng)
        drawn: dict[str, list[_Drawn]] = {}
        for margin, places in zip((own.margin for own in self.columns), bins, strict=True):
            piece = _Drawn(margin, places, margin.draw(places, rng))
            drawn.setdefault(margin.part_of or margin.name, []).append(piece)
        columns, values = zip(
            *(_column(own[0], own[1:], rng) for own in drawn.values()), strict=True
        )
        return Synthetic(Table(columns, np.stack(values)).tidied(), None)


def _is_measure(margin: Margin) -> bool:
    """Whether all values are numbers, or dates, but for one way of saying that there is none."""
    bins = margin.bins
    blank = all(w.lower() in MISSING_WORDS and not w.startswith("-") for w in bins.words)
    return bool(bins.ranges) and blank and len(bins.words) < 2 and margin.shape is None


def _form(margin: Margin) -> ColumnForm:
    bins = margin.bins
    if not _is_measure(margin):
        is_flag = not bins.ranges and set(bins.words) - {""} == {"true", "false"}
        return ColumnForm(pl.Boolean() if is_flag else pl.String())
    spelling = bins.notation.spelling
    if isinstance(spelling, DateSpelling):
        dtype = spelling.dtype
    else:
        dtype = pl.Int64() if bins.notation.step == 1 else pl.Float64()
    return ColumnForm(dtype, spelling, "".join(bins.words))


def _measure_of(name: str, bins: Bins) -> Column:
    """The column of these bins' numbers or dates, without their words."""
    notation = bins.notation
    kind = (
        Kind.DATE if notation.family != NUMBER else Kind.NUMBER if notation.decimals else Kind.WHOLE
    )
    return Column(name, kind, step=notation.step, decimals=notation.decimals)


def spell(bins: Bins, values: Floats) -> pl.Series:
    return write_text(
        _measure_of("", bins), values, ColumnForm(pl.String(), bins.notation.spelling)
    )


@dataclass(frozen=True, eq=False, repr=False)
class _Drawn:
    """Each row's bin in one margin, and its value if that is a range."""

    margin: Margin
    places: Ints
    values: Floats

    @property
    def texts(self) -> pl.Series:
        """Each row's word, or else its value as it is written."""
        bins = self.margin.bins
        words = pl.Series([*[None] * bins.ranges, *bins.words], dtype=pl.String).gather(self.places)
        return words.fill_null(spell(bins, self.values)) if bins.ranges else words


def _column(main: _Drawn, parts: list[_Drawn], rng: np.random.Generator) -> tuple[Column, Floats]:
    """Numbers among words become labels, and so do pieces that are joined."""
    if _is_measure(main.margin):
        column = _measure_of(main.margin.name, main.margin.bins)
        return column, column.snap(main.values)
    texts, is_value = main.texts, pl.Series(~np.isnan(main.values))
    if shape := main.margin.shape:
        may_be_bare = isinstance(shape, Units) and "" in shape.names
        others = (part.texts if may_be_bare else _filled(part.texts, rng) for part in parts)
        joined = shape.join([texts.set(~is_value, None), *others]).fill_null(POOLED)
        texts = joined.zip_with(is_value, texts)
    return code_labels(main.margin.name, *distinct(texts))


def _filled(texts: pl.Series, rng: np.random.Generator) -> pl.Series:
    """Noise can leave a piece empty beside a main piece that is not. It then gets another row's."""
    held = texts.filter(texts != "")
    if held.is_empty():
        return texts.clear(len(texts))
    return texts.zip_with(texts != "", held.gather(rng.integers(len(held), size=len(texts))))
