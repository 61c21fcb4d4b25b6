"""One privacy game: real people, which of them a release was made from, and that release.

An audit with a holdout plays one game. A cross-validation plays one for each fold of each deal,
all on the same `Population`.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from sosie.arrays import Bools, Floats, Ints, Singles
from sosie.attacks.findings import Assumption
from sosie.attacks.matching.disguises import rounded
from sosie.attacks.matching.space import Space, fit_space
from sosie.attacks.scored.correlations import Whitening, fit_whitening
from sosie.stats.levels import Keys, holders, row_keys
from sosie.table.columns.schema import Table

TARGETS = 8_000
"""The most members, and the most controls, that are attacked. That gives an AUC to within 0.01."""
SAMPLE = 10_000
"""The released rows that a model learns from, and the people attacked where there is no holdout.
More would add little to an AUC, and take longer in every game."""


@dataclass(frozen=True, repr=False)
class Population:
    """Members and controls together, and what an attacker knows before seeing a release.

    Nothing here depends on who is a member, so on fresh people every attack scores the two
    groups alike. `spacing` holds each target's distances to the two nearest other people, and
    `sharing[j]` how many people hold each person's value of column j. `points` and `whitened` are
    the targets' coordinates for distances and for correlations, and `keys` hash whole rows.
    `as_assumed` has the same people in the columns that the attacker of the `assumption` knows.
    """

    people: Table
    targets: Ints
    space: Space
    points: Singles
    spacing: Floats
    sharing: Ints
    keys: Keys
    is_unique: Bools
    whiten: Whitening
    whitened: Floats
    assumption: Assumption | None = None
    as_assumed: "Population | None" = None


@dataclass(frozen=True, repr=False)
class Game:
    """`points` are the release's, and `distances` run from each target to the nearest of them."""

    population: Population
    is_member: Bools
    synthetic: Table
    points: Singles
    distances: Floats

    def tally(self, scores: dict[str, Floats | Bools], people: Ints | None = None) -> "Tally":
        """From each variant's score on `people`, by default the targets."""
        people = self.population.targets if people is None else people
        values = np.array(list(scores.values()), np.float64).reshape(len(scores), len(people))
        return Tally(tuple(scores), people, self.is_member[people], values)


@dataclass(frozen=True)
class Tally:
    """`scores[v, i]` is how well variant v of an attack did on `people[i]`.

    If it `is_auc`, the mean score of members is an AUC, and that of controls its complement.
    """

    variants: tuple[str, ...]
    people: Ints = field(repr=False)
    is_member: Bools = field(repr=False)
    scores: Floats = field(repr=False)
    is_auc: bool = False


def gather_population(
    people: Table, targets: Ints, assumption: Assumption | None = None
) -> Population:
    if assumption:
        seen = gather_population(people.select(assumption.places(people.names)), targets)
        return replace(gather_population(people, targets), assumption=assumption, as_assumed=seen)
    space, keys = fit_space(people), row_keys(people.values)
    everyone = space.place(people)
    points = np.ascontiguousarray(everyone[:, targets])
    spacing = space.nearest(points, everyone, 3)[0][:, 1:]
    sharing = np.array([holders(values) for values in people.values])
    attacked, is_unique = people.take(targets), holders(keys) == 1
    whiten = fit_whitening(attacked)
    return Population(
        people, targets, space, points, spacing, sharing, keys, is_unique, whiten, whiten(attacked)
    )


def start_game(
    population: Population, is_member: Bools, release: Table, rng: np.random.Generator
) -> Game:
    # Shuffled, so that ties fall at random.
    synthetic = rounded(release.take(rng.permutation(release.rows)), population.people)
    points = population.space.place(synthetic)
    distances = population.space.nearest(population.points, points, 1)[0][:, 0]
    return Game(population, is_member, synthetic, points, distances)
