"""A real identifier is found wherever it stands in a cell."""

import polars as pl
import pytest

from sosie.attacks.searches.identifiers import real_texts


def emails(numbers):
    return [f"ann{n}@x.org" for n in numbers]


def codes(numbers):
    return [f"P{123_456_789 + 1009 * n}" for n in numbers]


@pytest.mark.parametrize(
    ("make", "cell"),
    [(emails, "mail {}"), (emails, "mailto:{}"), (codes, "scan/{}.png"), (codes, "?id={}&v=2")],
)
def test_real_ones_are_found_and_other_peoples_are_not(make, cell):
    def found(numbers):
        shown = pl.Series([cell.format(text) for text in make(numbers)])
        return real_texts("id", pl.Series(make(range(200))), shown).found

    assert (found(range(200)), found(range(200, 400))) == (200, 0)
