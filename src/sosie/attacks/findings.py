"""The results of a privacy audit, and the limits for each kind of recipient."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from sosie.options import Context
from sosie.phrases import listed
from sosie.stats.intervals import Estimate


class Verdict(StrEnum):
    PASS = "pass"
    UNCLEAR = "unclear"
    FAIL = "fail"


@dataclass(frozen=True)
class PrivacyLimits:
    """The highest membership AUC, risk of another attack, and excess of near-copies allowed."""

    membership: float
    others: float
    near_copies: float
    exposure: float
    """How many times likelier than a control a member must be to stand out, to be exposed."""


LIMITS = {
    Context.OPEN: PrivacyLimits(0.56, 0.05, 0.01, 4),
    Context.PARTNER: PrivacyLimits(0.60, 0.10, 0.02, 6),
    Context.INTERNAL: PrivacyLimits(0.70, 0.20, 0.04, 10),
}


class Measure(StrEnum):
    AUC = "AUC"
    AUC_HIGH = "upper end of the AUC"
    EXCESS_HIGH = "upper end of the excess"
    EXCESS_LOW = "lower end of the excess"
    RISK_LOW = "lower end of the risk"
    RATIO = "ratio to chance"
    CHANCE = "p-value"
    FOUND = "number found"


@dataclass(frozen=True)
class Figure:
    """The figure that decided a verdict. A p-value fails under its limit, any other over it."""

    measure: Measure
    value: float
    limit: float

    def __str__(self) -> str:
        """
        >>> print(Figure(Measure.AUC_HIGH, 0.561, 0.56))
        upper end of the AUC 0.561, limit 0.56
        """
        if self.measure is Measure.FOUND:
            return "none is allowed" if self.value else "none found"
        if self.measure is Measure.CHANCE:
            return f"p-value {'under' if self.value < self.limit else 'of at least'} {self.limit:g}"
        if self.measure is Measure.RATIO:
            return f"{self.measure} under {self.limit:g}"
        return f"{self.measure} {self.value:z.3f}, limit {self.limit:g}"


@dataclass(frozen=True)
class Finding:
    """One attack at its strongest.

    `estimate` is the AUC for membership; otherwise it is the excess of the success rate on
    members over that on controls, and `risk` is the excess over what controls left to gain.
    `strongest` names the variant or the column that did best, and `columns` are those
    behind a verdict other than a pass.
    """

    estimate: Estimate
    limit: float
    verdict: Verdict
    strongest: str
    risk: Estimate | None
    decided_by: Figure
    columns: tuple[str, ...] = ()

    @property
    def shown(self) -> tuple[str, Estimate]:
        """The name and the estimate of the one measure that the verdict rests on."""
        if self.risk is None:
            return "AUC", self.estimate
        return ("risk", self.risk) if self.verdict is Verdict.FAIL else ("excess", self.estimate)


@dataclass(frozen=True)
class Check:
    """A search for something that must not be in the release more often than chance puts it there.

    `found` counts it, and `expected` is the number that chance explains, if a test gave one.
    `excess` is its rate on members less that on controls or, without controls, less that between
    real rows; None if nothing compares.
    """

    found: int
    excess: Estimate | None
    verdict: Verdict
    decided_by: Figure
    expected: float | None = None
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Assumption:
    """The attacker `knows` only these of the user's columns, because the user said so.

    `left_off` look publicly known too. `columns` are the parts and summaries of those that are
    known, by their names in the table that is attacked.
    """

    knows: tuple[str, ...]
    left_off: tuple[str, ...]
    columns: tuple[str, ...]

    def __str__(self) -> str:
        return f"an attacker who knows only {listed(map(repr, self.knows))}"

    def places(self, names: Sequence[str]) -> list[int]:
        return [names.index(name) for name in self.columns]

    @property
    def warning(self) -> str:
        """A sentence on the columns that were left off, if any were."""
        names = listed(map(repr, self.left_off))
        return names and f"An outsider may well know {names} too, which is not assumed here."


@dataclass(frozen=True)
class Privacy:
    """`attacks` has membership, singling_out, linkability and inference; each is None without
    a control group, and the last two also with a single column. `checks` has the searches for
    real people. `reasons` explain the verdict in plain words, and `columns` are those behind it.

    Under an `assumption`, the attacks and the verdict are of its attacker, and `knowing_all` is
    what the same audit gives without it.
    """

    verdict: Verdict
    context: Context
    attacks: dict[str, Finding | None]
    checks: dict[str, Check]
    reasons: tuple[str, ...]
    columns: tuple[str, ...] = ()
    assumption: Assumption | None = None
    knowing_all: "Privacy | None" = None


@dataclass(frozen=True)
class Judgement(Privacy):
    """Exact figures, on which remedies are chosen. Only those in `public` may be shown.

    Under an assumption, an attack that fails `internal` with every column known is given as
    that failure here, since that is what needs a remedy.
    """

    public: Privacy = field(kw_only=True)


@dataclass(frozen=True)
class Closeness:
    """Description only: none of these shows that a release is safe.

    The first two are medians over synthetic rows: the distance to the closest real row, and
    its ratio to the second closest. `real_` gives the same among real rows. The hidden rate
    and the median local cloaking need to know which row came from whom.
    """

    distance: float
    neighbour_ratio: float
    real_distance: float
    real_neighbour_ratio: float
    hidden_rate: float | None
    local_cloaking: float | None
