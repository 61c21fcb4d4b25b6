"""Hold the evidence to a context's limits."""

from collections.abc import Iterable, Sequence

import numpy as np

from sosie.attacks.contrast import Contrast, worst
from sosie.attacks.evidence import Evidence
from sosie.attacks.findings import LIMITS, Check, Finding, Limits, Privacy, Verdict
from sosie.options import Context
from sosie.stats.intervals import Estimate

ATTACKS = {
    "membership": "tell who was in the table",
    "singling_out": "single out a real person",
    "linkability": "join the halves of a person's record",
    "inference": "guess a person's hidden value",
}
CHECKS = {
    "copies": "Real people's rows are in the release, beyond what chance explains.",
    "near_copies": "The release holds rows that are real people's with small changes.",
    "rare_labels": "The release shows labels that only a few real people hold.",
}
LEVELS = {"copies": 0.01, "rare_labels": 0.005}
NO_CONTROL = (
    "Without real people who were left out of the synthesis, no attack can be scored: what it "
    "learns about everybody cannot be told from what it learns about a member. Only copies "
    "were looked for. Give such people with --holdout."
)

Concern = tuple[Verdict, str]


def judge(
    evidence: Sequence[Evidence],
    context: Context,
    rare_shown: int,
    concerns: Sequence[Concern] = (),
) -> Privacy:
    """The attacks are those of the first evidence; every one can fail a check, and the last
    is about the release itself. `concerns` are what the caller found by other means."""
    limits, contrasts = LIMITS[context], evidence[0].contrasts
    attacks = {name: _finding(name, contrasts.get(name), limits) for name in ATTACKS}
    found = evidence[-1].found | {"rare_labels": rare_shown}
    checks = {
        name: Check(
            found[name],
            _excess(contrasts.get(name)),
            _gravest(_check_verdict(name, each, limits) for each in evidence),
        )
        for name in CHECKS
    }
    said = [*concerns]
    said += [(c.verdict, CHECKS[name]) for name, c in checks.items() if c.verdict is Verdict.FAIL]
    said += [(f.verdict, _explain(name, f)) for name, f in attacks.items() if f]
    if attacks["membership"] is None:
        said.append((Verdict.UNCLEAR, NO_CONTROL))
    verdict = _gravest(v for v, _ in said)
    reasons = [text for v, text in said if v is verdict]
    if verdict is Verdict.PASS:
        reasons = ["Every attack stayed within its limit, even at the top of its margin of error."]
    return Privacy(verdict, context, attacks, checks, tuple(reasons))


def _gravest(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=list(Verdict).index)


def _finding(name: str, found: Contrast | None, limits: Limits) -> Finding | None:
    if found is None:
        return None
    if name == "membership":
        auc, limit = _within(worst(found.members, found.errors), 0), limits.membership
        fails = auc.value > limit and auc.low > 0.5
        strongest = found.variants[found.members.argmax()]
        return Finding(auc, limit, _verdict(fails, auc.high <= limit), strongest)
    # Where controls are always guessed right, there is nothing left to learn about members.
    open_ = np.flatnonzero(found.controls < 1) if (found.controls < 1).any() else np.arange(1)
    gains = (found.members - found.controls)[open_]
    excess = _within(worst(gains, found.errors[open_]), -1)
    logs = worst(-np.log(found.ratios[open_]), found.ratio_errors[open_])
    risk = _within(
        Estimate(*(float(1 - np.exp(-x)) for x in (logs.value, logs.low, logs.high))), -1
    )
    verdict = _verdict(risk.low > limits.others, excess.high <= limits.others)
    return Finding(excess, limits.others, verdict, found.variants[open_[gains.argmax()]], risk)


def _verdict(fails: bool, passes: bool) -> Verdict:
    return Verdict.FAIL if fails else Verdict.PASS if passes else Verdict.UNCLEAR


def _check_verdict(name: str, evidence: Evidence, limits: Limits) -> Verdict:
    if name in LEVELS:
        return _verdict(evidence.chances.get(name, 1) < LEVELS[name], True)
    excess = _excess(evidence.contrasts[name])
    return _verdict(excess is not None and excess.low > limits.near_copies, True)


def _excess(found: Contrast | None) -> Estimate | None:
    return _within(worst(found.members - found.controls, found.errors), -1) if found else None


def _within(estimate: Estimate, least: float) -> Estimate:
    return Estimate(
        *(min(max(x, least), 1.0) for x in (estimate.value, estimate.low, estimate.high))
    )


def _explain(name: str, finding: Finding) -> str:
    shown, measure = finding.estimate, "AUC" if name == "membership" else "excess"
    if finding.verdict is Verdict.FAIL and finding.risk:
        shown, measure = finding.risk, "risk"
    figures = (
        f"{measure} {shown.value:.3f}, between {shown.low:.3f} and {shown.high:.3f}; "
        f"limit {finding.limit:.2f}"
    )
    if finding.verdict is Verdict.FAIL:
        return f"An attacker can {ATTACKS[name]} too often ({figures})."
    return f"The evidence cannot rule out that an attacker can {ATTACKS[name]} ({figures})."
