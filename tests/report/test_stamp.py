import datetime

import pytest
from students import EXAMPLE, reports

import sosie
from sosie.report.stamp import Stamp


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("hidden") / "R&D.csv"
    reports(300).write_csv(path)
    return path


@pytest.mark.parametrize(
    "make",
    [
        lambda file: sosie.read_survey(EXAMPLE).regress(file, "cheated ~ year"),
        lambda file: sosie.synthesize(file, epsilon=1, seed=0),
    ],
)
def test_a_page_names_its_file_and_day_but_no_folder(make, file):
    first = datetime.date.today()
    result = make(file)
    page, figures = result.to_html(), result.to_json() + result.summary()
    heading = page[page.index("<h1>") : page.index("</header>")]
    assert "R&amp;D.csv</h1>" in heading
    assert any(str(day) in heading for day in (first, datetime.date.today()))
    assert "hidden" not in heading
    assert str(file.parent) not in page
    assert str(first) not in figures


def test_a_plan_names_the_survey_file():
    assert "Survey plan: survey.toml</h1>" in sosie.read_survey(EXAMPLE).plan().to_html()


def test_a_table_in_memory_has_no_name_and_any_name_can_be_written():
    assert Stamp.of(reports(20)).table is None
    assert Stamp.of("caf\udce9.csv").table.encode() == rb"caf\udce9.csv"
