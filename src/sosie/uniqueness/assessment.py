"""All that `sosie risk` reports on one table: the share of unique people, the model's self-check,
the scenarios, and what they mean for releasing the rows.

Every figure that leaves this module is rounded for showing, but for the rows' own scores.
"""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from sosie.disclosure.floors import FLOORS
from sosie.disclosure.small_counts import is_few, public_count
from sosie.options import Model, Progress
from sosie.stats.intervals import Estimate
from sosie.stats.levels import holders, row_keys
from sosie.stats.parallel import single_threaded_algebra
from sosie.table.columns.schema import Table
from sosie.uniqueness.person import PersonScores, score_person
from sosie.uniqueness.population_sample import PopulationSample
from sosie.uniqueness.rounding import shown_bands, shown_estimate, shown_share
from sosie.uniqueness.sampling import sampling_of
from sosie.uniqueness.scenarios import Scenario, Scenarios, try_scenarios
from sosie.uniqueness.scores import TINY, Scores
from sosie.uniqueness.self_check import TAG, SelfCheck, check_model

CROWDS = (1, 2, FLOORS.show, 20, 100)
"""The report counts rows by the size of their cell in the population, in bands that start here."""
NOTABLE = 0.01
"""From this share on, unique people are a finding even if they fill under ten rows. A judgement."""


class RiskFinding(StrEnum):
    """From the gravest on. None of them says that a table is anonymous."""

    IDENTIFIERS = "identifiers"
    SINGLED_OUT = "singled_out"
    MEMBERS = "members"
    FURTHER_COLUMN = "further_column"
    FEW = "few"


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
    scenarios: Scenarios
    check: SelfCheck | None
    person: PersonScores | None
    identifiers: tuple[str, ...]
    unique_rows: int
    crowds: dict[int, int]
    singles_out: bool
    singles_out_members: bool
    notable_further: tuple[str, ...]

    @property
    def finding(self) -> RiskFinding:
        return RiskFinding.IDENTIFIERS if self.identifiers else self.finding_without_identifiers

    @property
    def finding_without_identifiers(self) -> RiskFinding:
        if self.singles_out:
            return RiskFinding.SINGLED_OUT
        if self.singles_out_members:
            return RiskFinding.MEMBERS
        return RiskFinding.FURTHER_COLUMN if self.notable_further else RiskFinding.FEW

    @property
    def remedies(self) -> list[Scenario]:
        """The coarsening and the removal that help most, if they take off a tenth of the share."""
        ways = (self.scenarios.coarsened, self.scenarios.without) if self.singles_out else ()
        best = (min(way, key=lambda each: each.uniqueness) for way in ways if way)
        return [each for each in best if each.uniqueness <= 0.9 * self.exposure.uniqueness.value]


def assess(
    sample: PopulationSample,
    others: Table,
    identifiers: tuple[str, ...],
    person: Table | None,
    rng: np.random.Generator,
    progress: Progress,
) -> Assessment:
    """`others` holds the columns that could become known."""
    fitting, varying, checking, describing = rng.spawn(4)
    people, population = sample.people, sample.population
    sizes = sorted({max(population // 2, people.rows), population, 2 * population})
    with single_threaded_algebra():
        progress("Fitting", 0, 3)
        fitted = sample.fit(fitting, quick=sample.is_everybody)
        sampling = sampling_of(people, sample.weights)
        by_size = {n: fitted.scores(n, sampling) for n in sizes}
        scores = by_size[population]
        progress("Trying other sets of columns", 1, 3)
        scenarios = try_scenarios(sample, others, scores, varying)
        progress("Checking the model", 2, 3)
        check = check_model(sample, checking)
        chances = None if person is None else score_person(sample, scores, person, describing)
    exposure = exposure_of(sample, scores)
    rows, share, unique = people.rows, scores.population.value, round(scores.uniqueness.sum())
    crowds = np.histogram(np.round(1 / scores.correctness.clip(TINY)), [*CROWDS, np.inf])[0]
    return Assessment(
        exposure,
        scores,
        {n: shown_estimate(s.population, rows, n, exposure.alone) for n, s in by_size.items()},
        _shown(scenarios, exposure, share),
        check,
        chances,
        identifiers,
        public_count(unique, rows),
        dict(zip(CROWDS, shown_bands(crowds.tolist()), strict=True)),
        unique >= FLOORS.show or _is_notable(share, rows),
        _is_notable(exposure.alone / rows, rows),
        tuple(x.column for x in scenarios.further if _is_notable(x.uniqueness - share, rows)),
    )


def _is_notable(share: float, rows: int) -> bool:
    """Ten rows, or one in a hundred. One to nine all count as nine, or this would tell them."""
    count = FLOORS.show - 1 if is_few(round(share * rows)) else 0
    return max(share, count / rows) >= min(NOTABLE, FLOORS.show / rows)


def exposure_of(sample: PopulationSample, scores: Scores) -> Exposure:
    people, population = sample.people, sample.population
    sizes, rows = holders(row_keys(people.values)), people.rows
    alone, smallest = public_count(int(np.sum(sizes == 1)), rows), int(sizes.min())
    return Exposure(
        sample.model,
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


def _shown(scenarios: Scenarios, exposure: Exposure, share: float) -> Scenarios:
    """`share` is the exact headline. Scenarios that leave it alone show what the headline shows."""

    def shown(scenario: Scenario) -> Scenario:
        if scenario.uniqueness == share:
            return replace(scenario, uniqueness=exposure.uniqueness.value)
        rounded = shown_share(scenario.uniqueness, exposure.rows, exposure.population)
        return replace(scenario, uniqueness=rounded)

    return Scenarios(*(tuple(map(shown, kind)) for kind in vars(scenarios).values()))
