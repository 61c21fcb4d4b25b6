"""`sosie.tune` and its result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sosie.api.figures import privacy_figures
from sosie.options import Context, Method, Progress, choose, silent
from sosie.release.results import Tuning, TuningStep
from sosie.release.settings import Settings, as_texts
from sosie.release.tuning import tune_k
from sosie.report.result import Result
from sosie.table import ReadOptions, load
from sosie.table.columns.choices import SchemaInput, read_choices
from sosie.terminal import aligned


@dataclass(frozen=True, repr=False)
class TuningResult(Result):
    findings: Tuning
    notes: tuple[str, ...]

    @property
    def recommended(self) -> dict[Context, int | None]:
        """For each context, the k to use, or None if none passed."""
        return self.findings.recommended

    def to_dict(self) -> dict[str, Any]:
        steps = [
            {
                "k": step.k,
                "verdicts": step.verdicts,
                "privacy": privacy_figures(step.privacy),
                "utility": {name: x and round(x, 3) for name, x in vars(step.shapes).items()},
            }
            for step in self.findings.steps
        ]
        method, context = self.findings.method, self.findings.context
        return {
            "method": method,
            "context": context,
            "recommended": self.recommended,
            "steps": steps,
        }

    def to_html(self) -> str:
        from sosie.report.tuning import tuning_page

        return tuning_page(self.findings)

    def summary(self) -> str:
        header = ["k", "membership", "other attacks", "columns kept", "pairs kept", *Context]
        rows = [header, *map(_row, self.findings.steps)]
        advice = ", ".join(f"{c} {k or 'none passed'}" for c, k in self.recommended.items())
        return "\n".join([*aligned(rows, left=0), f"Recommended k: {advice}."])


def tune(
    table: object,
    *,
    context: str = Context.OPEN,
    method: str = Method.AVATAR,
    keep: str | Sequence[str] = (),
    seed: int | None = None,
    schema: SchemaInput = None,
    read: ReadOptions | None = None,
    progress: Progress = silent,
) -> TuningResult:
    """Rehearse the audit at several values of k, and recommend one for each context."""
    how, audience = choose(Method, method), choose(Context, context)
    settings = Settings(how, context=audience, keep=as_texts(keep), seed=seed)
    source = load(table, read or ReadOptions(), read_choices(schema))
    return TuningResult(tune_k(source, settings, progress), source.notes)


def _row(step: TuningStep) -> list[str]:
    membership, *others = (f.estimate.value for f in step.privacy.attacks.values() if f)
    pairs = step.shapes.pairs
    return [
        str(step.k),
        f"{membership:.3f}",
        f"{max(others):.3f}",
        f"{1 - step.shapes.columns:.1%}",
        "-" if pairs is None else f"{1 - pairs:.1%}",
        *step.verdicts.values(),
    ]
