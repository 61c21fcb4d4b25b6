"""Guess a person's hidden column from the released row nearest in all the others."""

import numpy as np

from sosie.attacks.trial import Tally, Trial

TOLERANCE = 0.1
"""A number counts as guessed within this many standard deviations."""


def inference(trial: Trial) -> Tally:
    crowd = trial.crowd
    rows = crowd.space.nearest_without(crowd.points, trial.points)
    right = np.abs(np.take_along_axis(trial.points, rows, axis=1) - crowd.points) <= TOLERANCE
    return trial.tally(dict(zip(crowd.people.names, right, strict=True)))
