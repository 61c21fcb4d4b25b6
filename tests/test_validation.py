import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sosie import InputError
from sosie.site.analysis import parse_request, read_thresholds
from sosie.survey.definition import build_survey
from sosie.table.columns.choices import read_choices

QUESTION = {"name": "q", "text": "?", "kind": "number", "low": 0, "high": 4, "step": 1}
REQUEST = {"table": "t", "analysis": "summary", "of": "x", "by": ["a"], "cuts": {"a": [1]}}
READERS = [
    (lambda keys: read_choices({"columns": {"a": keys}}), {"kind": "label", "weight": 2}),
    (read_choices, {"version": 1, "rules": ("a <= b",), "columns": {}}),
    (lambda keys: build_survey({"title": "t", "question": [keys]}), QUESTION),
    (parse_request, REQUEST),
    (
        lambda keys: parse_request(REQUEST | {"where": [keys]}),
        {"column": "a", "op": "<", "value": 1},
    ),
    (read_thresholds, {"min_people": 20, "min_rest": 1}),
]
TEXTS = st.text(max_size=3) | st.just("\ud800")
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.dates() | TEXTS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXTS, inner, max_size=2),
    max_leaves=3,
)


@pytest.mark.parametrize(("read", "sound"), READERS)
@given(data=st.data())
def test_any_value_is_taken_or_refused_in_one_line(read, sound, data):
    read(sound)
    key = data.draw(st.sampled_from(list(sound)) | TEXTS)
    refusal = ""
    try:
        read(sound | {key: data.draw(ANYTHING)})
    except InputError as error:
        refusal = str(error)
    assert refusal.isprintable()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"min_peple": 20}, "'min_peple' is unknown.*Did you mean 'min_people'"),
        ({"min_people": 9}, "'min_people' must be a whole number, 10 or more. It is 9"),
        ({"min_rest": True}, "'min_rest' must be a share"),
        ({"min_rest": float("nan")}, "'min_rest' must be a share"),
        ({"version": 2, "new": 1}, "version 2.*Upgrade"),
    ],
)
def test_a_refusal_names_the_key_and_the_way_out(keys, message):
    with pytest.raises(InputError, match=message):
        read_thresholds(keys)


def test_a_word_is_refused_with_those_that_are_allowed():
    with pytest.raises(InputError, match='must be one of "keep", "drop", "invent"'):
        read_choices({"columns": {"a": {"role": "hide"}}})


def test_a_misspelt_key_is_matched_with_all_those_of_its_table():
    with pytest.raises(InputError, match="Did you mean 'where'"):
        parse_request(REQUEST | {"wher": []})


def test_a_run_without_a_schema_does_not_load_the_validator():
    code = "import sys, sosie.cli.root; sosie.synthesize; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
