import numpy as np
import polars as pl
import pytest
from made_up import people

import sosie
from sosie.table import load
from sosie.uniqueness.scenarios import shortlist


def counted(table, known):
    return sosie.risk(table, known=known, population=len(table), seed=0)


def test_every_form_opens_with_the_identifier_that_is_still_there():
    table = people(300).with_columns(patient_id=pl.format("P{}", pl.int_range(1000, 1300)))
    result = counted(table, "sex")
    answer = result.answer
    assert (answer.finding, answer.identifiers) == ("identifiers", ("patient_id",))
    assert answer.next_steps[0] == "Remove 'patient_id' from the file."
    assert answer.recipients.startswith("With identifiers removed, its rows may go to")
    assert answer.further_column.column == "income"
    assert result.summary().startswith(answer.headline)
    assert result.to_html().partition("<h2>")[2].startswith(answer.headline)
    key, figures = next(iter(result.to_dict().items()))
    assert (key, figures["identifiers"]) == ("answer", ["patient_id"])


@pytest.mark.parametrize(
    ("columns", "known", "finding", "advice"),
    [
        (["age", "sex", "job"], "age,sex,job", "singled_out", "'age' in ten-year bands"),
        (["age", "sex", "job"], "sex,job", "further_column", "could know 'age'"),
        (["smoker", "sex", "job"], "sex,job", "few", "several further columns"),
    ],
)
def test_the_finding_and_its_first_step(columns, known, finding, advice):
    answer = counted(people(300).select(columns), known).answer
    assert answer.finding == finding
    assert advice in answer.next_steps[0]


def test_only_rows_that_hide_among_each_other_may_go_to_whoever_knows_who_is_in_the_table():
    table = people(600).select("age", "sex", "job")
    thin, coarse = (
        sosie.risk(own, known=own.columns, population=10**7, seed=0).answer
        for own in (table, table.drop("age"))
    )
    assert thin.finding == "members" and thin.headline.startswith("Do not publish")
    assert "cannot know who is in the table" in thin.recipients
    small = sosie.risk(table.head(100), known="sex", population=10**7, seed=0).answer
    assert "cannot rule out" in small.recipients and "cannot rule out" not in thin.recipients
    assert coarse.finding == "few" and "may go to" in coarse.headline
    assert "no more of a person than 'sex' and 'job'. " in coarse.recipients


def test_the_further_column_is_estimated_and_a_copy_of_a_known_one_is_passed_over():
    everybody = people(4000).select("age", "sex", "height", "smoker", months=pl.col("age") * 12)
    found = sosie.risk(everybody.head(400), known="age,sex", population=4000, seed=0)
    truth = everybody.select("age", "sex", "height").is_unique().mean()
    assert found.answer.further_column.column == "height"
    assert found.answer.further_column.uniqueness == pytest.approx(truth, abs=0.1)


def test_further_columns_are_ranked_when_no_row_has_a_twin():
    table = load(people(200)).table
    known, others = table.select([0, 3, 6]), table.select([1, 7, 4, 2, 5])
    assert shortlist(known, others, np.full(200, 0.1)) == ["income", "height", "job"]


def test_a_further_column_never_spells_out_a_few_people():
    few, most = [1.5, 2.5, 3.5] + [0.5] * 97, [0.5] * 3 + [x**2 / 8 + 1 for x in range(97)]
    table = pl.DataFrame({"sex": ["F"] * 100, "few": few, "most": most})
    assert counted(table, "sex").to_dict()["further"] == [{"column": "most", "uniqueness": 0.95}]


def test_a_change_that_leaves_the_figure_alone_has_no_bar():
    page = counted(people(300), "sex,smoker").to_html()
    assert "<span>with income too</span>" in page
    assert "without sex" in page
    assert "<span>without sex" not in page
