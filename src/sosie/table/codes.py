"""Recognise postcodes and other classifications that are written in digits alone."""

import polars as pl

from sosie.table.identifiers.headings import named_as_code

_DIGITS = r"^[0-9]{3,9}$"


def are_named_codes(name: str, words: pl.Series) -> bool:
    """Read as numbers, they would be averaged into codes that do not exist."""
    return named_as_code(name) and 2 * int(words.str.contains(_DIGITS).sum()) >= len(words) > 0
