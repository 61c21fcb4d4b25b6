"""Time the Bayesian regression of the Nigeria survey, and a large run on one and two workers."""

import sys
import time

import numpy as np
from timing import compare, reference_table

from sosie.documents import read_toml
from sosie.survey.definition import build_survey
from sosie.survey.regression import fit_bayes, prepare_model
from sosie.survey.tables import options_for, read_reports
from sosie.table import ReadOptions
from sosie.table.files.read import read_input

FORMULA = "contact ~ assets + married + age10 + age10_sq + education + female"
PAIRS = 800


def main() -> None:
    design, reports = (reference_table(f"surveys/nigeria.{end}") for end in ("toml", "csv"))
    command = [sys.executable, "-m", "sosie", "survey", "regress", design, reports]
    whole = compare({"": [*command, "--formula", FORMULA, "--bayes"]}, 3)[""]
    print(f"The whole command: {whole.seconds:.1f} s")
    survey = build_survey(read_toml(design, "survey file"))
    given = read_input(reports, options_for(survey, ReadOptions()))
    model, seconds = prepare_model(survey, read_reports(survey, given), FORMULA), []
    for workers in (1, 2):
        start = time.perf_counter()
        fit_bayes(model, np.random.default_rng(0), pairs=PAIRS, workers=workers)
        seconds.append(time.perf_counter() - start)
    one, two = seconds
    print(f"{PAIRS} pairs: {one:.1f} s on one worker, {two:.1f} s on two ({one / two:.2f} times)")


if __name__ == "__main__":
    main()
