"""The result of `sosie risk`: how many people can be re-identified, as JSON, text and HTML."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from sosie import __version__
from sosie.notes import Note
from sosie.report.pages import render
from sosie.report.result import Result, plain
from sosie.report.risk_answer import Answer, answer_of
from sosie.report.risk_charts import crowd_bars, present_bar, scenario_bars
from sosie.report.stamp import Stamp
from sosie.report.wording import count, match_chance, percent, share_of, smallest_group
from sosie.stats.intervals import Estimate
from sosie.terminal import aligned
from sosie.uniqueness.assessment import Assessment, Exposure
from sosie.uniqueness.scenarios import Scenario
from sosie.uniqueness.self_check import TAG


@dataclass(frozen=True, repr=False, eq=False)
class Risk(Result):
    """How many people can be re-identified."""

    findings: Assessment
    notes: tuple[Note, ...]
    stamp: Stamp

    @property
    def answer(self) -> Answer:
        """What the figure means for a release, and what to do next."""
        return answer_of(self.findings)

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
        found, further = self.findings, self.answer.further_column
        return {
            "answer": plain(self.answer) | {"further_column": further and _scenario(further)},
            **exposure_figures(found.exposure),
            "rows_unique": count(found.unique_rows),
            "by_population": [{"population": n} | plain(e) for n, e in found.by_population.items()],
            **{kind: [*map(_scenario, own)] for kind, own in vars(found.scenarios).items()},
            "self_check": plain(found.check),
            "person": plain(found.person),
            "notes": list(self.notes),
            "version": __version__,
        }

    def to_html(self, block: str | None = None) -> str:
        return render(
            "risk.html",
            block,
            stamp=self.stamp,
            answer=self.answer,
            found=self.findings,
            exposure=self.findings.exposure,
            notes=self.notes,
            present=present_bar(self.findings),
            changes=scenario_bars(self.findings),
            crowds=crowd_bars(self.findings),
        )

    def summary(self) -> str:
        return "\n".join([str(self.answer), "", *_figure_lines(self.findings)])


def exposure_figures(exposure: Exposure) -> dict[str, Any]:
    return {
        "model": exposure.model,
        "known": list(exposure.known),
        "population": exposure.population,
        "exact": exposure.is_exact,
        "population_uniqueness": plain(exposure.uniqueness),
        "mean_correctness": round(exposure.correctness, 3),
        "rows_tagged": count(exposure.tagged),
        "rows_alone": count(exposure.alone),
        "k_anonymity": exposure.k_anonymity,
    }


def headline(exposure: Exposure) -> str:
    share, size, rows = exposure.uniqueness, exposure.population, exposure.rows
    doubt = f"95% interval {share_of(share.low, rows)} to {share_of(share.high, rows)}"
    return (
        f"Unique among {size:,} people, by {', '.join(exposure.known)}: "
        f"{share_of(share.value, rows)} ({'counted' if exposure.is_exact else doubt})."
    )


def _figure_lines(found: Assessment) -> Iterator[str]:
    exposure = found.exposure
    steps = (f"{x.column} {share_of(x.uniqueness, exposure.rows)}" for x in found.scenarios.added)
    yield headline(exposure)
    yield (
        f"In the table itself: k-anonymity {smallest_group(exposure.k_anonymity)}; "
        f"rows without a twin: {count(exposure.alone)}."
    )
    yield f"Adding columns one by one: {', '.join(steps)}."
    yield "Unique, after one change:"
    yield from aligned([("", b.name, b.text) for own in scenario_bars(found).values() for b in own])
    if check := found.check:
        wrong, missed = (
            "too few to tell" if rate is None else percent(rate)
            for rate in (check.false_positives, check.false_negatives)
        )
        yield f"Self-check, tagging scores above {TAG}: wrongly tagged {wrong}; missed {missed}."
    if person := found.person:
        yield (
            f"The described person: chance of being unique {percent(person.uniqueness)}; "
            f"chance that a match is right {match_chance(person.correctness, person.uniqueness)}."
        )


def _scenario(scenario: Scenario) -> dict[str, Any]:
    return {name: value for name, value in plain(scenario).items() if value != ""}
