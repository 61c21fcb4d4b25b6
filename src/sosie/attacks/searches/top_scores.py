"""Look for a release that is close to its members, or keeps away from them, in some columns only.

The other columns would hide that from a distance over all of them. The columns are chosen on some
people and put to the test on the others, so the choice cannot favour either group by luck.
"""

from dataclasses import replace

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.attacks.counts import HANDFUL, Count, any_of, at_the_top
from sosie.attacks.game import Game
from sosie.attacks.matching.distance_kernels import Singles
from sosie.attacks.searches.close_links import AVOIDED_SHARE

CHOOSERS = (1_500, 3_000)
PAIRS = 30_000_000
"""The people who choose the columns are fewer for a large release, to keep to so many pairs."""
SHORTLIST = 16
"""While columns are chosen, a person is compared with so many rows, the nearest in all columns."""
CAP = np.float32(0.4)
"""For that list a column adds this much at most, so that it may disagree at little cost."""
CLOSEST = np.array([0.01, 0.02, 0.05, 0.1, 0.2])
"""The shares of the people, closest to the release first, among whom a group is counted."""
SETS = (150, 60, 60, 60)
"""So many sets of columns are drawn for each group, round by round."""
ELITE = 6
"""Each round draws sets that resemble so many of the best sets so far."""
PROMISING = 3.5
"""Columns are tested only if a group leads there by so many standard errors."""


def in_some_columns(game: Game, rng: np.random.Generator) -> tuple[list[Count], list[Count]]:
    """Exposed and avoided people: how many of those closest to the release, in the columns that
    show it best, are members, and how many are controls."""
    population, space = game.population, game.population.space
    member = game.is_member[population.targets]
    choosers = min(int(np.clip(PAIRS // game.synthetic.rows, *CHOOSERS)), len(member) // 2)
    some, rest = np.split(rng.permutation(len(member)), [choosers])
    if any(min(member[g].sum(), (~member[g]).sum()) < 2 * HANDFUL for g in (some, rest)):
        return [], []
    points, lenient = population.points[:, some], replace(space, caps=space.caps.clip(max=CAP))
    rows = lenient.nearest(points, game.points, min(SHORTLIST, game.synthetic.rows))[1]
    squares = (game.points[:, rows.T] - points[:, None]) ** 2
    squares = np.minimum(squares, space.caps[:, None, None], order="C")

    def among_closest(group: Bools, columns: Ints, least_share: float) -> list[Count]:
        if not len(columns):
            return []
        distances = space.nearest(population.points[:, rest], game.points, 1, columns)[0][:, 0]
        size, names = int(group[rest].sum()), tuple(population.people.names[j] for j in columns)
        least, most = max(2 * HANDFUL, least_share * size), CLOSEST[-1] * len(rest)
        counts = at_the_top(-distances, group[rest], size / (len(rest) - size), least, most)
        return any_of(replace(count, columns=names) for count in counts)

    close, far = _best_columns(squares, member[some], rng)
    return among_closest(member, close, 0), among_closest(~member, far, AVOIDED_SHARE)


def _best_columns(squares: Singles, member: Bools, rng: np.random.Generator) -> list[Ints]:
    """The columns in which members clearly lead among the closest people, and those for controls.

    `squares[j, r, p]` is what column j adds to the distance from person p to their row r. Sets of
    columns are drawn at random, in each round more like the best so far.
    """
    width = len(squares)
    sets, leads = np.empty((0, width), bool), np.empty((2, 0))
    chances = np.full((2, 1, width), 0.55)
    for count in SETS:
        drawn = (rng.random((2, count, width)) < chances).reshape(-1, width)
        every, first = np.unique(np.vstack([sets, drawn]), axis=0, return_index=True)
        new = every[(first >= len(sets)) & every.any(axis=1)]
        sets, leads = np.vstack([sets, new]), np.hstack([leads, _leads(squares, member, new)])
        best = np.argsort(-leads, axis=1)[:, :ELITE]
        chances = sets[best].mean(axis=1, keepdims=True).clip(0.2, 0.8)
    return [np.flatnonzero(sets[x.argmax()] & (x.max() > PROMISING)) for x in leads]


def _leads(squares: Singles, member: Bools, sets: Bools) -> Floats:
    """For each set, the greatest lead of members and that of controls, in standard errors."""
    _, rows, people = squares.shape
    sizes, share = np.ceil(CLOSEST * people).astype(np.int64), member.mean()
    distances = np.full((len(sets), people), np.inf, np.float32)
    for row in range(rows):
        np.minimum(distances, sets.astype(np.float32) @ squares[:, row], out=distances)
    closest = np.argsort(distances, axis=1)[:, : sizes[-1]]
    members = member[closest].cumsum(axis=1)[:, sizes - 1]
    leads = (members - share * sizes) / np.sqrt(share * (1 - share) * sizes)
    return np.array([leads.max(axis=1), -leads.min(axis=1)])
