"""Made-up answers to the example survey."""

from pathlib import Path

import numpy as np
import polars as pl

import sosie

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "survey.toml"


def survey_of(**questions):
    """A survey from each question's keys, by name."""
    listed = [{"name": name, "text": "Well?"} | keys for name, keys in questions.items()]
    return sosie.read_survey({"title": "Test", "question": listed})


def true_answers(people):
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "cheated": rng.random(people) < 0.3,
            "drugs": rng.random(people) < 0.2,
            "worry": rng.choice(["Money", "Exams", "Health"], people),
            "drinks": rng.poisson(3, people).clip(0, 14),
            "sleep": rng.normal(14, 2, people).round().clip(6, 24) / 2,
            "year": rng.integers(1, 4, people),
        }
    )


def reports(people):
    """With the plain column `year`."""
    truths = true_answers(people)
    return sosie.read_survey(EXAMPLE).randomise(truths, seed=1).table.with_columns(truths["year"])
