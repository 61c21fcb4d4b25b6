"""Choose k: double it until the table passes its audit, unless that makes the table poor.

k is the fewest real people that a synthetic value is drawn from. A higher k protects more and keeps
less: the trees have larger leaves, distributions are smoother, and fewer real figures are copied.
The clearest effects are kept longest. Each k that may be tried is a step of a *ladder*.
"""

import math
from dataclasses import replace

from sosie.attacks.findings import LIMITS, Privacy, Verdict
from sosie.attacks.verdict import neutral
from sosie.fidelity.faults import Grade
from sosie.notes import Note
from sosie.release.attempts import Attempt, Auditor
from sosie.synthesis.method import Method

DOUBLINGS = 4
"""Four doublings halve the membership attack's advantage, since `FALL` to the fourth is a half.
Each further one would cost a whole audit, for little gain."""
MOST_IN_LEAF = 0.45
"""No k is over this share of the people, so a tree can still split them once, near their middle.
On eight small tables, no split at all leaked as much, and left slopes a quarter further off."""
LEAST_STEP = 1.25
"""A smaller rise of k would only be another draw."""
LEAK, FALL, WIDTH = 0.65, 0.84, 12
"""On real tables of n people, and of `WIDTH` columns or more, the membership AUC is about `LEAK`
over the cube root of n above a half. Each doubling of k leaves the share `FALL` of that."""
MARGIN = 0.012
"""An AUC so far under its limit is a sure pass within some dozens of trials."""


def choose_k(
    auditor: Auditor, method: Method, *, is_fixed: bool
) -> tuple[Attempt, tuple[Note, ...]]:
    """Climb the ladder until a table passes. A k that the user fixed stays, but the steps above it
    are still tried, so that advice rests on a measurement. The notes say what was done, and why."""
    steps = ladder(method, auditor.population.people.rows)

    def makes_table_poor(step: Method) -> bool:
        grades = (auditor.drawn(each).usefulness.verdict for each in (step, method))
        return step is not method and next(grades) is Grade.POOR and next(grades) is not Grade.POOR

    start, poor_k = 0 if is_fixed else _suggested(auditor, steps), None
    while makes_table_poor(steps[start]):
        start -= 1
    for step in steps[start:]:
        if makes_table_poor(step):
            poor_k = step.k
            break
        found = auditor.attempt(step, only_to_pass=not (is_fixed and step is method))
        # The margin may only be that of trials that stopped early.
        if lacks_people(found.privacy):
            found = auditor.attempt(step)
        if found.verdict is Verdict.PASS or lacks_people(found.privacy):
            break
    chosen = auditor.attempt(method) if is_fixed else _safest(auditor)
    first, notes = auditor.attempts[0], []
    if chosen is not first:
        why = f"The first audit, at k = {first.k}, gave {first.verdict}. {first.privacy.reasons[0]}"
        notes.append(Note("first_audit", why))
    if chosen.k > method.k:
        why = f"since a table of so few {chosen.real.unit} gives too much away with less"
        why = why if chosen is first else "as nothing less was enough"
        notes.append(Note("k_raised", f"Raised k from {method.k} to {chosen.k}, {why}."))
        notes.append(Note("price", f"The price: {price(auditor.drawn(method), chosen)}."))
    if poor_k and chosen.verdict is not Verdict.PASS:
        text = f"Did not raise k to {poor_k}, at which the table's usefulness is poor."
        notes.append(Note("k_too_dear", text))
    return chosen, tuple(notes)


def price(lower_k: Attempt, higher_k: Attempt) -> str:
    return f"usefulness goes from {lower_k.usefulness} to {higher_k.usefulness}"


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
    leak = LEAK * math.sqrt(min(width / WIDTH, 1)) / math.cbrt(real.rows)
    room = LIMITS[auditor.context].membership - 0.5 - MARGIN
    doublings = math.ceil(math.log(room / leak, FALL)) if steps[0].is_guarded else 0
    return max(0, min(doublings, len(steps) - 2))


def _safest(auditor: Auditor) -> Attempt:
    """The safest table that does not fail, once it has had all the trials that its verdict needs.

    If all fail, it is the first, which narrower recipients may still be given.
    """
    settled = (auditor.attempt(each.method) for each in reversed(auditor.attempts))
    return next((each for each in settled if each.verdict is not Verdict.FAIL), auditor.attempts[0])
