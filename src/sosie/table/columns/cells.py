"""A column of text, reduced to its distinct cells so that each is examined once."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.table.columns.limits import check_cell_length
from sosie.table.columns.schema import Column, Kind

MISSING_WORDS = (
    *("", "na", "n/a", "n.a.", "n.a", "<na>", "nan", "nat", "null", "none", "missing"),
    *("unknown", "nd", "n/d", "n.d.", "nc", "manquant", "inconnu", "\\n"),
    *(".", "..", "...", "-", "--", "–", "—", "?"),
    *("#n/a", "#n/d", "#null!", "#div/0!", "#value!", "#valeur!", "#ref!", "#num!"),
)

SAMPLE = 500
"""A sample of texts this large gives a spelling's share to within five points, 19 times in 20."""


@dataclass(frozen=True, eq=False, repr=False)
class Cells:
    """Row `i` holds `texts[codes[i]]`. `texts` is sorted, and `counts` says how often each occurs.

    `present` is false for the texts that mean a missing value among numbers and dates.
    """

    name: str
    texts: pl.Series
    codes: Ints
    counts: Ints
    present: Bools
    lines: Ints | None

    @cached_property
    def words(self) -> pl.Series:
        """The texts that could be numbers or dates."""
        return self.texts.filter(self.present)

    @property
    def weights(self) -> Ints:
        """How many rows hold each of `words`."""
        return self.counts[self.present]

    @property
    def missing_word(self) -> str:
        if self.present.all():
            return ""
        word: str = self.texts[int(np.where(self.present, 0, self.counts).argmax())]
        # A spreadsheet takes a leading minus for the start of a formula.
        return "" if word.startswith("-") else word

    def count(self, pattern: str) -> int:
        """The rows whose word matches."""
        return int(self.weights[self.words.str.contains(pattern).to_numpy()].sum())

    def share(self, pattern: str) -> float:
        return self.count(pattern) / max(int(self.weights.sum()), 1)

    def mostly(self, pattern: str) -> bool:
        return self.share(pattern) > 0.5

    def usual(self, pattern: str, *groups: str) -> list[str]:
        """What most rows have in each of these groups of the pattern."""
        fields = fields_of(self.words, pattern)
        return [commonest(fields[group], self.weights) for group in groups]

    def without(self, words: Bools) -> "Cells":
        """With these `words` taken as missing values."""
        present = self.present.copy()
        present[self.present] = ~words
        return replace(self, present=present)

    def with_digits(self) -> "Cells":
        return self.without(~self.words.str.contains("[0-9]").to_numpy())

    def spread(self, values: Floats) -> Floats:
        """Turn one value for each of `words` into one for each row."""
        padded = np.full(len(self.texts), np.nan)
        padded[self.present] = values
        return padded[self.codes]

    def place(self, words: Bools) -> str:
        """Name the first row that holds one of these `words`."""
        rows = np.flatnonzero(self.spread(words.astype(np.float64)) == 1)
        return f"row {rows[0] + 1}" if self.lines is None else f"line {self.lines[rows].min()}"


def distinct(text: pl.Series) -> tuple[pl.Series, Ints]:
    """The sorted distinct texts, and each row's position among them."""
    texts = text.unique().sort()
    return texts, text.cast(pl.Enum(texts)).to_physical().to_numpy().astype(np.int64)


def tidy(texts: pl.Series) -> pl.Series:
    return texts.str.strip_chars().str.replace_all("[\u00a0\u202f]", " ").str.normalize("NFC")


def gather(name: str, texts: pl.Series, codes: Ints, lines: Ints | None) -> Cells:
    """Merge the `texts` that differ only by surrounding spaces or by Unicode form."""
    check_cell_length(name, int(texts.str.len_bytes().to_numpy().max()))
    texts, merged = distinct(tidy(texts))
    codes = merged[codes]
    present = ~texts.str.to_lowercase().is_in(MISSING_WORDS).to_numpy()
    return Cells(name, texts, codes, np.bincount(codes, minlength=len(texts)), present, lines)


def cells_of(name: str, column: pl.Series) -> Cells:
    return gather(name, *distinct(column.cast(pl.String).fill_null("")), None)


def sample_of(texts: pl.Series) -> pl.Series:
    return texts.gather_every(1 + len(texts) // SAMPLE)


def fields_of(texts: pl.Series, pattern: str) -> pl.DataFrame:
    """A column for each group of the regular expression, with null where a text does not match."""
    return texts.str.extract_groups(pattern).struct.unnest()


def commonest(texts: pl.Series, weights: Ints) -> str:
    """The text with the most weight, nulls aside; the first in order if several tie."""
    known = texts.is_not_null().to_numpy()
    if not known.any():
        return ""
    choices, codes = distinct(texts.drop_nulls())
    return str(choices[int(np.bincount(codes, weights[known]).argmax())])


def code_labels(name: str, texts: pl.Series, codes: Ints) -> tuple[Column, Floats]:
    """`texts` is sorted and distinct, so the empty one, a missing value, can only come first."""
    missing = texts[0] == ""
    column = Column(name, Kind.LABEL, has_missing=missing, labels=tuple(texts.to_list()[missing:]))
    return column, np.where(codes < missing, np.nan, codes - missing)


def merge_letter_case(cells: Cells) -> tuple[pl.Series, Ints]:
    """Give `male` and `MALE` the commonest spelling of the word."""
    folded = cells.texts.str.to_lowercase()
    if folded.is_unique().all():
        return cells.texts, cells.codes
    text, count = pl.col("text"), pl.col("count")
    usual = text.sort_by(count, text, descending=[True, False]).first().over("folded")
    # In short codes the case can be the meaning (genotypes AA, Aa, aa), unless it is a rare slip.
    same = (text.str.len_chars() > 2) | (pl.col("folded") == "no") | (count < FLOORS.show)
    frame = pl.DataFrame({"text": cells.texts, "count": cells.counts, "folded": folded})
    texts, merged = distinct(frame.select(pl.when(same).then(usual).otherwise(text)).to_series())
    return texts, merged[cells.codes]
