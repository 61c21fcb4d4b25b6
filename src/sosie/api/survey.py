"""All that a researcher does with a survey: plan it, serve it, export and analyse its reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sosie.collector.store import read_shuffled
from sosie.documents import read_toml
from sosie.errors import InputError, require_extra
from sosie.options import File, Progress, silent, whole_number
from sosie.outputs import Output, check_outputs, write_outputs
from sosie.report.stamp import Stamp, file_name
from sosie.report.survey import ComplianceResult, EstimatesResult, PlanResult, RegressionResult
from sosie.survey.definition import build_survey
from sosie.survey.from_tables import (
    Randomised,
    compliance_of_table,
    estimate_table,
    model_of_table,
    randomise_table,
    read_table,
)
from sosie.survey.lying import DEFAULT_LIARS, read_assumptions
from sosie.survey.planning import plan_survey
from sosie.survey.questions import Survey
from sosie.survey.regression import fit_bayes, fit_model
from sosie.survey.tables import reports_table
from sosie.table import ReadOptions, encode, to_frame

DEFAULT_PEOPLE, DEFAULT_PRECISION = 1_000, 0.05
"""The size of a usual poll, and a margin of five points."""
MIN_PRECISION = 1e-4
"""So narrow a margin already takes a hundred million people, without any noise."""


@dataclass(frozen=True, repr=False)
class Questionnaire:
    """A checked survey. Its methods take a path, or a pandas, polars or Arrow table."""

    survey: Survey
    _file: str | None = None

    def __repr__(self) -> str:
        names = ", ".join(question.name for question in self.survey.questions)
        return f"<Survey {self.survey.title!r}: {names}>"

    def plan(self, *, people: int | None = None, precision: float | None = None) -> PlanResult:
        """The protection, the margins with `people`, and the people needed for `precision`."""
        whole_number("people", people, 1)
        wanted = DEFAULT_PRECISION if precision is None else precision
        _check_share("precision", wanted, MIN_PRECISION)
        found = plan_survey(self.survey, int(people or DEFAULT_PEOPLE), float(wanted))
        return PlanResult(self.survey, found, Stamp(self._file))

    def randomise(
        self, table: object, *, seed: int | None = None, read: ReadOptions | None = None
    ) -> Randomised:
        """Turn true answers into reports. No other column is copied; `seed` is for simulations."""
        whole_number("seed", seed, 0)
        return randomise_table(self.survey, read_table(self.survey, table, read), seed)

    def estimate(
        self,
        table: object,
        *,
        by: str | None = None,
        liars: float | None = None,
        assume: str | Sequence[str] = (),
        seed: int | None = None,
        read: ReadOptions | None = None,
    ) -> EstimatesResult:
        """Shares, means, distributions and correlations of the true answers, from reports.

        `liars` is the largest share of people who may always say no, for the sensitivity range.
        `assume` corrects for a stated lie, such as `"age=-2"` or `"income=-10%"`.
        """
        whole_number("seed", seed, 0)
        survey, liars = self.survey, DEFAULT_LIARS if liars is None else liars
        _check_share("liars", liars, 0)
        assumed = read_assumptions(survey, [assume] if isinstance(assume, str) else assume)
        rng = np.random.default_rng(seed)
        overall, by, groups, notes = estimate_table(survey, table, read, by, assumed, liars, rng)
        return EstimatesResult(survey, overall, float(liars), by, groups, notes, Stamp.of(table))

    def regress(
        self,
        table: object,
        formula: str,
        *,
        bayes: bool = False,
        seed: int | None = None,
        read: ReadOptions | None = None,
        progress: Progress = silent,
    ) -> RegressionResult:
        """Logistic regression of a yes/no question's true answer on plain columns.

        By maximum likelihood or, with `bayes`, as posterior means under weak priors.
        """
        whole_number("seed", seed, 0)
        model, notes = model_of_table(self.survey, read_table(self.survey, table, read), formula)
        rng = np.random.default_rng(seed)
        found = fit_bayes(model, rng, progress) if bayes else fit_model(model)
        asked = self.survey.question(model.formula.outcome.column)
        return RegressionResult(asked, model.formula, found, notes, Stamp.of(table))

    def compliance(
        self,
        table: object,
        question: str,
        *,
        seed: int | None = None,
        read: ReadOptions | None = None,
    ) -> ComplianceResult:
        """For a question with two arms: who follows the instructions, and the corrected share."""
        whole_number("seed", seed, 0)
        asked, rng = self.survey.question(question), np.random.default_rng(seed)
        found, notes = compliance_of_table(self.survey, asked, table, read, rng)
        return ComplianceResult(asked, found, notes, Stamp.of(table))


def read_survey(source: File | Mapping[str, Any]) -> Questionnaire:
    """Read and check a survey file, or a dict with the same keys."""
    if isinstance(source, str | PathLike):
        return Questionnaire(
            build_survey(read_toml(Path(source), "survey file")), file_name(source)
        )
    return Questionnaire(build_survey(source))


def _check_share(name: str, value: object, least: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) < 1:
        raise InputError(
            f"{name} is {value!r}. Give a share from {least} to below 1, such as 0.05."
        )


def serve_survey(
    survey: File,
    *,
    store: File | None = None,
    host: str = "127.0.0.1",
    port: int = 8000,
    certificate: File | None = None,
    key: File | None = None,
) -> None:
    """Print the page's address, then collect reports until interrupted.

    They go to `store`: by default the survey file's path, ending in `.answers.sqlite`.
    With a `certificate` and its `key`, both PEM files, the page is served over HTTPS.
    """
    require_extra("servers", "Collecting answers")
    from sosie.collector.app import serve

    chain, private = (Path(file) if file else None for file in (certificate, key))
    serve(*_read(survey, store), host, port, chain, private)


def export_survey(survey: File, output: File | None = None, *, store: File | None = None) -> Any:
    """The reports as a polars table, in a new random order and without ids.

    They are also written to `output`, if given, for its owner alone to read.
    """
    definition, path = _read(survey, store)
    target = None if output is None else Path(output)
    check_outputs([target], [Path(survey), path])
    table, form = reports_table(definition, read_shuffled(path, definition))
    if target:
        write_outputs([Output(target, encode(table, form, target), private=True)])
    return to_frame(table, form)


def _read(survey: File, store: File | None) -> tuple[Survey, Path]:
    definition = read_survey(survey).survey
    return definition, Path(store) if store else Path(survey).with_suffix(".answers.sqlite")
