"""A fault: a difference from the real table that is both beyond chance and large enough to matter.

Chance is what a fresh sample of the same size would give. Each search allows for the number of
comparisons that it makes.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, rel_entr

from sosie.arrays import Bools, Floats
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.rounding import to_tens
from sosie.notes import Advice, Change

FALSE_ALARMS = 0.005
"""How often one kind of search may find a fault in a fresh sample. With some fifteen kinds, that
keeps fresh people `good` nine times in ten."""


class Grade(StrEnum):
    GOOD = "good"
    CHECK = "check"
    POOR = "poor"

    @property
    def rank(self) -> int:
        return list(Grade).index(self)


class Damage(StrEnum):
    COLUMN_LOST = "column_lost"
    LEVEL_LOST = "level_lost"
    VALUES_INVENTED = "values_invented"
    MOSTLY_POOLED = "mostly_pooled"
    TAIL_CUT = "tail_cut"
    HEAPING_LOST = "heaping_lost"
    MISSING_CHANGED = "missing_changed"
    DISTRIBUTION_CHANGED = "distribution_changed"
    RELATION_BROKEN = "relation_broken"
    EFFECT_WEAKENED = "effect_weakened"
    EFFECT_CHANGED = "effect_changed"
    TOO_FEW_ROWS = "too_few_rows"


@dataclass(frozen=True)
class Fault:
    """`text` shows no value that the synthetic table lacks. `keep` is the remedy's formula.

    Where a search knows no `remedy`, the verdict gives it the general one, `lower_k`.
    """

    kind: Damage
    columns: tuple[str, ...]
    verdict: Grade
    text: str
    remedy: str = ""
    keep: str | None = None


def grade(size: float, check: float, poor: float = np.inf) -> Grade:
    return Grade.POOR if size >= poor else Grade.CHECK if size >= check else Grade.GOOD


def worst(faults: Iterable[Fault]) -> Grade:
    return max((fault.verdict for fault in faults), key=lambda g: g.rank, default=Grade.GOOD)


def critical(comparisons: float, alarms: float = FALSE_ALARMS) -> float:
    """The critical z for so many one-sided comparisons, at this rate of `alarms` (Bonferroni)."""
    return float(-ndtri(alarms / max(comparisons, 1)))


def too_many(counts: ArrayLike, share: float) -> Bools:
    """Whether so many rows are too many to lie all in one table, which has this `share` of both.

    Chance does it to a given count far less often than at the worst count, hence the generous rate.

    >>> too_many([0, 5, 6, 900], 0.5).tolist()
    [False, False, True, True]
    """
    chances = share ** np.asarray(counts, float)
    fragile = np.sum((chances < 1) & (chances > FALSE_ALARMS**2))
    return np.asarray(chances * max(fragile, 1) < 8 * FALSE_ALARMS)


def rise(real: ArrayLike, of_real: float, made: ArrayLike, of_made: float) -> Floats:
    """The z of a synthetic share over a real one: the likelihood ratio, corrected for continuity.

    >>> rise([15, 50], 1000, [0, 50], 1000).round(1).tolist()
    [-4.1, 0.0]
    """
    real, made = np.asarray(real, float), np.asarray(made, float)
    share = (real + made) / (of_real + of_made)
    excess = made - share * of_made
    moved = np.sign(excess) * np.maximum(np.abs(excess) - 0.5, 0)
    deviance = sum(
        rel_entr(np.clip(part * size + step, 0, None), part * size)
        for size, sign in ((of_real, -1), (of_made, 1))
        for part, step in ((share, sign * moved), (1 - share, -sign * moved))
    )
    return np.asarray(np.sign(moved) * np.sqrt(2 * np.maximum(deviance, 0)))


def portion(count: float, rows: float) -> str:
    """A share of a table's rows that spells out no small count.

    >>> [portion(count, 5000) for count in (3, 20, 1520, 4995)]
    ['almost none', '0.4%', '30%', 'almost all']
    """
    if count < FLOORS.show or rows - count < FLOORS.show:
        return "almost none" if count < rows / 2 else "almost all"
    share = min(to_tens(count) / to_tens(rows), 1)
    return f"{share:.0%}" if share >= 0.01 else f"{float(f'{100 * share:.1g}'):g}%"


def lower_k(k: int | None) -> str:
    """The remedy when no other is known. `k` is None for a table that another tool made."""
    if k is None:
        return "Synthesize again with less smoothing, such as a lower k or a higher epsilon."
    if k > FLOORS.show:
        lower = max(k // 2, FLOORS.show)
        return Advice(
            f"Try -k {lower}, which keeps more and protects less. "
            "If that table does not pass, its audit says what to do.",
            Change(f"Lower k to {lower}, which keeps more and protects less.", {"k": lower}),
        )
    return "No safe setting mends this. Tell the recipient to confirm it on the real table."
