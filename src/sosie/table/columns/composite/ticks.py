"""Cells that list the options that somebody ticked, such as `Cough;Fever` or `2,5`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from sosie.arrays import Ints
from sosie.disclosure.floors import FLOORS
from sosie.table.columns.cells import Cells, sample_of
from sosie.table.columns.composite.shapes import Piece, Shape
from sosie.table.columns.identifiers.names import are_personal_names
from sosie.table.columns.schema import POOLED, Kind

MOST_OPTIONS = 60
"""Each option becomes a column. A judgement: more than a questionnaire lists, and far fewer than
the words of free text."""
# A comma before a space may belong to an option, where bare commas separate them.
_SEPARATORS = {
    ";": r"\s*;\s*",
    "|": r"\s*\|\s*",
    "\n": r"\s*\n\s*",
    ",": r",(\S)",
    ", ": r"\s*,\s*",
    "+": r"\s*\+\s*",
    "/": r"\s*/\s*",
    " ": r"\s+",
}


@dataclass(frozen=True, repr=False)
class Ticks(Shape):
    """The main piece counts the ticks, and each of `options` is a piece of 0 or 1.

    `separator` is a key of `_SEPARATORS`, and `spelled` is the same as it is written. Some
    tools put it at the `end` of a list too, and others put the list in `brackets`.
    """

    separator: str
    spelled: str
    options: tuple[str, ...]
    end: str
    brackets: str = ""
    meaning = "a list of ticked options"

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return Piece("", Kind.NUMBER), *(Piece(f": {x}", Kind.NUMBER) for x in self.options)

    def cut(self, texts: pl.Series) -> list[pl.Series]:
        items = _items(texts, self.separator)
        ticked = np.zeros((len(self.options) + 1, len(texts)), np.int64)
        places = {option.lower(): place for place, option in enumerate(self.options)}
        option = items["key"].replace_strict(places, default=places.get(POOLED, -1))
        ticked[option.to_numpy(), items["text"].to_numpy()] = 1
        return [pl.Series(row).cast(pl.String) for row in (ticked[:-1].sum(axis=0), *ticked[:-1])]

    def join(self, pieces: Sequence[pl.Series]) -> pl.Series:
        ticked = (
            pl.when(piece.cast(pl.Float64) > 0.5).then(pl.lit(option))
            for option, piece in zip(self.options, pieces[1:], strict=True)
        )
        text = pl.concat_str(ticked, separator=self.spelled, ignore_nulls=True)
        if self.brackets:
            return pl.select(self.brackets[0] + text + self.brackets[1]).to_series()
        return pl.select(text.replace("", None) + self.end).to_series()

    def unread(self, cells: Cells) -> dict[str, int]:
        """The items that are none of the options, with the rows that list each."""
        items = _items(cells.texts, self.separator, cells.counts)
        others = items.filter(~pl.col("key").is_in([option.lower() for option in self.options]))
        return dict(others.group_by("item").agg(pl.col("rows").sum()).rows())

    def widened(self, unread: Mapping[str, int]) -> Self:
        """With an option for each `unread` item that is common, and one for all the rare ones."""
        common = {x.lower(): x for x, rows in sorted(unread.items()) if rows >= FLOORS.keep}
        rare = sum(rows for rows in unread.values() if rows < FLOORS.keep)
        pooled = [POOLED] * (rare >= FLOORS.keep or POOLED in self.options)
        named = [option for option in self.options if option != POOLED]
        return replace(self, options=(*named, *common.values(), *pooled))


def _unwrapped(texts: pl.Series) -> pl.Series:
    return texts.str.replace(r"^\[(.*)\]$|^\{(.*)\}$", "$1$2")


def _items(texts: pl.Series, separator: str, rows: Ints | None = None) -> pl.DataFrame:
    """One row for each item of each text, with the text's position and `rows`, and its place."""
    lists = _unwrapped(texts).str.replace_all(_SEPARATORS[separator], "\0$1").str.split("\0")
    items = pl.DataFrame({"item": lists, "rows": rows}).with_row_index("text").explode("item")
    return items.filter(pl.col("item") != "").with_columns(
        key=pl.col("item").str.to_lowercase(), place=pl.int_range(pl.len()).over("text")
    )


def find_ticks(cells: Cells, *, declared: bool = False) -> Ticks | None:
    sample = sample_of(cells.texts)
    wrapped = (x for x in ("[]", "{}") if sample.str.starts_with(x[0]).sum() * 2 > len(sample))
    brackets, sample = next(wrapped, ""), _unwrapped(sample)
    for separator in _SEPARATORS:
        lists = sample.str.contains(separator, literal=True).sum()
        if not lists or not (declared or (lists * 4 >= len(sample) and _recur(sample, separator))):
            continue
        items = _items(cells.texts, separator, cells.counts)
        # An option's name becomes that of a column, so it must never be one of a few people.
        common = items.filter(pl.col("rows").sum().over("key") >= FLOORS.keep)
        if not 0 < common["key"].n_unique() <= MOST_OPTIONS or not items["place"].max():
            continue
        options, ordered = _in_order(common)
        if declared or _are_options(items, common, separator, ordered):
            spaced = (x for x in (f" {separator} ", f"{separator} ") if separator.strip())
            spelled = next(
                (x for x in spaced if sample.str.contains(x, literal=True).sum() * 2 > lists),
                separator,
            )
            ends = sample.str.ends_with(separator).sum() * 2 > len(sample)
            ticks = Ticks(separator, spelled, options, separator * ends, brackets)
            return ticks.widened(ticks.unread(cells))
    return None


def _recur(sample: pl.Series, separator: str) -> bool:
    """Lists have fewer different items than there are different lists."""
    items = sample.str.split(separator).explode().str.strip_chars()
    return items.n_unique() < len(sample) and (items.is_duplicated().sum() * 2 > len(items))


def _in_order(items: pl.DataFrame) -> tuple[tuple[str, ...], bool]:
    """The options in the order in which cells list them, and whether all cells keep to it."""
    spellings = items.group_by("key", "item").agg(pl.col("rows").sum()).sort("rows", "item")
    names = dict(spellings.select("key", "item").rows())
    keys = sorted(names, key=lambda key: (key == POOLED, key.zfill(9) if key.isdigit() else key))
    coded = items.select("text", "place", "rows", pl.col("key").cast(pl.Enum(keys)).to_physical())
    pairs = coded.join(coded, on="text").filter(pl.col("place") < pl.col("place_right"))
    before = np.zeros((len(keys), len(keys)))
    earlier, later, rows = pairs.select("key", "key_right", "rows").to_numpy().T
    np.add.at(before, (earlier, later), rows)
    left, order = list(range(len(keys))), []
    while left:
        outranked = (before > before.T)[np.ix_(left, left)].sum(axis=0)
        order.append(left.pop(int(outranked.argmin())))
    against = np.tril(before[np.ix_(order, order)]).sum()
    return tuple(names[keys[j]] for j in order), bool(against <= 0.01 * before.sum())


def _are_options(items: pl.DataFrame, common: pl.DataFrame, separator: str, ordered: bool) -> bool:
    """In `Lyon, France` or `2,5` as a number, each item has its own place; an option has none."""
    keys = common["key"].unique()
    first, later = (
        set(common.filter(at)["key"]) for at in (pl.col("place") == 0, pl.col("place") > 0)
    )
    leading = set(common.filter(pl.col("place") == 0, pl.len().over("text") > 1)["key"])
    if len(keys) < 3 or len(first & later) * 2 < len(keys) or not leading & later:
        return False
    listed = items.filter(pl.col("place") == 1)["rows"].sum()
    twice = items.filter(pl.struct("text", "key").is_duplicated())["rows"].sum()
    if common["rows"].sum() * 3 < items["rows"].sum() * 2 or twice * 50 > listed:
        return False
    digits = keys.str.contains(r"^[0-9]+$").all()
    if listed < FLOORS.show or (digits and ("0" in later or keys.str.contains("^[0-9]{4}").any())):
        return False
    lengths = items.group_by("text").len()["len"]
    if separator == " " and not keys.str.contains(r"^(\w|\w*[0-9_]\w*)$").all():
        # Unlike the words of a phrase, options stand alone too.
        alone = keys.is_in(items.filter(pl.len().over("text") == 1)["key"].implode())
        if alone.sum() < 0.8 * len(keys) or lengths.n_unique() < 3:
            return False
    unordered_lists = lengths.n_unique() > 2 and separator not in " /"
    return (ordered or unordered_lists) and not are_personal_names(keys)
