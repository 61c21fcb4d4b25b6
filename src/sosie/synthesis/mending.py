"""Redraw cells until no row is one that must not be released."""

from collections.abc import Callable

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.errors import InputError
from sosie.synthesis.drawing import Draft, redraw
from sosie.synthesis.model import Model

ROUNDS = 30


def mend(
    model: Model, draft: Draft, faults: Callable[[Floats], Bools], rng: np.random.Generator
) -> Ints:
    """The rows of the draft to release. One that cannot be mended gives way to a sound one.

    `faults` marks, in drawn values, the cells that may be to blame for their row.
    """
    released = faulty = np.arange(draft.values.shape[1])
    for attempt in range(ROUNDS + 1):
        blamed = faults(draft.values[:, faulty])
        faulty, blamed = faulty[blamed.any(axis=0)], blamed[:, blamed.any(axis=0)]
        if not len(faulty) or attempt == ROUNDS:
            break
        columns = (blamed + rng.random(blamed.shape)).argmax(axis=0)
        for j in np.unique(columns):
            redraw(model, draft, int(j), faulty[columns == j], rng)
    sound = np.delete(released, faulty)
    if not len(sound):
        raise InputError(
            "Every row that can be drawn is a real person's or breaks a rule. "
            "Add rows, or remove rules with --schema."
        )
    released[faulty] = rng.choice(sound, len(faulty), replace=len(faulty) > len(sound))
    return released
