"""Score each person of a sample by their chance of being unique in its population.

The scores are exact if the table is the whole population, and else come from a fitted model.
"""

from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.options import Model
from sosie.table.columns.schema import Table
from sosie.uniqueness.chain import fit_chain
from sosie.uniqueness.copula import Copula, fit_copula
from sosie.uniqueness.overdispersion import FittedChain
from sosie.uniqueness.sampling import sampling_of
from sosie.uniqueness.scores import Scores, exact_scores


@dataclass(frozen=True, eq=False, repr=False)
class PopulationSample:
    """`people` holds the known columns only, and `weights` are their survey weights."""

    model: Model
    people: Table
    population: int
    weights: Floats | None = None

    @property
    def is_everybody(self) -> bool:
        return self.people.rows == self.population

    def take(self, rows: Ints) -> "PopulationSample":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, people=self.people.take(rows), weights=weights)

    def fit(self, rng: np.random.Generator, *, quick: bool = False) -> FittedChain | Copula:
        """A `quick` fit is rougher, and serves to compare many."""
        fit = fit_copula if self.model is Model.COPULA else fit_chain
        return fit(self.people, rng, quick=quick)

    def scores(self, rng: np.random.Generator, *, quick: bool = False) -> Scores:
        if self.is_everybody:
            return exact_scores(self.people)
        sampling = sampling_of(self.people, self.weights)
        return self.fit(rng, quick=quick).scores(self.population, sampling)
