"""Generalise rare codes, such as diagnoses: each falls back to the longest beginning that enough
people share, from E11.9 to E11* to E*. Other rare labels are pooled."""

from collections.abc import Callable, Collection

import numpy as np
import polars as pl

from sosie.disclosure.holders import Holders

POOLED = "(other)"
"""The label that stands for all those that are too rare to show, and have no family."""
STAR = "*"
LONGEST = 7
"""In letters and digits. The usual lists of diagnoses, drugs, jobs and places go no deeper."""
_SPELLING = r"^([0-9A-Z][0-9A-Z ./-]{1,18}[0-9A-Z]|[a-z][0-9a-z./-]{1,18}[0-9a-z])$"
"""Three to twenty characters. In small letters, `5mg` and `1 to 4` are no codes."""
_WORD_OR_BAND = r"^\D*$|\pL{4}|^(\d{1,3} ?[-/] ?\d{1,3}|\d{4}-\d{4}|\d{5,}-\d{5,})$"


def spelt_as_codes(labels: pl.Series) -> pl.Series:
    """Whether each label, judged alone, is a code whose beginning may mean something.

    >>> spelt_as_codes(pl.Series(["E11.9", "SW1A 1AA", "2341", "Ward 12", "20-24"])).to_list()
    [True, True, True, False, False]
    """
    return labels.str.contains(_SPELLING) & ~labels.str.contains(_WORD_OR_BAND)


def beginnings(codes: pl.Series, length: int) -> pl.Series:
    """The family of so many letters and digits, for each code that has more.

    >>> beginnings(pl.Series(["E11.9", "E11", "1.2.3.4"]), 3).to_list()
    ['E11*', None, '1.2.3*']
    """
    return codes.str.extract(rf"^((?:\W*\w){{{length}}})\W*\w") + STAR


def fall_back(
    rare: pl.Series, longest: int, showable: Callable[[pl.Series], Collection[str]]
) -> pl.Series:
    """The family of each `rare` label, or null if it is no code or no beginning will do.

    From the `longest` beginnings to the shortest, `showable` is given the family of each label
    that is still left over, and names those that enough people share. Nobody whose code or longer
    family shows is counted again, or `E11*` less `E11.9` could be one person.
    """
    families = rare.clear(len(rare))
    left = rare.zip_with(spelt_as_codes(rare).fill_null(value=False), families)
    for length in range(longest, 0, -1):
        offered = beginnings(left, length)
        shown = offered.is_in(list(showable(offered))).fill_null(value=False)
        families, left = offered.zip_with(shown, families), left.set(shown, None)
    return families


def pool_labels(rare: pl.Series, holders: Holders, k: int) -> pl.Series:
    """What stands for each `rare` label: its family, the pooled label, or null if that is as rare.

    The labels are those of `holders`, with null for the common ones.
    """

    def showable(offered: pl.Series) -> list[str]:
        groups = offered.rank("dense").fill_null(0).to_numpy().astype(np.int64) - 1
        return offered.filter(holders.count(groups, k)[1][groups] & (groups >= 0)).to_list()

    wider = fall_back(rare, LONGEST if spelt_as_codes(rare).any() else 0, showable)
    left = rare.is_not_null() & wider.is_null()
    return wider.set(left, POOLED) if holders.count(left.to_numpy() - 1, k)[1][0] else wider
