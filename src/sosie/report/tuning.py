"""The result of `sosie tune`: privacy and usefulness at each k, as JSON, text and HTML."""

from dataclasses import dataclass, field
from typing import Any

from sosie.attacks.findings import Assumption, Privacy, Verdict
from sosie.fidelity.distances import Distances
from sosie.fidelity.usefulness import Usefulness
from sosie.notes import Note
from sosie.options import Context
from sosie.report.audit import verdict_figures
from sosie.report.result import Result, plain
from sosie.report.stamp import Stamp
from sosie.report.usefulness import usefulness_figures
from sosie.terminal import aligned


@dataclass(frozen=True)
class TuningStep:
    """`privacy` is judged for the context that was asked for, and `verdicts` for each."""

    k: int
    privacy: Privacy
    verdicts: dict[Context, Verdict]
    shapes: Distances
    usefulness: Usefulness


@dataclass(frozen=True, repr=False)
class Tuning(Result):
    """`recommended` gives, for each context, the k to use, or None if none passed."""

    template = "tuning.html"
    method: str
    context: Context
    steps: tuple[TuningStep, ...]
    recommended: dict[Context, int | None]
    notes: tuple[Note, ...] = ()
    stamp: Stamp = field(default_factory=Stamp)

    @property
    def assumption(self) -> Assumption | None:
        return self.steps[0].privacy.assumption if self.steps else None

    def to_dict(self) -> dict[str, Any]:
        steps = [
            {
                "k": step.k,
                "verdicts": step.verdicts,
                **verdict_figures(step.privacy),
                "utility": plain(step.shapes),
                **usefulness_figures(step.usefulness),
            }
            for step in self.steps
        ]
        return {
            "method": self.method,
            "context": self.context,
            "attacker_knows": list(self.assumption.knows) if self.assumption else None,
            "recommended": self.recommended,
            "steps": steps,
        }

    def summary(self) -> str:
        header = ["k", "membership", "other attacks", *Context, "usefulness", "faults"]
        header += [f"{self.context}, knowing all"] if self.assumption else []
        rows = [header, *map(_row, self.steps)]
        advice = ", ".join(f"{c} {k or 'none passed'}" for c, k in self.recommended.items())
        lines = [*aligned(rows, left=0), f"Recommended k: {advice}."]
        if self.assumption:
            lines.append(f"These verdicts assume {self.assumption}. {self.assumption.warning}")
        return "\n".join(lines).rstrip()


def _row(step: TuningStep) -> list[str]:
    membership, *others = (f.estimate.value for f in step.privacy.attacks.values() if f)
    without = step.privacy.knowing_all
    found = without.attacks["membership"] if without else None
    return [
        str(step.k),
        f"{membership:.3f}",
        f"{max(others):.3f}",
        *step.verdicts.values(),
        step.usefulness.verdict,
        str(len(step.usefulness.faults) + step.usefulness.omitted),
        *([f"{without.verdict} ({found.estimate.value:.3f})"] if without and found else []),
    ]
