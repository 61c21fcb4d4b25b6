"""Turn the evidence into `pass`, `unclear` or `fail`, by the limits for the table's recipients.

Each attack and each search gets a verdict and a sentence, and the table gets the gravest.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from sosie.attacks.blunting import public_check, public_finding
from sosie.attacks.contrast import Contrast, highest
from sosie.attacks.counts import LEVEL, MOST_NAMED, Count, either
from sosie.attacks.evidence import Contrasts, Evidence
from sosie.attacks.findings import (
    LIMITS,
    Assumption,
    Check,
    Figure,
    Finding,
    Judgement,
    Measure,
    Privacy,
    PrivacyLimits,
    Verdict,
)
from sosie.disclosure.rounding import to_tens
from sosie.disclosure.small_counts import is_few
from sosie.notes import Note
from sosie.options import Context
from sosie.phrases import quoted
from sosie.stats.intervals import Estimate

ATTACKS = {
    "membership": "tell who was in the table",
    "singling_out": "single out a real person",
    "linkability": "join the halves of a person's record",
    "inference": "guess a person's hidden value",
}
CHECKS = {
    "copies": "Real people's rows are in the release",
    "near_copies": "The release holds real people's rows with small changes",
    "blatant_copies": "The release copies people whom nobody else resembles",
    "exposed": "An attacker can pick out some of the people who were in the table",
    "avoided": "The release avoids its own people, which shows who they are",
    "rare_labels": "The release shows labels that only a few real people hold",
    "rare_values": "The release shows values that one real person alone holds",
    "row_order": "Released rows hold values of the real rows in the same places",
    "identifiers": "The release holds real identifiers",
}
BY_RATIO = {"near_copies", "exposed", "avoided", "rare_values"}
"""With enough people these find the faintest lean, so they fail only on a large one."""
_NO_CONTROL = (
    "There are no real people who were left out of the synthesis, so no attack can be scored: "
    "what it learns about everybody cannot be told from what it learns about a member. The "
    "searches for real people found none. Give such people"
)
NO_CONTROL = Note(
    "no_control", f"{_NO_CONTROL} with --holdout.", on_page=f"{_NO_CONTROL} under Audit."
)
Attacks = dict[str, Finding | None]
_low = attrgetter("low")


@dataclass(frozen=True)
class Concern:
    """One reason for a verdict, in words, with the columns behind it."""

    verdict: Verdict
    reason: str
    columns: tuple[str, ...] = ()


def judge(
    evidence: Sequence[Evidence],
    context: Context,
    rare_shown: int,
    concerns: Sequence[Concern] = (),
) -> Judgement:
    """The attacks are those of the first evidence, and every one can fail a check.

    The last one that counts copies is about the release itself. `concerns` are what the caller
    found by other means. If the evidence has an assumption, the verdict is under it.
    """
    limits, contrasts = LIMITS[context], evidence[0].contrasts
    closest = next((each.columns for each in evidence if each.columns), ())
    found = {name: n for each in evidence for name, n in each.found.items()}
    found["rare_labels"] = rare_shown
    attacks, shown_attacks = _findings(contrasts, limits, closest)
    checks, shown_checks = {}, {}
    for name in CHECKS:
        checks[name], shown_checks[name] = _check(name, evidence, found.get(name), limits, closest)
    public = _conclude(context, shown_attacks, shown_checks, concerns)
    if evidence[0].assumption:
        attacks, public = _under_assumption(evidence[0], public, closest, concerns)
    return replace(Judgement(**vars(public), public=public), attacks=attacks, checks=checks)


def _findings(
    contrasts: Contrasts, limits: PrivacyLimits, closest: tuple[str, ...]
) -> tuple[Attacks, Attacks]:
    """The exact findings and the public ones."""
    attacks: Attacks = dict.fromkeys(ATTACKS)
    shown = attacks.copy()
    for name in ATTACKS:
        if scored := contrasts.get(name):
            attacks[name] = exact = _finding(name, scored, limits, closest)
            shown[name] = public_finding(exact, _finding(name, scored.blunt, limits, closest))
    return attacks, shown


def _under_assumption(
    evidence: Evidence, knowing_all: Privacy, closest: tuple[str, ...], concerns: Sequence[Concern]
) -> tuple[Attacks, Privacy]:
    """The exact attacks and the public verdict. The searches stand as they are.

    The assumption may be wrong, so an attacker who knows everything is held to the loosest limits.
    """
    assumption, context = evidence.assumption, knowing_all.context
    assert assumption
    known = tuple(name for name in closest if name in assumption.columns) or assumption.columns
    attacks, shown = _findings(evidence.assumed, LIMITS[context], known)
    loosest, shown_loosest = _findings(evidence.contrasts, LIMITS[Context.INTERNAL], closest)
    concerns = list(concerns)
    for name, finding in shown_loosest.items():
        if finding and finding.verdict is Verdict.FAIL:
            attacks[name], concern = loosest[name], _explain_attack(name, finding)
            text = "With every column known, the table fails even the limits for colleagues."
            concerns.append(replace(concern, reason=f"{text} {concern.reason}"))
    found = _conclude(context, shown, knowing_all.checks, concerns)
    reasons = (*found.reasons, *_explain_assumption(assumption, knowing_all))
    return attacks, replace(found, reasons=reasons, assumption=assumption, knowing_all=knowing_all)


def _conclude(
    context: Context,
    attacks: Attacks,
    checks: dict[str, Check],
    concerns: Sequence[Concern],
) -> Privacy:
    said = [*concerns, *(_explain_check(n, c) for n, c in checks.items())]
    said += [_explain_attack(name, finding) for name, finding in attacks.items() if finding]
    if attacks["membership"] is None:
        said.append(Concern(Verdict.UNCLEAR, NO_CONTROL))
    verdict = gravest(concern.verdict for concern in said)
    if verdict is Verdict.PASS:
        return Privacy(verdict, context, attacks, checks, (_explain_pass(attacks),))
    said = [concern for concern in said if concern.verdict is verdict]
    columns = tuple(dict.fromkeys(name for concern in said for name in concern.columns))
    return Privacy(verdict, context, attacks, checks, tuple(c.reason for c in said), columns)


def gravest(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=list(Verdict).index)


def neutral(attack: str) -> float:
    """An attack's estimate when there is nothing to find."""
    return 0.5 if attack == "membership" else 0.0


def _finding(
    name: str, found: Contrast, limits: PrivacyLimits, closest: tuple[str, ...]
) -> Finding:
    """An attack fails by one figure, passes by the upper end of another, and else is unclear."""
    if name == "membership":
        estimate, risk = highest(found.members, found.errors, least=0), None
        limit, strongest = limits.membership, found.variants[found.members.argmax()]
        failing, passing = Figure(Measure.AUC, estimate.value, limit), Measure.AUC_HIGH
        fails = estimate.value > limit and estimate.low > 0.5
    else:
        # Where controls are always guessed right, there is nothing left to learn about members.
        open_ = np.flatnonzero(found.controls < 1) if (found.controls < 1).any() else np.arange(1)
        gains = (found.members - found.controls)[open_]
        estimate = highest(gains, found.errors[open_])
        risk = highest(-np.log(found.ratios[open_]), found.ratio_errors[open_], is_log_ratio=True)
        limit, strongest = limits.others, found.variants[open_[gains.argmax()]]
        failing, passing = Figure(Measure.RISK_LOW, risk.low, limit), Measure.EXCESS_HIGH
        fails = risk.low > limit
    figure = failing if fails else Figure(passing, estimate.high, limit)
    if not fails and estimate.high <= limit:
        return Finding(estimate, limit, Verdict.PASS, strongest, risk, figure)
    verdict = Verdict.FAIL if fails else Verdict.UNCLEAR
    columns = (strongest,) if name == "inference" else closest
    return Finding(estimate, limit, verdict, strongest, risk, figure, columns)


def _check(
    name: str,
    evidence: Sequence[Evidence],
    in_release: int | None,
    limits: PrivacyLimits,
    closest: tuple[str, ...],
) -> tuple[Check, Check]:
    """The exact check and the public one.

    `in_release` is the number in the release itself, for the searches that count it.
    """
    counts = either(*(each.tests.get(name, []) for each in evidence))
    large = [c for c in counts if name not in BY_RATIO or _is_large(c, limits)]
    failed = sorted((c for c in large if c.chance < LEVEL), key=lambda c: c.chance)
    # Near-copies that pass their tests can still fail by their excess, in any of the evidence.
    by_excess = name == "near_copies" and not failed
    excess, blunt = _excesses(name, evidence, by_excess)
    if failed:
        count, blamed = failed[0], [column for c in failed for column in c.columns]
        columns = tuple(dict.fromkeys(count.columns if name in BY_RATIO else blamed)) or closest
        figure = Figure(Measure.CHANCE, count.chance, LEVEL)
        if count.is_proof:
            figure = Figure(Measure.FOUND, count.found, 0)
        number = round(count.found) if in_release is None else in_release
        check = Check(number, excess, Verdict.FAIL, figure, count.expected, columns)
    elif by_excess and excess:
        figure = Figure(Measure.EXCESS_LOW, excess.low, limits.near_copies)
        check = Check(in_release or 0, excess, Verdict.PASS, figure)
        if excess.low > limits.near_copies:
            check = replace(check, verdict=Verdict.FAIL, columns=closest)
    else:
        check = Check(in_release or 0, excess, Verdict.PASS, _why_it_passes(large, counts, limits))
    people = max(each.people for each in evidence)
    return check, public_check(check, blunt, next(iter(failed), None), people)


def _excesses(
    name: str, evidence: Sequence[Evidence], decides: bool
) -> tuple[Estimate | None, Estimate | None]:
    """The exact excess and the blunt one. One that `decides` must remain beyond a general lean."""
    exact, blunt = list[Estimate](), list[Estimate]()
    for each in evidence:
        if (own := each.contrasts.get(name)) and (decides or not exact):
            lean = each.contrasts.get("beyond_lean") if decides else None
            exact.append(min(own.excess, (lean or own).excess, key=_low))
            blunt.append(own.blunt.excess)
    return max(exact, key=_low, default=None), max(blunt, key=_low, default=None)


def _is_large(count: Count, limits: PrivacyLimits) -> bool:
    """Half the ratio is enough where more people are found than any attack may gain."""
    return count.ratio >= limits.exposure / (2 if count.share > limits.others else 1)


def _why_it_passes(large: list[Count], counts: list[Count], limits: PrivacyLimits) -> Figure:
    if large:
        return Figure(Measure.CHANCE, min(count.chance for count in large), LEVEL)
    if counts:
        return Figure(Measure.RATIO, max(count.ratio for count in counts), limits.exposure)
    return Figure(Measure.FOUND, 0, 0)


def _explain_check(name: str, check: Check) -> Concern:
    found = "fewer than ten" if is_few(check.found) else f"about {to_tens(check.found):,}"
    figures = f"{found} found; {check.decided_by}" if check.found else check.decided_by
    text = f"{CHECKS[name]}, beyond what chance explains ({figures}).{mostly(check.columns)}"
    return Concern(check.verdict, text, check.columns)


def _explain_attack(name: str, finding: Finding) -> Concern:
    how = f" by {finding.strongest}" if name == "membership" else ""
    text = f"An attacker can {ATTACKS[name]} too often{how}"
    if finding.verdict is not Verdict.FAIL:
        text = f"There are too few people to show whether an attacker can {ATTACKS[name]}"
    text += f" ({finding.decided_by}).{mostly(finding.columns)}"
    return Concern(finding.verdict, text, finding.columns)


def _explain_pass(attacks: Attacks) -> str:
    scored = {name: finding for name, finding in attacks.items() if finding}
    # The share of the room under its limit that each deciding figure takes.
    used = {
        n: (f.decided_by.value - neutral(n)) / (f.limit - neutral(n)) for n, f in scored.items()
    }
    name = max(used, key=used.__getitem__)
    return (
        "No search found anybody exposed, and every attack stayed within its limit. The closest "
        f"was {name.replace('_', ' ')} ({scored[name].decided_by})."
    )


def _explain_assumption(assumption: Assumption, knowing_all: Privacy) -> list[str]:
    found = knowing_all.attacks["membership"]
    figure = f", with a membership AUC of {found.estimate}" if found else ""
    said = (
        f"This verdict assumes {assumption}. Against one who knows every column, it would be "
        f"{knowing_all.verdict}{figure}."
    )
    return [said, assumption.warning] if assumption.left_off else [said]


def mostly(columns: Sequence[str]) -> str:
    """The sentence that names the columns behind a finding, after a space."""
    return f" It rests on {quoted(columns, most=MOST_NAMED)}." if columns else ""
