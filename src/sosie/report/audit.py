"""An audit, and a release, as JSON, text and HTML."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from sosie import __version__
from sosie.arrays import Ints
from sosie.attacks.closeness import measure_closeness
from sosie.attacks.findings import LIMITS, Closeness, Privacy, Verdict
from sosie.disclosure.small_counts import is_few
from sosie.fidelity.faults import Grade
from sosie.fidelity.kept import KeptModel
from sosie.fidelity.usefulness import Usefulness
from sosie.fidelity.utility import Utility, measure_utility
from sosie.notes import Note
from sosie.report.codebook import Codebook
from sosie.report.next_step import NextStep
from sosie.report.pages import render
from sosie.report.result import Result, plain
from sosie.report.risk import exposure_figures
from sosie.report.stamp import Stamp
from sosie.report.usefulness import trial_figures, usefulness_figures, usefulness_summary
from sosie.report.wording import SEARCHES, against, count
from sosie.stats.intervals import Estimate
from sosie.stats.parallel import single_threaded_algebra
from sosie.table import Source, Table
from sosie.table.linked.profiles import Profiles
from sosie.uniqueness.assessment import Exposure

Control = Literal["holdout", "rehearsal", "none"]
"""Who the members were compared with. The JSON calls cross-validation `rehearsal`."""


@dataclass(frozen=True)
class Tried:
    """One table that a synthesis drew and attacked in so many `trials`."""

    k: int
    trials: int
    verdict: Verdict
    membership: Estimate | None
    usefulness: Grade
    taken: bool


@dataclass(frozen=True, repr=False, eq=False)
class Audit(Result):
    """What the attacks found, and how useful the table is.

    `settings` and `sha256` say what was audited; a withheld table has no SHA-256 and no
    `codebook`. `stamp` names the real file. `spent` counts the real figures that sosie copied.

    No verdict needs `closeness` or `utility`, so each is worked out when it is first asked for.
    Their generators only pick samples; fixed, the same audit always gives the same figures.
    """

    control: Control
    privacy: Privacy
    usefulness: Usefulness
    _source: Source
    _synthetic: Table
    _pairs: Ints | None
    settings: dict[str, Any] = field(default_factory=dict)
    sha256: str | None = None
    notes: tuple[Note, ...] = ()
    real_rows_risk: Exposure | None = None
    codebook: Codebook | None = None
    stamp: Stamp = field(default_factory=Stamp)
    next_steps: tuple[NextStep, ...] = ()
    spent: Mapping[str, float] = field(default_factory=dict)
    attempts: tuple[Tried, ...] = ()
    _holdout: Table | None = None
    _alike: tuple[Table, Table] | None = None
    """The real and the synthetic people who should be alike, if not all of them."""

    @cached_property
    def closeness(self) -> Closeness:
        real, rng = self._source.table.in_terms_of(self._synthetic), np.random.default_rng(0)
        with single_threaded_algebra():
            return measure_closeness(real, self._synthetic, self._pairs, rng)

    @cached_property
    def utility(self) -> Utility:
        with single_threaded_algebra():
            return measure_utility(*self._compared, self._holdout, np.random.default_rng(0))

    @property
    def _compared(self) -> tuple[Table, Table]:
        real, made = self._alike or (self._source.table, self._synthetic)
        return real.in_terms_of(made), made

    @property
    def kept(self) -> tuple[KeptModel, ...]:
        return self.usefulness.kept

    @property
    def verdict(self) -> Verdict:
        return self.privacy.verdict

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "reasons": list(self.privacy.reasons),
            "columns": list(self.privacy.columns),
            "next_steps": [step.to_dict() for step in self.next_steps],
            "context": self.privacy.context,
            "control": self.control,
            **verdict_figures(self.privacy),
            "attempts": plain(self.attempts),
            "closeness": plain(self.closeness),
            "utility": plain(self.utility),
            **usefulness_figures(self.usefulness),
            "standard_error_factor": self.codebook and self.codebook.widening,
            **release_figures(self.settings, self.spent, self._source, self.real_rows_risk),
            "notes": list(self.notes),
            "sha256": self.sha256,
            "version": __version__,
        }

    def summary(self) -> str:
        privacy = self.privacy
        copies = privacy.checks["copies"]
        is_chance = copies.found and privacy.verdict is not Verdict.FAIL
        copied = count(copies.found) + ", as by chance" * bool(is_chance)
        rows = {"Copies of unique real rows": copied}
        for name, finding in privacy.attacks.items():
            if finding:
                measure, shown = finding.shown
                label = f"{name.replace('_', ' ').capitalize()} {measure}"
                rows[label] = f"{shown}, limit {finding.limit:.2f}"
        found = [SEARCHES[n][0] for n, c in privacy.checks.items() if c.verdict is Verdict.FAIL]
        failed = f"failed, whatever the averages ({', '.join(found).lower()})"
        rows["Searches for the worst-off"] = failed if found else "none failed"
        lines = [
            *(f"  {label + ':':28}{text}" for label, text in rows.items()),
            f"Verdict for the {privacy.context} context: {privacy.verdict}{against(privacy)}.",
            *(f"  {reason}" for reason in privacy.reasons),
            *(
                f"{'Or' if i else 'Next'}: {s.advice}\n"
                + f"    {s.command}\n" * bool(s.words)
                + f"  Price: {s.price}."
                for i, s in enumerate(self.next_steps)
            ),
            usefulness_summary(self.usefulness),
        ]
        # A file does not say which method made it, so only sosie's own run can rule this out.
        if self.control != "rehearsal":
            lines.append(
                "If the table was made with --epsilon, its guarantee does not cover this audit, "
                "which read the real rows: keep it to yourself."
            )
        return "\n".join(lines)

    def to_html(self) -> str:
        from sosie.fidelity.chart_data import make_chart_data

        real, made = self._compared
        # Row counts are shown rounded, by the report itself.
        settings = {name: value for name, value in self.settings.items() if name != real.unit}
        if shares := settings.get("shares"):
            settings["shares"] = "; ".join(f"{text}: {share:g}" for text, share in shares.items())
        settings["context"] = self.privacy.context
        if self.privacy.assumption:
            settings["attacker knows"] = ", ".join(self.privacy.assumption.knows)
        provenance = {
            "unit": real.unit,
            "real_rows": self._source.table.rows,
            "synthetic_rows": made.rows * settings.get("syntheses", 1),
            "settings": settings,
            **release_figures({}, self.spent, self._source, None),
        }
        return render(
            "audit.html",
            audit=self,
            stamp=self.stamp,
            chart_data=make_chart_data(real, made, np.random.default_rng(0)),
            provenance=provenance,
            limits=LIMITS[self.privacy.context],
            histories=_histories(real, made),
            trial=trial_figures(self.usefulness, real, made),
            exposure=self.real_rows_risk,
        )


def _histories(real: Table, made: Table) -> dict[str, Any] | None:
    if not isinstance(real, Profiles):
        return None
    from sosie.fidelity.trajectories import trace_trajectories

    counts = [f"rows in {level.name}" for level in real.study.levels[1:]]
    return {"counts": counts, "trajectories": trace_trajectories(real, made)}


def privacy_figures(privacy: Privacy) -> dict[str, Any]:
    """Each attack, with its estimate's keys among its own, and each search."""
    attacks, searches = plain(privacy.attacks), plain(privacy.checks)
    return {name: found and found.pop("estimate") | found for name, found in attacks.items()} | {
        name: found | {"fewer_than_ten": is_few(found["found"])} for name, found in searches.items()
    }


def verdict_figures(privacy: Privacy) -> dict[str, Any]:
    """All but `privacy` are null where the attacker is taken to know every column."""
    figures: dict[str, Any] = {"privacy": privacy_figures(privacy)}
    if not (privacy.assumption and (without := privacy.knowing_all)):
        return figures | dict.fromkeys(("attacker_knows", "left_off", "knowing_all"))
    attacks = {name: f for name, f in privacy_figures(without).items() if name in without.attacks}
    return figures | {
        "attacker_knows": list(privacy.assumption.knows),
        "left_off": list(privacy.assumption.left_off),
        "knowing_all": {"verdict": without.verdict, "reasons": list(without.reasons), **attacks},
    }


def release_figures(
    settings: dict[str, Any], spent: Mapping[str, float], source: Source, risk: Exposure | None
) -> dict[str, Any]:
    left_out = {column.name: column.reason for column in source.schema.left_out}
    copied = {kind: round(figures) for kind, figures in spent.items() if round(figures)}
    figures = settings | {"left_out": left_out, "copied": copied}
    return figures | {"real_rows_risk": exposure_figures(risk)} if risk else figures
