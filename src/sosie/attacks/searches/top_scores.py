"""Test whether an attack's few highest scores go too often to members, the people whom the release
was made from, or to controls, who were kept out of it. An average over everybody would miss them.

The first shows people whom a release exposes, and the second people whom it avoids. A release may
do either in some columns only, which the others would hide from a distance over all of them. Such
columns are chosen on some people and tested on the rest, so the choice favours no group by luck.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sosie.arrays import Bools, Floats, Ints, Singles
from sosie.attacks.counts import HANDFUL, PROMISING, Count, any_of, at_the_top
from sosie.attacks.game import Game, Tally
from sosie.attacks.scored.membership import DISTANCE

TOP_SHARE = 0.1
"""Members are counted among the highest scores, up to this share. A wider lean shows in the AUC."""
AVOIDED_SHARE = 0.01
"""To be shown absent harms less than to be shown present, so it takes this share of people."""
CHOOSERS = 3_000
"""The most people who choose the columns. More would show a fainter lead, and take longer."""
CANDIDATES = 16
"""While columns are chosen, a person is compared with so many rows, the nearest in all columns."""
CAP = np.float32(0.4)
"""For that list a column adds this much at most, so that it may disagree at little cost."""
CLOSEST = np.array([0.01, 0.02, 0.05, 0.1, 0.2])
"""The shares of the people, closest to the release first, among whom a group is counted."""
SETS = (150, 60, 60, 60)
"""The sets of columns drawn in each round. More would help a wide table, and take longer."""
ELITE = SETS[-1] // 10
"""Each round draws sets that resemble so many of the best so far: a tenth of a round."""


def among_controls(games: Sequence[Tally]) -> tuple[list[Count], list[Count]]:
    """Exposed and avoided people, by every variant's suspicions in these games.

    Members are exposed if they crowd the highest scores. They are avoided if they leave these to
    controls, or if they are the furthest from the release. If the releases owe nothing to their
    members, the folds were dealt independently of all the scores, so one binomial test serves.
    """
    is_member, tables = np.concatenate([game.is_member for game in games]), len(games)
    suspicions = dict(zip(games[0].variants, np.hstack([t.scores for t in games]), strict=True))
    size, odds = len(is_member), is_member.sum() / (~is_member).sum()
    few, most = 2 * HANDFUL * tables, TOP_SHARE * size
    members, controls = (max(few, AVOIDED_SHARE * g.sum()) for g in (is_member, ~is_member))
    exposed, avoided = [], []
    for scores in {row.tobytes(): row for row in suspicions.values()}.values():
        exposed += at_the_top(scores, is_member, odds, few, most, tables)
        avoided += at_the_top(scores, ~is_member, 1 / odds, controls, most, tables)
    avoided += at_the_top(-suspicions[DISTANCE], is_member, odds, members, most, tables)
    return any_of(exposed), any_of(avoided)


def in_some_columns(game: Game, rng: np.random.Generator) -> tuple[list[Count], list[Count]]:
    """Exposed and avoided people: how many of those closest to the release, in the columns that
    show it best, are members, and how many are controls."""
    population, space = game.population, game.population.space
    member = game.is_member[population.targets]
    choosers = min(CHOOSERS, len(member) // 2)
    some, rest = np.split(rng.permutation(len(member)), [choosers])
    if any(min(member[g].sum(), (~member[g]).sum()) < 2 * HANDFUL for g in (some, rest)):
        return [], []
    points, lenient = population.points[:, some], replace(space, caps=space.caps.clip(max=CAP))
    rows = lenient.nearest(points, game.points, min(CANDIDATES, game.synthetic.rows))[1]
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
    columns are drawn at random, in each round more like the best so far (the cross-entropy method).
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
