"""Give groups of people the shares of a release that the user asked for.

One generator is fitted to everybody. Each group is then drawn, checked for copies and calibrated as
a release of its own, so that no more is copied from its people for standing behind more rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from sosie.errors import InputError
from sosie.synthesis.checks.soundness import Drawn
from sosie.synthesis.method import Fitted, Group, Method, Synthetic, merged

BATCH = 2_000, 100_000
"""The fewest and the most people drawn at once: fewer waste time, and more memory."""
MOST_DRAWS = 10_000_000
"""The most people who are drawn in vain for one pool: about half a minute's work."""


def draw_members(group: Group, draw: Callable[[int], Drawn], wanted: int) -> Drawn:
    """So many members of the group, from batches of people of every kind."""
    found: list[Drawn] = []
    held = tried = 0
    while held < wanted:
        needed = (wanted - held) * (tried + 1) // (held + 1)
        if tried > BATCH[1] and tried + needed > MOST_DRAWS + wanted:
            raise InputError(
                f"People for whom {group.text} are drawn too rarely to fill their share. "
                "Ask for a wider group, a smaller share or fewer rows."
            )
        batch = draw(int(np.clip(1.05 * needed, *BATCH)))
        found.append(batch.take(np.flatnonzero(group.holds(batch.people))[: wanted - held]))
        held, tried = held + found[-1].people.rows, tried + batch.people.rows
    return reduce(Drawn.followed_by, found)


def in_shares(method: Method, fit: Callable[[Group | None], Fitted]) -> Fitted:
    """`fit` calibrates to the members of one group or, for None, to everybody."""
    groups = method.groups
    return _InShares(groups, [*map(fit, groups)], method.syntheses) if groups else fit(None)


@dataclass(frozen=True, repr=False)
class _InShares:
    groups: Sequence[Group]
    fits: Sequence[Fitted]
    syntheses: int

    def sample(self, rows: int, rng: np.random.Generator) -> Synthetic:
        quotas = np.diff(np.round(np.cumsum([0, *(group.share for group in self.groups)]) * rows))
        parts = [fit.sample(int(n), rng) for fit, n in zip(self.fits, quotas, strict=True) if n]
        table = reduce(lambda one, other: one.followed_by(other), (part.table for part in parts))
        groups = np.repeat(np.flatnonzero(quotas), [part.table.rows for part in parts])
        places = [
            np.flatnonzero(groups == n).reshape(self.syntheses, -1) for n in np.unique(groups)
        ]
        order = rng.permuted(np.hstack(places), axis=1).ravel()
        return Synthetic(table.take(order), None, *merged(parts))
