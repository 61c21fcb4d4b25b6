import hashlib
import sqlite3
import time
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from sosie import export_survey
from sosie.collector import store as writer
from sosie.collector.reports import SentReports
from sosie.collector.store import open_store, read_shuffled
from sosie.errors import InputError
from sosie.survey.definition import build_survey

PEOPLE = [
    SentReports(hashlib.sha256(bytes([i])).digest()[:16], f'{{"income":{i}}}') for i in range(30)
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "answers.sqlite"


def edited(survey_file, old, new):
    text = survey_file.read_text()
    assert old in text
    return build_survey(tomllib.loads(text.replace(old, new)))


def test_a_version_1_file_is_read(survey_file, path):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(Path(__file__).with_name("answers_v1.sql").read_text())
    assert set(export_survey(survey_file, store=path).rows()) == {
        ("yes", "no", "yes", 2, "Nurse|Other", -1, 250_000),
        (None, "yes", None, None, None, None, None),
    }


@pytest.mark.parametrize(
    ("pragma", "message"), [("user_version=2", "Upgrade"), ("application_id=1", "another kind")]
)
def test_other_files_are_refused_untouched(survey, path, pragma, message):
    with open_store(path, survey) as store:
        store.database.execute(f"PRAGMA {pragma}")
    before = path.read_bytes()
    with pytest.raises(InputError, match=message), open_store(path, survey):
        pass
    assert path.read_bytes() == before


def test_the_file_forgets_the_order_of_arrival(survey, path):
    def pages(people, forget):
        with open_store(path, survey) as store:
            store.database.execute("DELETE FROM answers")
            for person in people:
                store.add([person])
            if forget:
                store.forget_order()
        # The header counts the writes.
        return path.read_bytes()[100:]

    assert pages(PEOPLE, forget=False) != pages(PEOPLE[::-1], forget=False)
    assert pages(PEOPLE, forget=True) == pages(PEOPLE[::-1], forget=True)


def test_the_writer_forgets_the_order_in_a_lull(survey, path, monkeypatch):
    def in_key_order():
        content = path.read_bytes()
        places = [content.find(key) for key in sorted(person.key for person in PEOPLE)]
        return places in (sorted(places), sorted(places, reverse=True))

    monkeypatch.setattr(writer, "LULL_SECONDS", 0.01)
    with open_store(path, survey) as store, closing(writer.Writer(store)) as writing:
        for person in PEOPLE:
            writing.submit(person).result(10)
        deadline = time.monotonic() + 10
        while not in_key_order():
            assert time.monotonic() < deadline
            time.sleep(0.02)


def test_a_failed_write_is_not_acknowledged(survey, path):
    with open_store(path, survey) as store, closing(writer.Writer(store)) as writing:
        store.database.execute("PRAGMA query_only=ON")
        assert isinstance(writing.submit(PEOPLE[0]).exception(10), sqlite3.Error)
        store.database.execute("PRAGMA query_only=OFF")
        writing.submit(PEOPLE[1]).result(10)
    assert read_shuffled(path, survey).people == 1


def test_exports_are_shuffled_and_files_private(survey, survey_file, path):
    with open_store(path, survey) as store:
        store.add(PEOPLE)
    output = path.with_name("reports.csv")
    first, second = (
        export_survey(survey_file, output, store=path)["income"].to_list() for _ in "12"
    )
    assert first != second
    assert sorted(first) == sorted(second)
    assert {file.stat().st_mode & 0o777 for file in (path, output)} == {0o600}


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("epsilon = 0.5", "epsilon = 0.51", "job"),
        ('"Nurse", "Teacher"', '"Teacher", "Nurse"', "job"),
        ("low = 0\nhigh = 9", "low = 1\nhigh = 10", "visits"),
        ('"stole"', '"robbed"', "stole"),
    ],
)
def test_a_design_is_fixed_by_the_first_answer(survey, survey_file, path, old, new, name):
    changed = edited(survey_file, old, new)
    with open_store(path, changed) as stale, open_store(path, survey) as store:
        with pytest.raises(InputError, match="Another server"):
            stale.add(PEOPLE)
        store.add(PEOPLE)
    with pytest.raises(InputError, match=name), open_store(path, changed):
        pass
    with pytest.raises(InputError, match=name):
        read_shuffled(path, changed)


@pytest.mark.parametrize(("old", "new"), [("an exam", "a test"), ("Farmer", "Farm worker")])
def test_wording_may_change(survey, survey_file, path, old, new):
    with open_store(path, survey) as before:
        before.add(PEOPLE)
    with open_store(path, edited(survey_file, old, new)) as after:
        assert after.collection == before.collection
