"""What survey weights say about a sample: its population, and how thinly each cell was sampled."""

import numpy as np
from scipy import sparse

from sosie.arrays import Floats
from sosie.errors import InputError
from sosie.notes import Note
from sosie.stats.newton import Derivatives, maximise
from sosie.table import Source, Table
from sosie.uniqueness.column_levels import column_levels
from sosie.uniqueness.multinomial import PENALTY
from sosie.uniqueness.scores import Sampling

SCALED = 1.5
"""Weights scaled to the sample have a mean of 1, and do not count people. This leaves room for
rounding and dropped rows, and lies under the 2 of a sample of half the population."""
TOLERANCE = 0.1
"""A judgement: a population further than this share from the weights' sum gets a note."""


def read_weights(source: Source) -> tuple[str, Floats] | None:
    """The first column that the schema calls a survey weight, with its values."""
    for column, values in zip(source.table.columns, source.table.values, strict=True):
        if column.is_survey_weight:
            if np.isnan(values).any():
                raise InputError(
                    f"The survey weight {column.name!r} has missing values. Drop those rows, or "
                    "give them a weight of 0."
                )
            return column.name, values
    return None


def population_size(given: int | None, source: Source) -> tuple[int, list[Note]]:
    """The size that was given, or else the sum of the weights."""
    name, weights = read_weights(source) or ("", np.ones(1))
    total, counts_people = float(f"{weights.sum():.3g}"), weights.mean() >= SCALED
    if given is None and not counts_people:
        cause = f"The weights in {name!r} do not add up to a population" if name else None
        cause = cause or "The size of the population is needed"
        raise InputError(f"{cause}. Give it with --population.", on_page=f"{cause}. Fill it in.")
    if given is None:
        text = f"Took the population to be {total:,.0f}, the sum of {name!r}."
        return int(total), [Note("population_from_weights", text, name)]
    if counts_people and abs(given / total - 1) > TOLERANCE:
        text = (
            f"The weights in {name!r} add up to {total:,.0f}, and were scaled to the population "
            f"of {given:,}. Check which of the two is right."
        )
        return given, [Note("population_differs", text, name)]
    return given, []


def sampling_of(people: Table, weights: Floats | None) -> Sampling | None:
    """Fit the mean weight of those with each row's known values, by a log-linear model on the
    chain's features and with its prior.

    A row's own weight would not do: it also depends on much that an outsider does not know.
    """
    if weights is None:
        return None
    once, relative = np.ones(people.rows, np.int64), weights / weights.mean()
    coded = (column_levels(*each, once) for each in zip(people.columns, people.values, strict=True))
    design = sparse.hstack([sparse.csr_array(c.features)[c.level] for c in coded], "csr", float)

    def derive(slopes: Floats) -> Derivatives:
        means = np.exp(logs := design @ slopes)
        information = (design.T @ (design * means[:, None])).toarray()
        return float(relative @ logs - means.sum()), design.T @ (relative - means), information

    start, ridge = np.zeros(design.shape[1]), 2 * PENALTY
    peak = maximise(derive, start, ridge=ridge, length=lambda step: np.abs(design @ step).max())
    return Sampling(relative, np.exp(design @ peak.point))
