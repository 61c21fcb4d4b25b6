"""A risk assessment as JSON, text and HTML."""

from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from sosie import __version__
from sosie.notes import Note
from sosie.report.result import Result
from sosie.report.risk_answer import Answer, answer_of
from sosie.report.risk_charts import change_bars, crowd_bars, present_bar
from sosie.report.stamp import Stamp
from sosie.report.wording import count, match_chance, percent, share_of, smallest_group
from sosie.stats.intervals import Estimate
from sosie.terminal import aligned
from sosie.uniqueness.assessment import Assessment, Exposure
from sosie.uniqueness.scenarios import Scenario
from sosie.uniqueness.self_check import TAG, SelfCheck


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
        return {
            "answer": _answer_figures(self.answer),
            **risk_figures(self.findings),
            "notes": list(self.notes),
            "version": __version__,
        }

    def to_html(self, block: str | None = None) -> str:
        from sosie.report.pages import render

        return render(
            "risk.html",
            block,
            stamp=self.stamp,
            answer=self.answer,
            found=self.findings,
            exposure=self.findings.exposure,
            notes=self.notes,
            present=present_bar(self.findings),
            changes=change_bars(self.findings),
            crowds=crowd_bars(self.findings),
        )

    def summary(self) -> str:
        return "\n".join([str(self.answer), "", *risk_lines(self.findings)])


def exposure_figures(exposure: Exposure) -> dict[str, Any]:
    return {
        "model": exposure.model,
        "known": list(exposure.known),
        "population": exposure.population,
        "exact": exposure.is_exact,
        "population_uniqueness": asdict(exposure.uniqueness),
        "mean_correctness": round(exposure.correctness, 3),
        "rows_tagged": count(exposure.tagged),
        "rows_alone": count(exposure.alone),
        "k_anonymity": exposure.k_anonymity,
    }


def risk_figures(found: Assessment) -> dict[str, Any]:
    return exposure_figures(found.exposure) | {
        "rows_unique": count(found.unique_rows),
        "by_population": [{"population": n} | asdict(e) for n, e in found.by_population.items()],
        **{name: [*map(_scenario, scenarios)] for name, scenarios in vars(found.scenarios).items()},
        "self_check": found.check and asdict(found.check),
        "person": found.person and asdict(found.person),
    }


def headline(exposure: Exposure) -> str:
    share, size, rows = exposure.uniqueness, exposure.population, exposure.rows
    doubt = f"95% interval {share_of(share.low, rows)} to {share_of(share.high, rows)}"
    return (
        f"Unique among {size:,} people, by {', '.join(exposure.known)}: "
        f"{share_of(share.value, rows)} ({'counted' if exposure.is_exact else doubt})."
    )


def risk_lines(found: Assessment) -> list[str]:
    exposure, scenarios, size = found.exposure, found.scenarios, found.exposure.population
    changes = [(f"with {x.column} too", x.uniqueness) for x in scenarios.further]
    changes += [(f"without {x.column}", x.uniqueness) for x in scenarios.without]
    changes += [(f"{x.column} {x.how}", x.uniqueness) for x in scenarios.coarsened]
    changes += [(f"among {n:,}", e.value) for n, e in found.by_population.items() if n != size]
    steps = ", ".join(
        f"{x.column} {share_of(x.uniqueness, exposure.rows)}" for x in scenarios.added
    )
    lines = [
        headline(exposure),
        f"In the table itself: k-anonymity {smallest_group(exposure.k_anonymity)}; "
        f"rows without a twin: {count(exposure.alone)}.",
        f"Adding columns one by one: {steps}.",
        "Unique, after one change:",
        *aligned([("", name, share_of(share, exposure.rows)) for name, share in changes]),
    ]
    if found.check:
        lines.append(_check_line(found.check))
    if person := found.person:
        lines.append(
            f"The described person: chance of being unique {percent(person.uniqueness)}; "
            f"chance that a match is right {match_chance(person.correctness, person.uniqueness)}."
        )
    return lines


def _check_line(check: SelfCheck) -> str:
    wrong, missed = (
        "too few to tell" if rate is None else percent(rate)
        for rate in (check.false_positives, check.false_negatives)
    )
    return f"Self-check, tagging scores above {TAG}: wrongly tagged {wrong}; missed {missed}."


def _answer_figures(answer: Answer) -> dict[str, Any]:
    return {
        "finding": answer.finding.value,
        "headline": answer.headline,
        "recipients": answer.recipients,
        "meaning": list(answer.meaning),
        "next_steps": list(answer.next_steps),
        "identifiers": list(answer.identifiers),
        "further_column": answer.further_column and _scenario(answer.further_column),
    }


def _scenario(scenario: Scenario) -> dict[str, Any]:
    return {name: value for name, value in asdict(scenario).items() if value != ""}
