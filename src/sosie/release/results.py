"""What an audit and a tuning run hand to the report and to the user. None of it is personal."""

from dataclasses import dataclass
from typing import Literal

from sosie.attacks.findings import Closeness, Privacy, Verdict
from sosie.fidelity.kept import KeptModel
from sosie.fidelity.shapes import Shapes
from sosie.fidelity.utility import Utility
from sosie.options import Context, Method

Control = Literal["holdout", "rehearsal", "none"]


@dataclass(frozen=True)
class Audit:
    control: Control
    privacy: Privacy
    closeness: Closeness
    utility: Utility
    kept: tuple[KeptModel, ...] = ()


@dataclass(frozen=True)
class Provenance:
    """What was audited. `settings` are labelled for display, and never hold the seed.

    `sha256` is that of the release's file, or None if it was withheld.
    """

    version: str
    real_rows: int
    synthetic_rows: int
    settings: dict[str, str]
    left_out: dict[str, str]
    sha256: str | None


@dataclass(frozen=True)
class TuningStep:
    """`privacy` is judged for the context that was asked for, and `verdicts` for each."""

    k: int
    privacy: Privacy
    verdicts: dict[Context, Verdict]
    shapes: Shapes


@dataclass(frozen=True)
class Tuning:
    """`recommended` is the lowest k that passes, short of any failure between passes, or None."""

    method: Method
    context: Context
    steps: tuple[TuningStep, ...]
    recommended: dict[Context, int | None]
