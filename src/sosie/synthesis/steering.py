"""Swap values between rows of one leaf until the kept models come out nearly as they should."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.stats.levels import row_keys
from sosie.stats.parallel import compiled
from sosie.synthesis.drawing import Draft, leaf_pairs
from sosie.synthesis.model import Model
from sosie.synthesis.steering_goals import Aim, take_bearing
from sosie.table.columns.schema import Table

SLACK = 0.1
"""In standard errors, around an aim that is already blurred."""
ROUNDS = 12
MAX_PAIRS = 4_000
PROBE_ROWS = 500
MIN_GAIN = 0.02


@dataclass(frozen=True)
class Finishing:
    """How drawn values become the released table, and which rows must not be released."""

    table: Callable[[Floats], Table]
    is_faulty: Callable[[Floats], Bools]


def steer(
    model: Model, draft: Draft, aims: Sequence[Aim], finishing: Finishing, rng: np.random.Generator
) -> None:
    """Change the draft in place. No swap makes a faulty row."""
    if not aims:
        return
    levers = _levers(model, draft, aims, finishing)
    for _ in range(ROUNDS):
        gain = 0.0
        for j in rng.permutation(levers).tolist():
            table = finishing.table(draft.values)
            bearings = [b for aim in aims if (b := take_bearing(aim, table))]
            if all(np.abs(b.error).max() <= SLACK for b in bearings):
                return
            pairs = leaf_pairs(model, draft, j, rng)
            # Missing values stay where they are: they often follow from another column.
            pairs = pairs[:, ~np.isnan(draft.values[j, pairs]).any(axis=0)][:, :MAX_PAIRS]
            swapped = draft.values[:, pairs.ravel()]
            swapped[j] = draft.values[j, pairs[::-1].ravel()]
            before, after = table.take(pairs.ravel()), finishing.table(swapped)
            changes = np.hstack([b.pull(after) - b.pull(before) for b in bearings])
            changes = np.add(*np.split(changes, 2))
            sound = ~np.logical_or(*np.split(finishing.is_faulty(swapped), 2))
            error = np.concatenate([b.error for b in bearings])
            taken, share = choose_changes(np.ascontiguousarray(changes[sound]), error, SLACK)
            draft.swap(j, pairs[:, sound][:, taken])
            gain += share
        if gain < MIN_GAIN:
            return


def _levers(model: Model, draft: Draft, aims: Sequence[Aim], finishing: Finishing) -> list[int]:
    """The drawn columns that the models read, directly or through a computed column."""
    names = {name for aim in aims for name in aim.coding.formula.names}

    def read(values: Floats) -> bytes:
        table = finishing.table(values)
        return row_keys(table.values[[name in names for name in table.names]]).tobytes()

    probe, levers = draft.values[:, :PROBE_ROWS], []
    unmoved = read(probe)
    for j, name in enumerate(model.real.names):
        moved = probe.copy()
        moved[j] = np.roll(moved[j], 1)
        if name in names or read(moved) != unmoved:
            levers.append(j)
    return levers


@compiled(allocates=True)
def choose_changes(changes: Floats, error: Floats, slack: float) -> tuple[Bools, float]:
    """The changes to make, and the share of the squared excess over `slack` that they remove."""
    taken, start = np.zeros(len(changes), np.bool_), 0.0
    for c in range(len(error)):
        start += max(abs(error[c]) - slack, 0.0) ** 2
    excess = start
    # Asking much of a swap at first reaches the aim with few of them, and so spares the rest
    # of the table.
    for demand in (0.1, 0.01, 0.001):
        for pair in range(len(changes)):
            after = 0.0
            for c in range(len(error)):
                after += max(abs(error[c] + changes[pair, c]) - slack, 0.0) ** 2
            if after < (1 - demand) * excess and not taken[pair]:
                taken[pair], excess = True, after
                for c in range(len(error)):
                    error[c] += changes[pair, c]
    return taken, 1 - excess / start
