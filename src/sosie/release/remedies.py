"""The one remedy for a leak is a higher k, on a short ladder.

A higher k widens the leaves, smooths the curves and shrinks the calibration's budget, which goes to
the clearest effects first. So a table pays with the accidents of its sample.
"""

import math
from dataclasses import dataclass, replace

from sosie.attacks.findings import LIMITS, Privacy, Verdict
from sosie.attacks.verdict import neutral
from sosie.fidelity.faults import Grade
from sosie.release.attempts import Attempt, Auditor
from sosie.release.job import Job
from sosie.synthesis.method import Method

DOUBLINGS = 4
MOST_IN_LEAF = 0.45
"""No k is over this share of the people, so a tree can still split them once, near their middle.
On eight small tables, no split at all leaked as much, and left slopes a quarter further off."""
LEAST_STEP = 1.25
"""A smaller rise of k would only be another draw."""
LEAK, FALL, WIDE = 0.65, 0.84, 12
"""On real tables of n people, and of `WIDE` columns or more, the membership AUC is about `LEAK`
over the cube root of n above a half. Each doubling of k leaves the share `FALL` of that."""
MARGIN = 0.012
"""An AUC so far under its limit is a sure pass within some dozens of trials."""


@dataclass(frozen=True, repr=False)
class Outcome:
    """The `attempts` in the order of their k, and the one that was `chosen`. `usual` is the method
    before any remedy, and `too_dear` a k that was passed over because its table was poor."""

    usual: Method
    attempts: list[Attempt]
    chosen: Attempt
    too_dear: int | None


def settle(auditor: Auditor, method: Method, job: Job) -> Outcome:
    """Climb the ladder until a table passes. A k that the user fixed stays, but the steps above it
    are still tried, so that advice rests on a measurement."""
    steps = ladder(method, auditor.population.people.rows)

    def is_dear(step: Method) -> bool:
        grades = (auditor.drawn(each).usefulness.verdict for each in (step, method))
        return step is not method and next(grades) is Grade.POOR and next(grades) is not Grade.POOR

    start, tried, too_dear = 0 if job.k else _suggested(auditor, steps), list[Method](), None
    while is_dear(steps[start]):
        start -= 1
    for step in steps[start:]:
        if is_dear(step):
            too_dear = step.k
            break
        tried.append(step)
        found = auditor.attempt(step, only_to_pass=step.k != job.k)
        # The margin may only be that of trials that stopped early.
        if lacks_people(found.privacy):
            found = auditor.attempt(step)
        if found.verdict is Verdict.PASS or lacks_people(found.privacy):
            break
    chosen = auditor.attempt(method) if job.k else _choose(auditor, tried)
    return Outcome(method, [*auditor.attempts.values()], chosen, too_dear)


def ladder(method: Method, people: int) -> list[Method]:
    """The method, and its doublings of k as far as the people allow.

    >>> from sosie.synthesis.avatar import Trees
    >>> [[step.k for step in ladder(Trees(20), people)] for people in (170, 600, 5000)]
    [[20, 40, 76], [20, 40, 80, 160, 270], [20, 40, 80, 160, 320]]
    """
    last = min(int(MOST_IN_LEAF * people), method.k * 2**DOUBLINGS)
    between = [k for i in range(1, DOUBLINGS) if LEAST_STEP * (k := method.k * 2**i) <= last]
    return [method, *(replace(method, k=k) for k in (*between, last) if k >= LEAST_STEP * method.k)]


def lacks_people(privacy: Privacy) -> bool:
    """Whether a margin of error alone would take nearly all the room under its limit."""
    return privacy.verdict is Verdict.UNCLEAR and any(
        found.estimate.high - found.estimate.value > 0.8 * (found.limit - neutral(name))
        for name, found in privacy.attacks.items()
        if found and found.verdict is Verdict.UNCLEAR
    )


def _suggested(auditor: Auditor, steps: list[Method]) -> int:
    """The first step at which a table of this size can expect to pass, but never the last."""
    real, assumption = auditor.population.people, auditor.population.assumption
    width = len(real.columns) if assumption is None else len(assumption.columns)
    leak = LEAK * math.sqrt(min(width / WIDE, 1)) / math.cbrt(real.rows)
    room = LIMITS[auditor.context].membership - 0.5 - MARGIN
    doublings = math.ceil(math.log(room / leak, FALL)) if steps[0].is_guarded else 0
    return max(0, min(doublings, len(steps) - 2))


def _choose(auditor: Auditor, tried: list[Method]) -> Attempt:
    """The safest table that does not fail, once it has had all the trials that its verdict needs.

    If all fail, it is the first, which narrower recipients may still be given.
    """
    for step in reversed(tried):
        if (found := auditor.attempt(step)).verdict is not Verdict.FAIL:
            return found
    return auditor.attempts[tried[0].k]
