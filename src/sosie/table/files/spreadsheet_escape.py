"""Keep text from running as a formula when a CSV file is opened in a spreadsheet."""

import polars as pl

# Text that already has apostrophes gets one more, so that `disarm` can be undone exactly.
_FORMULA = r"(['\s]*[=+@-])"
_NEGATIVE_NUMBER = r"^-[0-9]+([.,][0-9]+)?$"


def disarm(text: pl.Series) -> pl.Series:
    """Put an apostrophe before whatever a spreadsheet would compute.

    >>> disarm(pl.Series(["=1+2", "-less", "-3.5"])).to_list()
    ["'=1+2", "'-less", '-3.5']
    """
    marked = text.str.replace(f"^{_FORMULA}", "'$1")
    return text.zip_with(text.str.contains(_NEGATIVE_NUMBER), marked)


def restore(text: pl.Series) -> pl.Series:
    """Undo `disarm`."""
    return text.str.replace(f"^'{_FORMULA}", "$1")
