"""What the attacks found, and the limits that it is held to."""

from dataclasses import dataclass
from enum import StrEnum

from sosie.options import Context
from sosie.stats.intervals import Estimate


class Verdict(StrEnum):
    PASS = "pass"
    UNCLEAR = "unclear"
    FAIL = "fail"


@dataclass(frozen=True)
class Limits:
    membership: float
    others: float
    near_copies: float


LIMITS = {
    Context.OPEN: Limits(0.56, 0.05, 0.01),
    Context.PARTNER: Limits(0.60, 0.10, 0.02),
    Context.INTERNAL: Limits(0.70, 0.20, 0.04),
}


@dataclass(frozen=True)
class Finding:
    """One attack at its strongest.

    `estimate` is the AUC for membership; otherwise it is the excess of the success rate on
    members over that on controls, and `risk` is the excess over what controls left to gain.
    `strongest` names the variant or the column that did best.
    """

    estimate: Estimate
    limit: float
    verdict: Verdict
    strongest: str
    risk: Estimate | None = None


@dataclass(frozen=True)
class Check:
    """A search for something that must not be in the release more often than chance puts it there.

    `found` counts it in the release itself. `excess` is its rate on members less that on
    controls or, without controls, less that between real rows; None if nothing compares.
    """

    found: int
    excess: Estimate | None
    verdict: Verdict


@dataclass(frozen=True)
class Privacy:
    """`attacks` has membership, singling_out, linkability and inference; each is None without
    a control group, and the last two also with a single column. `checks` has copies,
    near_copies and rare_labels. `reasons` explain the verdict in plain words.
    """

    verdict: Verdict
    context: Context
    attacks: dict[str, Finding | None]
    checks: dict[str, Check]
    reasons: tuple[str, ...]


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
