"""Redraw cells until no row is one that must not be released."""

from collections.abc import Callable

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.errors import InputError
from sosie.synthesis.drawing import Draft, redraw
from sosie.synthesis.model import Model

ROUNDS = 40


def mend(
    model: Model, draft: Draft, is_faulty: Callable[[Floats], Bools], rng: np.random.Generator
) -> Ints:
    """The rows of the draft to release. One that cannot be mended gives way to a sound one."""
    released = np.arange(draft.values.shape[1])
    faulty = released[is_faulty(draft.values)]
    for _ in range(ROUNDS):
        if not len(faulty):
            return released
        columns = rng.choice(model.order, len(faulty))
        for j in np.unique(columns):
            redraw(model, draft, int(j), faulty[columns == j], rng)
        faulty = faulty[is_faulty(draft.values[:, faulty])]
    sound = np.delete(released, faulty)
    if not len(sound):
        raise InputError(
            "Every row that can be drawn equals a real person's. Raise k, or add rows or columns."
        )
    released[faulty] = rng.choice(sound, len(faulty))
    return released
