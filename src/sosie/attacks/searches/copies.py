"""Look for real people's rows in a release, exact or barely changed."""

import numpy as np

from sosie.arrays import Floats
from sosie.attacks.counts import HANDFUL, Count, any_of, at_the_top
from sosie.attacks.game import Game, Tally
from sosie.attacks.searches.pair_odds import Matches, Pairs
from sosie.stats.levels import is_among, row_keys
from sosie.table.columns.schema import Table

NEAR = 1 / 3
"""A near-copy is closer to a person than this share of the way to the next real person. It is
then at least twice as close to them as to anybody else."""


def copies(game: Game) -> Tally:
    """Whether each person whose row is unique in the population has it released."""
    unique = np.flatnonzero(game.population.is_unique)
    copied = is_among(game.population.keys[unique], row_keys(game.synthetic.values))
    return game.tally({"copies": copied}, unique)


def near_copies(game: Game) -> Tally:
    """Whether each target has a released row that is near, but no exact copy."""
    is_near = game.distances < NEAR * game.population.spacing[:, 0]
    return game.tally({"near-copies": is_near & (game.distances > 0)})


def near_copies_beyond_lean(game: Game) -> Tally:
    """Near-copies, less those that a release gives by lying a little closer to all its members.

    With one or two measures, chance gives a near-copy to one person in six, so a lean well within
    the limit on membership would pass for many copies. A lean shows just as much in the ring that
    reaches to the next real person, which copies leave alone. With more measures chance gives
    next to none, and nothing is taken off.
    """
    spacing, distances = game.population.spacing[:, 0], game.distances
    is_near = near_copies(game).scores[0] > 0
    is_left = (distances >= NEAR * spacing) & (spacing > 0)
    in_ring = is_left & (distances < spacing)
    lean = in_ring * is_left.sum() / max(in_ring.sum(), 1) - is_left * in_ring.any()
    # Copies raise only the members' rate, and must not raise what is taken off with it.
    is_control = ~game.is_member[game.population.targets]
    by_chance = np.sum(is_near & is_control) / max(is_control.sum(), 1)
    return game.tally({"near-copies": is_near - by_chance * lean})


def isolated_near_copies(game: Game) -> list[Count]:
    """Members against controls, among the people with a near-copy, the most isolated first.

    With few columns chance gives many near-copies, which would drown those of a few outliers.
    """
    tally = near_copies(game)
    member, is_near = tally.is_member, tally.scores[0] > 0
    spacing, odds = game.population.spacing[is_near, 0], member.sum() / (~member).sum()
    return any_of(at_the_top(spacing, member[is_near], odds, 2 * HANDFUL, 10 * HANDFUL))


def copies_by_chance(people: Table, release: Table) -> Count:
    """Without controls: whole rows that are released, against those that two real people share."""
    found = Matches.of(np.r_[row_keys(people.values), row_keys(release.values)], people.rows)
    size = release.rows / people.rows
    however_often = Pairs(found.is_shown[found.is_pair], size).count()
    if found.real.max() == 1:
        return however_often
    # Twins who are copied too would excuse the other copies, so the rows that are seen just twice
    # are the sharper test, and get nine tenths of the level. But a repeated copy escapes them.
    once = Pairs(found.is_shown[found.is_twice & (found.real > 0)], size).count()
    return min(once.one_of(10 / 9), however_often.one_of(10), key=lambda count: count.chance)


def against_real_rows(game: Game) -> tuple[Tally, Tally]:
    """Without controls: copies and near-copies by the release, beside those by other real rows.

    Each person stands in both groups, as a member against the release and as a control
    against the other real rows, scaled to the release's size.
    """
    population, ratio = game.population, game.synthetic.rows / game.population.people.rows
    matched = is_among(population.keys, row_keys(game.synthetic.values))
    exact = matched, np.minimum(ratio, 1) * ~population.is_unique
    near = near_copies(game).scores[0], ratio * _near_each_other(population.spacing)
    tallies = [
        Tally(
            ("",), np.tile(people, 2), np.repeat([True, False], len(people)), np.hstack(pair)[None]
        )
        for people, pair in ((np.arange(population.people.rows), exact), (population.targets, near))
    ]
    return tallies[0], tallies[1]


def _near_each_other(spacing: Floats) -> Floats:
    """Near-copies among real rows, topped up to the rate that their dimension implies.

    They come in pairs and are few, so their count alone is often too low by luck. In d
    dimensions the rate is NEAR^d, and all the rows tell d (Facco et al. 2017). Twins count too:
    where chance repeats real rows, a release that blurs its values has near-copies in their place.
    """
    near, apart = spacing[:, 0] < NEAR * spacing[:, 1], spacing[:, 0] > 0
    stretch = np.log(spacing[apart, 1] / spacing[apart, 0]).sum()
    implied = apart.mean() * NEAR ** (apart.sum() / stretch) if stretch else 0
    return near + max(implied - near.mean(), 0.0)
