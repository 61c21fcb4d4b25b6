"""Fit the model that the user chose."""

import numpy as np

from sosie.arrays import Floats
from sosie.options import Model
from sosie.table.columns.schema import Table
from sosie.uniqueness.chain import fit_chain
from sosie.uniqueness.copula import fit_copula
from sosie.uniqueness.sampling import sampling_of
from sosie.uniqueness.scores import Fitted, Scores, exact_scores


def fit(model: Model, people: Table, rng: np.random.Generator, *, quick: bool = False) -> Fitted:
    if model is Model.COPULA:
        return fit_copula(people, rng, quick=quick)
    return fit_chain(people, rng, quick=quick)


def score(
    model: Model,
    people: Table,
    population: int,
    rng: np.random.Generator,
    *,
    quick: bool = False,
    weights: Floats | None = None,
) -> Scores:
    if population == people.rows:
        return exact_scores(people)
    return fit(model, people, rng, quick=quick).scores(population, sampling_of(people, weights))
