"""Look for real people's identifiers, such as addresses and patient numbers, in a release."""

import hashlib
import sys

import numpy as np
import polars as pl

from sosie.arrays import Floats
from sosie.attacks.counts import Count
from sosie.stats.exact import binomial_tail
from sosie.stats.levels import holders

HASHES = {32: "md5", 40: "sha1", 64: "sha256", 128: "sha512"}
"""By the length of their digests."""
LONG = 7
"""A word with a digit or an @ and so many characters is no accident, wherever it stands. Shorter
ones are too often years, doses or postcodes."""


def real_identifiers(name: str, real: Floats, shown: Floats, are_numbers: bool) -> Count:
    """`real` has one identifier for each person, and `shown` the release's, coded alike.

    Chance explains a match only if real people share identifiers, as they share names, or if
    made-up numbers are drawn from a range that the real ones fill thinly.
    """
    real, shown = real[~np.isnan(real)], np.unique(shown[~np.isnan(shown)])
    if not len(real):
        return Count(0, 0, 1.0)
    values = np.unique(real[holders(real) == 1])
    found, twins = int(np.isin(shown, values).sum()), int(np.sum(holders(real) == 2))
    rate = (twins + 2 * np.sqrt(2 * twins)) / len(real)
    if are_numbers:
        shown = shown[(shown >= real.min()) & (shown <= real.max())]
        filled = len(values) / (real.max() - real.min() + 1)
        rate += filled * (filled < 0.5)
    rate = min(float(rate), 0.5)
    if found and not rate:
        return Count.proof(found, (name,))
    # The first of the twins adds nearly four to the rate's numerator, and the others less.
    chance, odds = binomial_tail(found, len(shown), rate), 4 * len(shown) / len(real)
    return Count(found, rate * len(shown), chance, (name,), odds=odds)


def real_texts(name: str, real: pl.Series, shown: pl.Series) -> Count:
    """The same for texts, in any case and punctuation, in a sentence or a path, or hashed."""
    real, shown = real.drop_nulls(), shown.drop_nulls().unique()
    words = shown.str.extract_all(r"[\w.+-]*[\d@][\w.+@-]*").explode().drop_nulls()
    words = pl.concat([words, words.str.replace(r"\.[A-Za-z]\w*$", "")])  # Less a file's suffix.
    found = [shown, words.filter(words.str.len_chars() >= LONG), _unhashed(real, shown)]
    true, made = _bare(real), _bare(pl.concat(found))
    shapes = true.str.replace_all("[0-9]+", "#").unique()
    if len(shapes) == 1 and shapes[0].count("#") == 1:
        # Codes that differ in one number alone can be hit by chance, as numbers can.
        alike = made.filter(made.str.replace_all("[0-9]+", "#") == shapes[0])
        one, other = (x.str.extract("([0-9]+)").cast(pl.Float64).to_numpy() for x in (true, alike))
        if one.max() < 10**sys.float_info.dig:
            return real_identifiers(name, one, other, are_numbers=True)
    codes = pl.concat([true, made]).rank("dense").cast(pl.Float64).to_numpy()
    return real_identifiers(name, codes[: len(true)], codes[len(true) :], are_numbers=False)


def _bare(texts: pl.Series) -> pl.Series:
    bare = texts.str.to_lowercase().str.replace_all(r"[\W_]", "").str.strip_chars_start("0")
    return bare.filter(bare != "")


def _unhashed(real: pl.Series, shown: pl.Series) -> pl.Series:
    """The real identifiers whose digests are shown. Anybody who knows one can hash it."""
    digests = set(shown.filter(shown.str.contains("^[0-9a-fA-F]{32,}$")).str.to_lowercase())
    found = [
        text
        for length in {len(digest) for digest in digests} & HASHES.keys()
        for text in real
        if hashlib.new(HASHES[length], text.encode(), usedforsecurity=False).hexdigest() in digests
    ]
    return pl.Series(found, dtype=pl.String)
