"""Two numbers whose pairs stop at a line: years worked never exceed age less 16."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.disclosure.bounds import ceiling, highest
from sosie.rules.corners import Tails, abruptness, best_pairs
from sosie.rules.rule import Phrase, Rule, spell
from sosie.rules.support import MIN_SUPPORT, draw_floor, least_support
from sosie.table.columns.schema import Table

ANGLES = 36
FIT_ROWS = 1_500
MAX_SIDES = 6
_TURN = np.arange(ANGLES) * 2 * np.pi / ANGLES
_CIRCLE = np.c_[np.cos(_TURN), np.sin(_TURN)]
_SUM_AND_DIFFERENCE = np.array([[1.0, -1], [-1, 1], [1, 1], [-1, -1]])


@dataclass(frozen=True, repr=False, eq=False)
class Wall(Rule):
    """Each row of `slopes` weighs the two columns, and the sum may not exceed its `tops`.

    From a `clarity` of 1, the people end abruptly at some side; below it they thin out.
    """

    slopes: Floats
    tops: Floats
    clarity: float

    def broken(self, values: Floats) -> Bools:
        return (
            np.max(self.slopes @ values[list(self.columns)] - self.tops[:, None], 0, initial=0) > 0
        )

    def refit(self, table: Table, rng: np.random.Generator) -> "Wall":
        return fit_wall(table, self.columns[0], self.columns[1], rng)


def fit_wall(table: Table, a: int, b: int, rng: np.random.Generator) -> Wall:
    """The sides are those that most pairs would cross if the two numbers were unrelated."""
    points = table.values[[a, b]]
    points = points[:, ~np.isnan(points).any(axis=0)]
    slopes, tops, clarity = np.empty((0, 2)), np.empty(0), 0.0
    few = (
        points
        if points.shape[1] <= FIT_ROWS
        else points[:, rng.integers(points.shape[1], size=FIT_ROWS)]
    )
    if few.shape[1] >= 2 * MIN_SUPPORT and few.std(axis=1).all():
        floor, slopes = draw_floor(rng), _directions(few)
        heights = slopes @ few
        tops = _with_slack(ceiling(highest(heights), rng))
        unrelated = np.stack([rng.choice(row, FIT_ROWS) for row in few])
        beyond = slopes @ unrelated > tops[:, None]
        sides = _sides(beyond, few.shape[1] / FIT_ROWS, floor)
        crossed = beyond.mean(axis=1) * few.shape[1]
        strong = [
            i for i in sides if crossed[i] >= max(1.5 * least_support(floor), few.shape[1] / 50)
        ]
        clarity = max((abruptness(heights[i]) for i in strong), default=0.0)
        slopes, tops = slopes[sides], tops[sides]
        if few is not points:
            tops = _with_slack(ceiling(highest(slopes @ points), rng))
    one, other = table.names[a], table.names[b]
    phrase = Phrase("{} sets a bound on {}", one, other)
    return Wall(f"{spell(one)} bounds {spell(other)}", phrase, (a, b), slopes, tops, clarity)


def discover_walls(
    table: Table, tails: Tails, skipped: set[frozenset[int]], rng: np.random.Generator
) -> Iterator[Wall]:
    room = tails.empty_corners(tails.flags) * (tails.owners[:, None] < tails.owners)
    for a, b in best_pairs(room, tails.owners, tails.owners, skipped, np.maximum):
        if len((wall := fit_wall(table, a, b, rng)).tops):
            yield wall


def _directions(points: Floats) -> Floats:
    """The sum and the difference, then even angles once the cloud is made round."""
    scales = points.std(axis=1)
    variances, axes = np.linalg.eigh(np.corrcoef(points))
    return np.vstack([_SUM_AND_DIFFERENCE, _CIRCLE / np.sqrt(variances + 1e-4) @ axes.T / scales])


def _with_slack(tops: Floats) -> Floats:
    return tops + 1e-12 * np.abs(tops) + 1e-9


def _sides(beyond: Bools, weight: float, floor: int) -> list[int]:
    """Directions, each of which stops many of the pairs that those before it let through."""
    sides, left = list[int](), beyond[:, beyond.any(axis=0)]
    # A sum or a difference is likelier to be the true wall than the angle beside it.
    favour = np.where(np.arange(len(beyond)) < len(_SUM_AND_DIFFERENCE), 1.2, 1)
    while len(sides) < MAX_SIDES:
        stopped = left.sum(axis=1) * weight
        best = int(np.argmax(stopped * favour))
        if stopped[best] < (floor / 6 if sides else 0.7 * floor):
            break
        sides.append(best)
        left = left[:, ~left[best]]
    return sides
