"""Code a column of text as labels."""

import numpy as np
import polars as pl

from sosie.arrays import Floats, Ints
from sosie.table.cells import Cells, distinct
from sosie.table.schema import FEW_PEOPLE, Column, Kind


def code_labels(name: str, texts: pl.Series, codes: Ints) -> tuple[Column, Floats]:
    """`texts` is sorted and distinct, so the empty one, which is a gap, can only come first."""
    gaps = texts[0] == ""
    column = Column(name, Kind.LABEL, gaps=gaps, labels=tuple(texts.to_list()[gaps:]))
    return column, np.where(codes < gaps, np.nan, codes - gaps)


def merge_letter_case(cells: Cells) -> tuple[pl.Series, Ints]:
    """Give `male` and `MALE` the commonest spelling of the word."""
    folded = cells.texts.str.to_lowercase()
    if folded.is_unique().all():
        return cells.texts, cells.codes
    text, count = pl.col("text"), pl.col("count")
    usual = text.sort_by(count, text, descending=[True, False]).first().over("folded")
    # In short codes the case can be the meaning (genotypes AA, Aa, aa), unless it is a rare slip.
    same = (text.str.len_chars() > 2) | (pl.col("folded") == "no") | (count < FEW_PEOPLE)
    frame = pl.DataFrame({"text": cells.texts, "count": cells.counts, "folded": folded})
    texts, merged = distinct(frame.select(pl.when(same).then(usual).otherwise(text)).to_series())
    return texts, merged[cells.codes]
