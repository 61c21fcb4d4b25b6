"""`sosie.risk` and its result."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from sosie import __version__
from sosie.api import known as asked
from sosie.api.risk_figures import exposure_figures, risk_figures, risk_lines
from sosie.errors import InputError
from sosie.options import Model, Progress, choose, read_population, silent, whole_number
from sosie.report.result import Result
from sosie.stats.intervals import Estimate
from sosie.table import ReadOptions, Source
from sosie.table.columns.choices import SchemaInput, read_choices
from sosie.table.source import load_every_row
from sosie.uniqueness.assessment import Assessment, Exposure, assess, measure_exposure
from sosie.uniqueness.person import describe

SMALL_SAMPLE = 1_000
_ASSUMED = (
    "The estimate assumes a simple random sample of the population, one row per person, "
    "without weights."
)
_SMALL = f"With under {SMALL_SAMPLE:,} rows the estimate is rough, and so is each row's score."
_SPELLING = (
    "Spell the person's values as the table does: any other spelling counts as a rare value."
)


@dataclass(frozen=True, repr=False, eq=False)
class RiskResult(Result):
    findings: Assessment
    notes: tuple[str, ...]

    @property
    def known(self) -> tuple[str, ...]:
        return self.findings.exposure.known

    @property
    def population_uniqueness(self) -> Estimate:
        return self.findings.exposure.uniqueness

    @property
    def scores(self) -> pl.DataFrame:
        """Two chances for each row, in the input's order. They expose people: never share."""
        found = self.findings.scores
        return pl.DataFrame({"uniqueness": found.uniqueness, "correctness": found.correctness})

    def to_dict(self) -> dict[str, Any]:
        return risk_figures(self.findings) | {"notes": list(self.notes), "version": __version__}

    def to_html(self) -> str:
        from sosie.report.risk import risk_page

        return risk_page(self.findings, self.notes)

    def summary(self) -> str:
        return "\n".join(risk_lines(self.findings))


def risk(
    sample: object,
    *,
    population: int | float | str,
    known: asked.Names | None = None,
    model: str = Model.CHAIN,
    person: asked.Person | None = None,
    seed: int | None = None,
    schema: SchemaInput = None,
    read: ReadOptions | None = None,
    progress: Progress = silent,
) -> RiskResult:
    """Estimate how many of `population` people the `known` columns single out, from a sample.

    `person` maps each known column to one person's value. Without `known`, the columns are the
    person's, or else those that an outsider seems able to know.
    """
    how, size = choose(Model, model), read_population(population)
    whole_number("seed", seed, 0)
    source = load_every_row(sample, read or ReadOptions(), read_choices(schema))
    _refuse_repeats(source)
    table, notes = asked.every_column(source), _reading_notes(source)
    given = None if person is None else asked.read_person(person, table.names)
    if known is None and given:
        known = list(given)
    elif known is None:
        known = asked.suggest(table, source)
        notes.append(f"Took {asked.listed(known)} as known to an outsider. Choose with --known.")
    people = asked.known_columns(table, known)
    asked.check_sizes(people, size)
    if given:
        asked.check_person(given, people.names)
    described = describe(people, given) if given else None
    found = assess(how, people, size, described, np.random.default_rng(seed), progress)
    notes += _identifier_notes(source, people.names) + assumptions(found.exposure)
    if given:
        notes.append(_SPELLING)
    return RiskResult(found, tuple(notes))


def real_rows_exposure(
    source: Source, known: asked.Names, population: int, seed: int | None
) -> Exposure:
    """What releasing the real rows without names would risk."""
    people = asked.known_columns(asked.every_column(source), known)
    asked.check_sizes(people, population)
    return measure_exposure(Model.CHAIN, people, population, np.random.default_rng(seed))


def real_rows_figures(exposure: Exposure | None) -> dict[str, Any]:
    return {"real_rows_risk": exposure_figures(exposure)} if exposure else {}


def assumptions(exposure: Exposure) -> list[str]:
    if exposure.is_exact:
        return ["The table is the whole population, so its figures are counted, not estimated."]
    return [_ASSUMED, _SMALL] if exposure.rows < SMALL_SAMPLE else [_ASSUMED]


def _refuse_repeats(source: Source) -> None:
    if source.repeated:
        raise InputError(
            f"People repeat, by {asked.listed(source.repeated)}, and would pass for their own "
            "look-alikes. Give one row per person; if the column does not identify people, set "
            "person = false for it in a --schema file."
        )


def _reading_notes(source: Source) -> list[str]:
    # What becomes of a column in a synthetic table has no bearing here.
    verbs = ("Left out", "Replaced", "Kept")
    roles = tuple(f"{verb} {name!r}" for name in source.roles for verb in verbs)
    return [note for note in source.notes if not note.startswith(roles)]


def _identifier_notes(source: Source, known: tuple[str, ...]) -> list[str]:
    notes = []
    if used := [name for name in source.identifiers if name in known]:
        notes.append(f"Used as known, though taken for identifiers: {asked.listed(used)}.")
    if others := [name for name in source.identifiers if name not in known]:
        notes.append(f"The figures hold only once identifiers are removed: {asked.listed(others)}.")
    return notes
