"""Audit a synthetic table that any tool made."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Ints
from sosie.attacks import evidence
from sosie.attacks.closeness import measure_closeness
from sosie.attacks.copies import copies_by_chance
from sosie.attacks.findings import Verdict
from sosie.attacks.rare_labels import count_rare_labels
from sosie.attacks.verdict import Concern, judge
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.errors import InputError
from sosie.fidelity.kept import compare_model
from sosie.fidelity.utility import measure_utility
from sosie.options import Context, Progress
from sosie.release.inputs import Aligned
from sosie.release.results import Audit
from sosie.release.settings import require_rows
from sosie.stats.formulas import Formula
from sosie.stats.parallel import single_threaded_algebra
from sosie.table.columns.schema import Table

OVERLAP_LEVEL = 1e-5


@dataclass(frozen=True, eq=False)
class Dossier:
    """Tables with the same columns. `sources` holds the real row behind each synthetic one."""

    real: Table
    synthetic: Table
    holdout: Table | None = None
    sources: Ints | None = None
    keep: tuple[Formula, ...] = ()
    concerns: tuple[Concern, ...] = ()


def audit_tables(
    dossier: Dossier, context: Context, rng: np.random.Generator, progress: Progress
) -> Audit:
    real, synthetic, holdout = dossier.real, dossier.synthetic, dossier.holdout
    _check(dossier)
    progress("Attacking", 0, 2)
    with single_threaded_algebra():
        found = [evidence.with_holdout(real, holdout, synthetic, rng)] if holdout else []
        # A small holdout sees few chance matches, so it alone could miss plain copies.
        if holdout is None or 4 * holdout.rows < real.rows:
            found.append(
                evidence.without_controls(evidence.population_of(real, rng), synthetic, rng)
            )
        rare = count_rare_labels(real, synthetic, FEW_PEOPLE)
        progress("Measuring utility", 1, 2)
        return Audit(
            "holdout" if holdout else "none",
            judge(found, context, rare, dossier.concerns),
            measure_closeness(real, synthetic, dossier.sources, rng),
            measure_utility(real, synthetic, holdout, rng),
            tuple(compare_model(formula, real, synthetic) for formula in dossier.keep),
        )


def unaudited_columns(release: Aligned) -> tuple[Concern, ...]:
    """A release cannot pass on columns that no attack looked at."""
    concerns = []
    for name, share in release.identifiers.items():
        if share > 0:
            verdict = Verdict.FAIL if share >= 0.5 else Verdict.UNCLEAR
            concerns.append((verdict, f"Column {name!r} holds real identifiers. Remove it."))
    if release.unknown:
        # Their names are not shown: in a file without a header they would be somebody's values.
        count = len(release.unknown)
        text = f"Columns that the original lacks or drops were not audited ({count})."
        concerns.append((Verdict.UNCLEAR, text))
    return tuple(concerns)


def _check(dossier: Dossier) -> None:
    require_rows(dossier.real, "original")
    if dossier.holdout:
        require_rows(dossier.holdout, "holdout")
        if copies_by_chance(dossier.real, dossier.holdout) < OVERLAP_LEVEL:
            raise InputError(
                "The holdout shares people with the original, which would hide a leak. "
                "Give people who were not used to make the release."
            )
    sources = dossier.sources
    if sources is not None and (
        sources.shape != (dossier.synthetic.rows,)
        or sources.dtype.kind not in "iu"
        or not 0 <= sources.min() <= sources.max() < dossier.real.rows
    ):
        raise InputError("The pairs do not fit these tables. Give one real row per synthetic row.")
