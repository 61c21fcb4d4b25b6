"""The whole answer for one table: the headline, its check, and what would change it.

Every figure that leaves this module is rounded for showing, but for the rows' own scores.
"""

from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Floats
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.small_counts import is_few, public_count
from sosie.options import Model, Progress
from sosie.stats.intervals import Estimate
from sosie.stats.levels import holders, row_keys
from sosie.stats.parallel import single_threaded_algebra
from sosie.table.columns.schema import Table
from sosie.uniqueness.levers import Lever, Levers, find_levers
from sosie.uniqueness.models import fit, score
from sosie.uniqueness.person import Chances, score_person
from sosie.uniqueness.public import shown_bands, shown_estimate, shown_share
from sosie.uniqueness.sampling import sampling_of
from sosie.uniqueness.scores import Scores, exact_scores
from sosie.uniqueness.self_check import TAG, SelfCheck, check_model

CROWDS = (1, 2, FLOORS.show, 20, 100)
"""The sizes at which each band of crowds starts. No band tells groups of 2 to 9 people apart."""
NOTABLE = 0.01


@dataclass(frozen=True)
class Exposure:
    """What releasing the rows without names risks. `correctness` is the rows' mean, `tagged`
    counts those scored above `TAG`, and `alone` those without a twin in the table.
    A `k_anonymity` of 2 stands for 2 to 9."""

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
    """`identifiers` are the table's columns that were taken for one, known or not.

    `unique_rows` are expected to be unique in the population, and `crowds` counts the rows in each
    band of `CROWDS`, by how many people a match could be. `singles_out` says that the known columns
    single out ten of the table's people or one in a hundred, and `singles_out_members` that they
    do for whoever knows who is in the table. `notable_further` names the further columns that add
    so many.
    """

    exposure: Exposure
    scores: Scores
    by_population: dict[int, Estimate]
    levers: Levers
    check: SelfCheck | None
    person: Chances | None
    identifiers: tuple[str, ...]
    unique_rows: int
    crowds: dict[int, int]
    singles_out: bool
    singles_out_members: bool
    notable_further: tuple[str, ...]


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
    rows, share, unique = people.rows, scores.population.value, round(scores.uniqueness.sum())
    crowds = np.histogram(np.round(1 / scores.correctness.clip(1e-12)), [*CROWDS, np.inf])[0]
    return Assessment(
        exposure,
        scores,
        {n: shown_estimate(s.population, rows, n, exposure.alone) for n, s in by_size.items()},
        _shown_levers(levers, exposure, share),
        check,
        chances,
        identifiers,
        public_count(unique, rows),
        dict(zip(CROWDS, shown_bands(crowds.tolist()), strict=True)),
        unique >= FLOORS.show or _is_notable(share, rows),
        _is_notable(exposure.alone / rows, rows),
        tuple(
            lever.column for lever in levers.further if _is_notable(lever.uniqueness - share, rows)
        ),
    )


def _is_notable(share: float, rows: int) -> bool:
    """Ten rows, or one in a hundred. One to nine all count as nine, or this would tell them."""
    count = FLOORS.show - 1 if is_few(round(share * rows)) else 0
    return max(share, count / rows) >= min(NOTABLE, FLOORS.show / rows)


def _exposure(model: Model, people: Table, population: int, scores: Scores) -> Exposure:
    sizes, rows = holders(row_keys(people.values)), people.rows
    alone, smallest = public_count(int(np.sum(sizes == 1)), rows), int(sizes.min())
    return Exposure(
        model,
        people.names,
        rows,
        population,
        shown_estimate(scores.population, rows, population, alone),
        # In a whole population this is the number of groups, of which a few may be single people.
        shown_share(float(scores.correctness.mean()), rows, population),
        public_count(int(np.sum(scores.uniqueness > TAG)), rows),
        alone,
        min(smallest, 2) if is_few(smallest) else smallest,
    )


def _shown_levers(levers: Levers, exposure: Exposure, share: float) -> Levers:
    """`share` is the exact headline. Levers that leave it alone show what the headline shows."""

    def shown(lever: Lever) -> Lever:
        if lever.uniqueness == share:
            return replace(lever, uniqueness=exposure.uniqueness.value)
        rounded = shown_share(lever.uniqueness, exposure.rows, exposure.population)
        return replace(lever, uniqueness=rounded)

    return Levers(*(tuple(map(shown, kind)) for kind in vars(levers).values()))
