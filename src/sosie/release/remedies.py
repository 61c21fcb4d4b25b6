"""When an audit does not pass, try the remedies in the order of what they cost in truth."""

from dataclasses import dataclass, replace

from sosie.attacks.findings import Privacy, Verdict
from sosie.attacks.membership import CORRELATIONS
from sosie.attacks.verdict import neutral
from sosie.release.attempts import Attempt, Recipe, Workshop
from sosie.synthesis.method import Method

MAX_REPAIRS = 2
MAX_DOUBLINGS = 3
LESS_STEERING = (0.5, 0.0)
FALL = 0.95
"""A remedy helps if it gives a better verdict, or brings the leak down to this share."""
BEYOND_REPAIR = {"rare_labels", "rare_values", "row_order", "avoided"}


@dataclass(frozen=True, repr=False)
class Outcome:
    """`chosen` is the cheapest of the attempts with the best verdict. `higher` is the last one
    that was tried with a higher k than that, and not taken."""

    first: Attempt
    chosen: Attempt
    higher: Attempt | None


def settle(workshop: Workshop, method: Method, is_k_fixed: bool, must_pass: bool) -> Outcome:
    """k is raised only for a table that would otherwise be withheld. For any other that does not
    pass, a higher k is tried once, so that the advice to the user rests on a measurement."""
    tried = [workshop.attempt(workshop.first_recipe(method))]
    first = best = tried[0]

    def repair(best: Attempt) -> Attempt:
        while _can_improve(best) and (recipe := _with_repair(best)):
            tried.append(workshop.attempt(recipe))
            if not helps(tried[-1], best):
                break
            best = tried[-1]
        return best

    best = repair(best)
    # Both shares are tried, since the effect of the first alone is often lost in the noise.
    for share in LESS_STEERING if method.steers else ():
        if _can_improve(best):
            tried.append(workshop.attempt(workshop.first_recipe(replace(method, steering=share))))
            best = tried[-1] if helps(tried[-1], best) else best
    if best is tried[-1] and best.recipe.method is not method:
        best = repair(best)
    may_raise = not is_k_fixed and (must_pass or first.verdict is Verdict.FAIL)
    allowed, higher = len(tried), None
    for _ in range(MAX_DOUBLINGS if may_raise else 1):
        stronger = best.recipe.method.stronger(first.real.rows)
        if stronger is None or not _can_improve(best):
            break
        tried.append(workshop.attempt(workshop.first_recipe(stronger)))
        higher = repair(tried[-1]) if may_raise else tried[-1]
        if not helps(higher, best):
            break
        best = higher
    chosen = min(tried if may_raise else tried[:allowed], key=_rank)
    return Outcome(first, chosen, higher if higher and higher.k > chosen.k else None)


def helps(new: Attempt, old: Attempt) -> bool:
    if new.verdict is not old.verdict:
        return _rank(new) < _rank(old)
    return _leak(new.privacy) < FALL * _leak(old.privacy)


def lacks_people(privacy: Privacy) -> bool:
    """Whether a margin of error alone would take nearly all the room under its limit."""
    return privacy.verdict is Verdict.UNCLEAR and any(
        found.estimate.high - found.estimate.value > 0.6 * (found.limit - neutral(name))
        for name, found in privacy.attacks.items()
        if found and found.verdict is Verdict.UNCLEAR
    )


def _can_improve(attempt: Attempt) -> bool:
    return attempt.verdict is not Verdict.PASS and not lacks_people(attempt.privacy)


def _rank(attempt: Attempt) -> int:
    return list(Verdict).index(attempt.verdict)


def _leak(privacy: Privacy) -> float:
    """The size of all that does not pass: attacks in units of their limits, people in tens."""
    attacks = sum(
        (found.estimate.value - neutral(name)) / (found.limit - neutral(name))
        for name, found in privacy.attacks.items()
        if found and found.verdict is not Verdict.PASS
    )
    failed = [check for check in privacy.checks.values() if check.verdict is Verdict.FAIL]
    return attacks + sum(max(check.found - (check.expected or 0), 1) / 10 for check in failed)


def _with_repair(attempt: Attempt) -> Recipe | None:
    """Rows are repaired for a leak that shows in single rows, as correlations do not."""
    privacy, recipe = attempt.privacy, attempt.recipe
    checks = {name for name, check in privacy.checks.items() if check.verdict is Verdict.FAIL}
    in_rows = checks - BEYOND_REPAIR or any(
        found and found.verdict is privacy.verdict and found.strongest != CORRELATIONS
        for found in privacy.attacks.values()
    )
    if not in_rows or not recipe.method.is_guarded or len(recipe.repairs) == MAX_REPAIRS:
        return None
    return replace(recipe, repairs=(*recipe.repairs, attempt.evidence[0].surplus))
