import numpy as np
import polars as pl
import pytest
from students import EXAMPLE, reports, survey_of, true_answers

import sosie
from sosie.survey import tables
from sosie.survey.questions import Answers, randomise
from sosie.table import ReadOptions, encode
from sosie.table.files.read import read_input

SURVEY = sosie.read_survey(EXAMPLE).survey
HEADER = "cheated,drugs,drugs.arm,worry,drinks,sleep\n"
ROW = "yes,no,2,Money|Exams,3,7.5\n"


def codes(source, survey=SURVEY):
    given = read_input(source, tables.options_for(survey, ReadOptions()))
    return {k: v.tolist() for k, v in tables.read_reports(survey, given).answers.codes.items()}


@pytest.fixture
def file(tmp_path):
    def write(text):
        (path := tmp_path / "reports.csv").write_text(text, encoding="utf-8")
        return path

    return write


def choice(choices, epsilon):
    return survey_of(q={"kind": "choice", "choices": choices, "epsilon": epsilon}).survey


def test_a_row_is_coded_as_its_designs_do(file):
    expected = {"cheated": [1], "drugs": [2], "worry": [[0, 1]], "drinks": [4], "sleep": [11]}
    assert codes(file(HEADER + ROW)) == expected


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
@pytest.mark.parametrize(
    "survey",
    [
        SURVEY,
        choice([f"c{i}" for i in range(90)], 1),
        choice(["-a", "=b", "c,d", "e;f", "NA"], 0.5),
    ],
)
def test_written_reports_read_back_gaps_included(tmp_path, suffix, survey):
    rng = np.random.default_rng(0)
    truths = Answers({q.name: rng.integers(-1, len(q.answers), 80) for q in survey.questions})
    drawn, path = randomise(survey, truths, rng), tmp_path / f"reports{suffix}"
    path.write_bytes(encode(*tables.reports_table(survey, drawn), path))
    assert codes(path, survey) == {k: v.tolist() for k, v in drawn.codes.items()}


@pytest.mark.parametrize("yes, no", [("Yes", "No"), ("1", "0"), ("TRUE", "FALSE"), (" oui", "NON")])
def test_every_spelling_of_yes_reads_the_same(file, yes, no):
    survey = survey_of(q={"kind": "yes_no"}).survey
    assert codes(file(f"q,x\n{yes},a\n{no},b\n,c\nyes,d\n"), survey) == {"q": [1, 0, -1, 1]}


@pytest.mark.parametrize("column", [[True, False, None], [1, 0, None], [1.0, 0.0, np.nan]])
def test_typed_yes_and_no_read_the_same(column):
    frame, survey = pl.DataFrame({"Q": column}), survey_of(q={"kind": "yes_no"}).survey
    for table in (frame, frame.to_pandas(), frame.to_arrow()):
        assert codes(table, survey) == {"q": [1, 0, -1]}


def test_files_saved_by_a_spreadsheet_read_the_same(tmp_path):
    table = reports(60)
    typed = table.with_columns(pl.col("cheated", "drugs") == "yes").rename(str.upper)
    typed.write_excel(tmp_path / "book.xlsx")
    french = typed.with_columns(pl.col("WORRY").str.to_lowercase().str.replace(r"\|", " | "))
    french.write_csv(tmp_path / "fr.csv", separator=";", decimal_comma=True, include_bom=True)
    assert codes(tmp_path / "book.xlsx") == codes(tmp_path / "fr.csv") == codes(table)


def test_a_file_of_sets_alone_is_not_split_at_the_bar(file):
    found = codes(file("q\n" + "a|b\nb|d\n" * 20), choice(list("abcde"), 0.5))
    assert found == {"q": [[0, 1], [1, 3]] * 20}


@pytest.mark.parametrize(
    "choices", [["1.1", "1.10"], ["01/02/2020", "02/01/2020"], ["m2", "m²"], ["None", "Unknown"]]
)
def test_choices_stay_labels_under_a_header_in_another_case(file, choices):
    text = "Q,place\n" + "".join(f"{label},here\n" for label in choices)
    assert codes(file(text), choice(choices, 2)) == {"q": [[0], [1]]}


@pytest.mark.parametrize(
    "good, bad",
    [
        *(("yes", bad) for bad in ("maybe", "2", "yes|no")),
        *((",2,", bad) for bad in (",3,", ",,", ",two,")),
        *(("Money|Exams", b) for b in ("Money", "Exams|Money", "Money|Money", "Money|Cats", "|")),
        ("Money|Exams", "Money|Exams|Work"),
        *((",3,", bad) for bad in (",16,", ",-2,", ",2.5,", ",many,", ",1e99,")),
        ("7.5", "7.25"),
    ],
)
def test_a_report_that_cannot_be_produced_gets_its_line(file, good, bad):
    with pytest.raises(sosie.InputError, match="line 5"):
        codes(file(HEADER + ROW + "\n" + ROW + ROW.replace(good, bad) + ROW))


def test_a_missing_or_doubled_column_is_named():
    table = reports(20)
    with pytest.raises(sosie.InputError, match=r"no column 'drugs\.arm'"):
        codes(table.drop("drugs.arm"))
    with pytest.raises(sosie.InputError, match="Several columns could be 'sleep'"):
        codes(table.with_columns(SLEEP=pl.col("sleep")).rename({"sleep": "Sleep"}))


@pytest.mark.parametrize("name, value", [("drinks", 77), ("sleep", 7.77), ("worry", "Gambling")])
def test_an_impossible_true_answer_is_placed_but_never_quoted(name, value):
    table = true_answers(20).with_columns(pl.lit(value).alias(name))
    with pytest.raises(sosie.InputError, match=f"row 1 .*{name}") as refusal:
        sosie.read_survey(EXAMPLE).randomise(table)
    assert str(value) not in str(refusal.value)


def test_none_in_a_count_is_a_gap_and_the_user_is_told(file):
    survey = survey_of(q={"kind": "count", "low": 0, "high": 5})
    notes = survey.randomise(file("q\n1\n2\nnone\n")).notes
    assert any("not as zeros" in note for note in notes)


def test_a_row_without_answers_is_not_a_person(file):
    survey = sosie.read_survey(EXAMPLE)
    assert survey.estimate(file(HEADER + "-,-,-,-,-,-\n" + ROW * 12)).findings.people == 12
    with pytest.raises(sosie.InputError, match="ten answers"):
        survey.estimate(file(HEADER + "NA,NA,NA,NA,NA,NA\n"))
