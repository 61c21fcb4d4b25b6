import numpy as np
import polars as pl
import pytest
from students import survey_of

import sosie

SURVEY = survey_of(q={"kind": "yes_no"}, other={"kind": "yes_no"})


def table(**sizes):
    place = np.repeat(list(sizes), list(sizes.values()))
    return pl.DataFrame({"q": np.arange(len(place)) % 3 == 0, "other": True, "place": place})


def test_a_group_is_estimated_as_its_own_table():
    people = table(north=40, south=31)
    south = SURVEY.estimate(people.filter(place="south")).to_dict()
    result = SURVEY.estimate(people, by="Place")
    assert result.to_dict()["groups"]["south"]["questions"] == south["questions"]
    assert not result.notes


def test_small_groups_are_neither_shown_nor_named():
    result = SURVEY.estimate(table(north=40, south=30, islet=9, rock=1), by="place")
    assert list(result.groups) == ["north", "south"]
    assert "islet" not in result.summary() + result.to_json() + result.to_html()


def test_a_small_group_cannot_be_had_by_subtraction():
    assert list(SURVEY.estimate(table(north=40, south=30, rock=1), by="place").groups) == ["north"]


def test_nor_can_the_few_answers_of_a_larger_group():
    silent = pl.int_range(pl.len()) > 72
    people = table(north=40, south=30, west=20).with_columns(q=pl.when(~silent).then("q"))
    groups = SURVEY.estimate(people, by="place").to_dict()["groups"].values()
    assert [g["questions"]["q"]["answers"] for g in groups] == [40, None, None]
    assert [g["questions"]["other"]["answers"] for g in groups] == [40, 30, 20]


@pytest.mark.parametrize("by, cause", [("q", "randomised"), ("x", "no plain"), ("id", "broader")])
def test_refusals(by, cause):
    with pytest.raises(sosie.InputError, match=cause):
        SURVEY.estimate(table(north=40).with_row_index("id"), by=by)
