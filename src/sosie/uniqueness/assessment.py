"""The whole answer for one table: the headline, its check, and what would change it."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats
from sosie.options import Model, Progress
from sosie.stats.intervals import Estimate
from sosie.stats.levels import holders, row_keys
from sosie.stats.parallel import single_threaded_algebra
from sosie.table.columns.schema import Table
from sosie.uniqueness.levers import Levers, find_levers
from sosie.uniqueness.models import fit, score
from sosie.uniqueness.person import Chances, score_person
from sosie.uniqueness.sampling import sampling_of
from sosie.uniqueness.scores import Scores, exact_scores
from sosie.uniqueness.self_check import TAG, SelfCheck, check_model


@dataclass(frozen=True)
class Exposure:
    """What releasing the rows without names risks. `correctness` is the rows' mean, `tagged`
    counts those scored above `TAG`, and `alone` those without a twin in the table."""

    model: Model
    known: tuple[str, ...]
    rows: int
    population: int
    uniqueness: Estimate
    correctness: float
    tagged: int
    alone: int
    k_anonymity: int

    @property
    def is_exact(self) -> bool:
        return self.rows == self.population


@dataclass(frozen=True)
class Assessment:
    exposure: Exposure
    scores: Scores
    by_population: dict[int, Estimate]
    levers: Levers
    check: SelfCheck | None
    person: Chances | None


def measure_exposure(
    model: Model,
    people: Table,
    population: int,
    rng: np.random.Generator,
    weights: Floats | None = None,
) -> Exposure:
    """The headline alone. From a generator in the same state, it is that of `assess`."""
    with single_threaded_algebra():
        scores = score(model, people, population, rng.spawn(1)[0], weights=weights)
    return _exposure(model, people, population, scores)


def assess(
    model: Model,
    people: Table,
    population: int,
    person: Table | None,
    rng: np.random.Generator,
    progress: Progress,
    weights: Floats | None = None,
) -> Assessment:
    fitting, varying, checking, describing = rng.spawn(4)
    sizes = sorted({max(population // 2, people.rows), population, 2 * population})
    with single_threaded_algebra():
        progress("Fitting", 0, 3)
        fitted = fit(model, people, fitting, quick=population == people.rows)
        sampling = sampling_of(people, weights)
        by_size = {
            n: exact_scores(people) if n == people.rows else fitted.scores(n, sampling)
            for n in sizes
        }
        scores = by_size[population]
        progress("Trying fewer and coarser columns", 1, 3)
        levers = find_levers(model, people, population, scores.population.value, varying, weights)
        progress("Checking the model", 2, 3)
        check = check_model(model, people, population, checking)
        chances = None
        if person is not None:
            chances = score_person(model, people, scores, person, population, describing, weights)
    exposure = _exposure(model, people, population, scores)
    shares = {n: found.population for n, found in by_size.items()}
    return Assessment(exposure, scores, shares, levers, check, chances)


def _exposure(model: Model, people: Table, population: int, scores: Scores) -> Exposure:
    sizes = holders(row_keys(people.values))
    return Exposure(
        model,
        people.names,
        people.rows,
        population,
        scores.population,
        float(scores.correctness.mean()),
        int(np.sum(scores.uniqueness > TAG)),
        int(np.sum(sizes == 1)),
        int(sizes.min()),
    )
