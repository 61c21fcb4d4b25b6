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

CROWDS = (1, 3, 5, 10, 20, 100)
"""The sizes at which each band of crowds starts."""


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
    """`identifiers` are the table's columns that were taken for one, known or not."""

    exposure: Exposure
    scores: Scores
    by_population: dict[int, Estimate]
    levers: Levers
    check: SelfCheck | None
    person: Chances | None
    identifiers: tuple[str, ...]

    @property
    def unique_rows(self) -> int:
        """How many of the table's people are expected to be unique in the population."""
        return round(float(self.scores.uniqueness.sum()))

    @property
    def crowds(self) -> dict[int, int]:
        """The rows in each band of `CROWDS`, by how many people a match could be."""
        sizes = np.round(1 / self.scores.correctness.clip(1e-12))
        rows = np.histogram(sizes, [*CROWDS, np.inf])[0]
        return dict(zip(CROWDS, rows.tolist(), strict=True))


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
    others: Table,
    identifiers: tuple[str, ...],
    population: int,
    person: Table | None,
    rng: np.random.Generator,
    progress: Progress,
    weights: Floats | None = None,
) -> Assessment:
    """`people` holds the known columns, and `others` those that could become known."""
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
        progress("Trying other sets of columns", 1, 3)
        levers = find_levers(model, people, others, population, scores, varying, weights)
        progress("Checking the model", 2, 3)
        check = check_model(model, people, population, checking)
        chances = None
        if person is not None:
            chances = score_person(model, people, scores, person, population, describing, weights)
    exposure = _exposure(model, people, population, scores)
    shares = {n: found.population for n, found in by_size.items()}
    return Assessment(exposure, scores, shares, levers, check, chances, identifiers)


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
