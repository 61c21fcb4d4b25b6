import pytest

from sosie import InputError
from sosie.survey.definition import build_survey

NUMBER = {"kind": "number", "low": 0, "high": 10, "step": 1}


def survey(*questions, **top):
    return build_survey(
        {"title": "t", "question": [{"name": "q", "text": "?"} | q for q in questions]} | top
    )


def test_a_question_without_a_design_gets_a_bounded_one():
    kinds = [{"kind": "Yes_No"}, {"kind": "choice", "choices": ["a", "b"]}, NUMBER]
    assert [survey(kind).epsilon for kind in kinds] == pytest.approx([1.5] * 3)


def test_a_decimal_grid_is_exact():
    question = survey(NUMBER | {"low": -0.1, "high": 0.2, "step": 0.1}).questions[0]
    assert question.answers == ("-0.1", "0.0", "0.1", "0.2")


@pytest.mark.parametrize(
    ("question", "key"),
    [
        ({}, "kind"),
        ({"kind": "essay"}, "kind"),
        ({"kind": "yes_no", "epsilom": 1}, "epsilom"),
        ({"kind": "yes_no", "epsilon": 0}, "epsilon"),
        ({"kind": "yes_no", "epsilon": float("nan")}, "epsilon"),
        ({"kind": "yes_no", "design": "coin", "epsilon": 1}, "epsilon"),
        ({"kind": "yes_no", "design": "mirrored", "truth": "1/2"}, "truth"),
        ({"kind": "yes_no", "design": "mirrored", "truth": 1}, "truth"),
        ({"kind": "yes_no", "design": "mirrored", "truth": "1/0"}, "truth"),
        ({"kind": "yes_no", "design": "forced", "truth": 0.5, "yes": 0.2, "no": 0.2}, "truth"),
        ({"kind": "yes_no", "arms": [{"design": "coin"}]}, "arms"),
        ({"kind": "yes_no", "arms": [{"design": "coin"}, {"design": "dice"}]}, "design"),
        ({"kind": "choice", "choices": ["a", "A"]}, "choices"),
        ({"kind": "choice", "choices": ["a", "b|c"]}, "choices"),
        ({"kind": "count", "low": 0.5, "high": 3}, "low"),
        (NUMBER | {"step": 3}, "high"),
        (NUMBER | {"high": 10**9}, "high"),
        (NUMBER | {"high": 1e300}, "high"),
        (NUMBER | {"design": "uniform", "width": 0.5}, "width"),
        (NUMBER | {"design": "coin"}, "design"),
    ],
)
def test_a_wrong_question_is_named_with_its_key(question, key):
    with pytest.raises(InputError, match=rf"^Question 'q'.*key '{key}'"):
        survey(question)


def test_a_newer_file_and_a_repeated_name_are_refused():
    with pytest.raises(InputError, match="Upgrade"):
        survey(NUMBER, version=2)
    with pytest.raises(InputError, match="twice"):
        survey(NUMBER, NUMBER | {"name": "Q"})
