"""The figures of an audit as they may be shown. Verdicts are decided before, on the exact ones.

Each figure here stays on the side of its limit on which the exact one lies.
"""

import math
from dataclasses import replace

from sosie.attacks.counts import Count
from sosie.attacks.findings import Check, Figure, Finding, Measure, Verdict
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.rounding import to_tens
from sosie.disclosure.small_counts import is_few, public_count
from sosie.stats.intervals import Estimate

DECIMALS = 3
"""One more than the limits have, so that a figure just past its limit reads as past it."""


def public_finding(exact: Finding, blunt: Finding) -> Finding:
    """`blunt` is the same attack, estimated from `Contrast.blunt`."""
    estimate, risk = _rounded(blunt.estimate), blunt.risk and _rounded(blunt.risk)
    if risk and exact.decided_by.measure is Measure.RISK_LOW:
        risk, figure = _held(risk, exact.decided_by)
    else:
        estimate, figure = _held(estimate, exact.decided_by)
    return replace(exact, estimate=estimate, risk=risk, decided_by=figure)


def public_check(exact: Check, blunt: Estimate | None, failed: Count | None, people: int) -> Check:
    """`blunt` is the excess from `Contrast.blunt`, and `failed` the count that failed the search.

    A p-value or a ratio is a plain function of two counts, either of which may be small, so it is
    given as the most that it can be under this verdict. So is a count under ten.
    """
    found = FLOORS.show - 1 if is_few(exact.found) else public_count(exact.found, people)
    excess, figure = blunt and _rounded(blunt), exact.decided_by
    passes = exact.verdict is Verdict.PASS
    if excess and figure.measure is Measure.EXCESS_LOW:
        excess, figure = _held(excess, figure)
    elif figure.measure is Measure.CHANCE:
        figure = replace(figure, value=1.0 if passes else math.nextafter(figure.limit, 0))
    else:
        figure = replace(figure, value=figure.limit if passes else max(found, FLOORS.show - 1))
    expected = None
    if failed and min(found, failed.expected / max(failed.odds, 1)) >= FLOORS.show:
        expected = to_tens(failed.expected)
    return replace(exact, found=found, excess=excess, decided_by=figure, expected=expected)


def _rounded(estimate: Estimate) -> Estimate:
    """The ends are rounded outwards."""
    scale = 10**DECIMALS
    value, low, high = (round(x * scale, 6) for x in (estimate.value, estimate.low, estimate.high))
    return Estimate(round(value) / scale, math.floor(low) / scale, math.ceil(high) / scale)


def _held(estimate: Estimate, figure: Figure) -> tuple[Estimate, Figure]:
    """The estimate, with its deciding part on the same side of the limit as the exact `figure`."""
    parts = [estimate.low, estimate.value, estimate.high]
    at = {Measure.RISK_LOW: 0, Measure.EXCESS_LOW: 0, Measure.AUC: 1}.get(figure.measure, 2)
    if figure.value > figure.limit:
        least = round(figure.limit + 10**-DECIMALS, DECIMALS)
        parts[at:] = [max(part, least) for part in parts[at:]]
    else:
        parts[: at + 1] = [min(part, figure.limit) for part in parts[: at + 1]]
    return Estimate(parts[1], parts[0], parts[2]), replace(figure, value=parts[at])
