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
UNRELATED = 1_000
MAX_SIDES = 6
_TURN = np.arange(ANGLES) * 2 * np.pi / ANGLES
_FINE = np.linspace(-0.45, 0.45, 10) * 2 * np.pi / ANGLES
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
    """The sides are sought among some of the people, and then placed by all of them."""
    points = table.values[[a, b]]
    few = points = points[:, ~np.isnan(points).any(axis=0)]
    if points.shape[1] > FIT_ROWS:
        few = points[:, rng.choice(points.shape[1], FIT_ROWS, replace=False)]
    slopes, tops, clarity = np.empty((0, 2)), np.empty(0), 0.0
    if few.shape[1] >= 2 * MIN_SUPPORT and few.std(axis=1).all():
        slopes, tops, clarity = _find_sides(few, rng)
        if few is not points:
            tops = _tops(slopes @ points, rng)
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


def _find_sides(points: Floats, rng: np.random.Generator) -> tuple[Floats, Floats, float]:
    """The lines that most pairs would cross if the two numbers were unrelated."""
    floor, people, scales = draw_floor(rng), points.shape[1], points.std(axis=1)
    unrelated = np.stack([rng.choice(row, UNRELATED) for row in points])
    variances, axes = np.linalg.eigh(np.corrcoef(points))

    def towards(angles: Floats) -> Floats:
        """Angles are taken in the cloud once it is made round."""
        return np.c_[np.cos(angles), np.sin(angles)] / np.sqrt(variances + 1e-4) @ axes.T / scales

    units = [1, 10 ** np.round(np.log10(scales[0] / scales[1]))]
    plain = np.vstack([_SUM_AND_DIFFERENCE, _SUM_AND_DIFFERENCE * units])
    slopes = np.vstack([plain, towards(_TURN)])
    tops = _tops(slopes @ points, rng)
    beyond = slopes @ unrelated > tops[:, None]
    closer = towards(_TURN[beyond[len(plain) :].sum(axis=1).argmax()] + _FINE)
    slopes, tops = np.vstack([slopes, closer]), np.r_[tops, _tops(closer @ points, rng)]
    beyond = np.vstack([beyond, closer @ unrelated > tops[-len(closer) :, None]])
    sides = _cover(beyond, people / UNRELATED, floor, len(plain))
    least = max(1.5 * least_support(floor), people / 50)
    # Beside a value that very many hold, such as 0, any line looks abrupt.
    is_heaped = any(np.unique(row, return_counts=True)[1].max() > people / 3 for row in points)
    strong = [i for i in sides if beyond[i].mean() * people >= least and not is_heaped]
    clarity = max((abruptness(slopes[i] @ points) for i in strong), default=0.0)
    return slopes[sides], tops[sides], clarity


def _tops(heights: Floats, rng: np.random.Generator) -> Floats:
    tops = ceiling(highest(heights), rng)
    return tops + 1e-12 * np.abs(tops) + 1e-9


def _cover(beyond: Bools, weight: float, floor: int, plain: int) -> list[int]:
    """Directions, each of which stops many of the pairs that those before it let through."""
    sides, left = list[int](), beyond[:, beyond.any(axis=0)]
    # A sum or a difference is likelier to be the true wall than the angle beside it.
    favour = np.where(np.arange(len(beyond)) < plain, 1.2, 1)
    while len(sides) < MAX_SIDES:
        stopped = left.sum(axis=1) * weight
        best = int(np.argmax(stopped * favour))
        if stopped[best] < (floor / 6 if sides else 0.7 * floor):
            break
        sides.append(best)
        left = left[:, ~left[best]]
    return sides
