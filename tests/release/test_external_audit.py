"""What an audit of another tool's table refuses, and what it says."""

import polars as pl
import pytest
from made_up import people

import sosie

REAL, FRESH = people(200), people(200, 1)


def test_a_column_that_the_original_lacks_is_refused_unless_something_fails():
    hidden = REAL["income"].shuffle(0).alias("pope") * 3
    with pytest.raises(sosie.InputError, match=r"^Column 9 of the synthetic .* Remove it") as error:
        sosie.audit(REAL, FRESH.with_columns(hidden), seed=0)
    assert "pope" not in str(error.value)
    assert sosie.audit(REAL, REAL.with_columns(hidden), seed=0).verdict == "fail"


def test_a_column_that_the_schema_drops_is_refused():
    with pytest.raises(sosie.InputError, match=r"has 'income'.*role = \"keep\""):
        sosie.audit(REAL, FRESH, schema={"columns": {"income": {"role": "drop"}}}, seed=0)


def test_constants_and_running_numbers_change_nothing():
    numbers = pl.Series(f"S-{n:04}" for n in range(1, 201)).shuffle(0)
    marked = FRESH.with_columns(source=pl.lit("synthetic"), key=numbers, empty=None)
    plain, other = (sosie.audit(REAL, table, seed=0).privacy for table in (FRESH, marked))
    assert (other.verdict, other.reasons) == (plain.verdict, plain.reasons)


def test_a_closer_fit_is_not_advised_beside_a_failure_of_privacy():
    def remedies(table):
        audit = sosie.audit(REAL, table.with_columns(pl.col("pressure") + 15), seed=0)
        return audit.verdict, {"less smoothing" in f.remedy for f in audit.usefulness.faults}

    assert remedies(FRESH) == ("unclear", {True})
    assert remedies(REAL) == ("fail", {False})
