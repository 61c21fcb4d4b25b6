"""Bounds on a number that depend on another column.

It may have a range of its own within each group, as coordinates stay near their town. Or two
numbers may stop at a straight line, as years worked never exceed age less 16. From a `clarity`
of 1, the people end abruptly at some bound, which makes it a rule; below 1 they only thin out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.disclosure.bounds import DEPTH, blurred_means, ceiling, highest
from sosie.disclosure.floors import FLOORS
from sosie.rules.order import Order, unlisted_orders
from sosie.rules.regions import Scan, common_values, scan, states_of
from sosie.rules.residuals import NARROW, as_offset, looseness
from sosie.rules.rule import Derivation, Pairs, Phrase, Recoding, Rule, is_implied, pairs_in, spell
from sosie.rules.support import MAX_FOUND, MIN_SUPPORT, SAMPLE, SCREEN_ROWS, SEARCH_ROWS, Evidence
from sosie.stats.levels import count_values
from sosie.table.columns.schema import Table

ABRUPT = 0.8
"""Scales the clarity of an end, so that an even spread has 1.2 and a normal tail 0.7 at most."""
WIDE = 0.25
"""Ranges that rule out this share of all pairs are a clear rule, however their ends thin out."""
SMALL_GROUP = 50
"""A smaller group seldom gets a leaf of its own, since that takes a split with k on both sides."""
MIN_MISSED = 4
"""A bound is fitted where the scan misses so many people. Chance does that once in fifty."""
CLEAR = 1.5
"""Bounds so clear are rules or nothing. It is above the clarity of 1 from which they are listed,
so that none is lost between the two."""
_TURN = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_SUM_AND_DIFFERENCE = np.array([[1.0, -1], [-1, 1], [1, 1], [-1, -1]])


@dataclass(frozen=True, repr=False, eq=False)
class Ranges(Rule):
    """The first column lies from `lows` to `highs`, by the state of the second."""

    levels: Floats
    lows: Floats
    highs: Floats
    clarity: float

    def broken(self, values: Floats) -> Bools:
        own, state = values[self.columns[0]], states_of(self.levels, values[self.columns[1]])
        return (own < self.lows[state]) | (own > self.highs[state])

    def refit(self, table: Table, rng: np.random.Generator) -> "Ranges":
        return fit_ranges(table, self.columns[0], self.columns[1], rng)

    def groups(self, values: Floats) -> Floats:
        return states_of(self.levels, values[self.columns[1]]).astype(float)

    def recode(self, table: Table, floor: int, rng: np.random.Generator) -> Recoding | None:
        """Where groups are narrow and too small for a leaf of their own, the distance from the
        group's centre is drawn."""
        j, source = self.columns
        known = ~np.isnan(table.values[j])
        own, state = table.values[j, known], states_of(self.levels, table.values[source, known])
        sizes = np.bincount(state, minlength=len(self.lows))
        if np.sum((sizes >= floor) & (sizes < SMALL_GROUP)) < 2:
            return None
        centres = np.zeros(len(sizes))
        centres[: state.max() + 1] = blurred_means(
            own.clip(self.lows[state], self.highs[state]), state, rng
        )
        centres = table.columns[j].snap(np.where(sizes >= floor, centres, own.mean()))
        if looseness(own, centres[state]) >= NARROW:
            return None
        return as_offset(table, j, source, lambda v: centres[states_of(self.levels, v[source])])


def fit_ranges(table: Table, j: int, source: int, rng: np.random.Generator) -> Ranges:
    """A group has a bound only where many of its people would otherwise lie beyond it."""
    levels = common_values(table.columns[source], count_values(table.values[source]), table.rows)
    needed = Evidence.draw(rng).support
    people = np.argsort(table.values[j])[: np.sum(~np.isnan(table.values[j]))]
    ordered, state = table.values[j, people], states_of(levels, table.values[source, people])
    sizes = np.bincount(state, minlength=len(levels) + 2)
    grouped, ends = ordered[np.argsort(state, kind="stable")], np.cumsum(sizes)
    large = np.flatnonzero(sizes >= FLOORS.show)
    depth = np.minimum(np.arange(DEPTH), sizes[large, None] - 1)
    bounds, clarity, support = np.full((2, len(sizes)), np.inf), 0.0, 0.0
    for side, sign, at in (
        (0, -1, (ends - sizes)[large, None] + depth),
        (1, 1, ends[large, None] - 1 - depth),
    ):
        tops = sign * grouped[at]
        limit = ceiling(tops, rng)
        beyond = 1 - np.searchsorted(sign * ordered[::sign], limit, "right") / max(len(ordered), 1)
        expected, cut = beyond * sizes[large], np.sum(tops > limit[:, None], axis=1)
        kept = (expected >= needed / 5 + 4 * np.maximum(cut, 1)) | (
            (beyond > 0.3) & (tops[:, 0] > tops[:, -1])
        )
        bounds[side, large[kept]] = limit[kept]
        support += expected[kept].sum()
        for g in large[kept & (expected >= max(1.5 * needed, len(ordered) / 50))]:
            clarity = max(clarity, _abruptness(sign * grouped[ends[g] - sizes[g] : ends[g]]))
    clarity = max(clarity, support / max(WIDE * len(ordered), 2 * needed))
    name, group = table.names[j], table.names[source]
    text = f"range of {spell(name)} follows {spell(group)}"
    phrase = Phrase("The range of {} depends on {}", name, group)
    return Ranges(text, phrase, (j, source), levels, -bounds[0], bounds[1], float(clarity))


def _abruptness(heights: Floats) -> float:
    """Above 1 if people are about as dense at the top as in the middle, and less for a tail."""
    if len(heights) // 5 < MIN_SUPPORT:
        return 0.0  # The top fifth are too few to tell.
    top, fifth, half = np.sort(heights)[[-4, -len(heights) // 5, len(heights) // 2]]
    return float(ABRUPT * (fifth - half) / (top - fifth)) if top > fifth else 2.0


@dataclass(frozen=True, repr=False, eq=False)
class LinearBound(Rule):
    """Each row of `slopes` weighs the two columns, and the sum may not exceed its `tops`."""

    slopes: Floats
    tops: Floats
    clarity: float

    def broken(self, values: Floats) -> Bools:
        return np.asarray((self.slopes @ values[list(self.columns)] > self.tops[:, None]).any(0))

    def refit(self, table: Table, rng: np.random.Generator) -> "LinearBound":
        return fit_linear_bound(table, self.columns[0], self.columns[1], rng)


def fit_linear_bound(table: Table, a: int, b: int, rng: np.random.Generator) -> LinearBound:
    """The sides are sought among some of the people, and then placed by all of them."""
    points = table.values[[a, b]]
    points = points[:, ~np.isnan(points).any(axis=0)]
    few = points[:, rng.permutation(points.shape[1])[:SEARCH_ROWS]]
    slopes, clarity = np.empty((0, 2)), 0.0
    if few.shape[1] >= 2 * MIN_SUPPORT and few.std(axis=1).all():
        slopes, clarity = _find_sides(few, rng)
    tops = _tops(slopes @ points, rng) if len(slopes) else np.empty(0)
    one, other = table.names[a], table.names[b]
    phrase = Phrase("{} sets a bound on {}", one, other)
    return LinearBound(f"{spell(one)} bounds {spell(other)}", phrase, (a, b), slopes, tops, clarity)


def _find_sides(points: Floats, rng: np.random.Generator) -> tuple[Floats, float]:
    """The lines that most pairs would cross if the two numbers were unrelated."""
    needed, people, scales = Evidence.draw(rng).support, points.shape[1], points.std(axis=1)
    unrelated = np.stack([rng.choice(row, SCREEN_ROWS) for row in points])
    variances, axes = np.linalg.eigh(np.corrcoef(points))
    # Angles are taken in the cloud once it is made round.
    turned = np.c_[np.cos(_TURN), np.sin(_TURN)] / np.sqrt(variances + 1e-4) @ axes.T / scales
    units = [1, 10 ** np.round(np.log10(scales[0] / scales[1]))]
    plain = np.unique(np.vstack([_SUM_AND_DIFFERENCE, _SUM_AND_DIFFERENCE * units]), axis=0)
    slopes = np.vstack([plain, turned])
    stopped = (slopes @ unrelated > _tops(slopes @ points, rng)[:, None]).mean(axis=1) * people
    sides = stopped >= (needed / 10 if stopped.max() >= 0.4 * needed else np.inf)
    # A sum or a difference is likelier to be the true bound than the angle beside it.
    best = np.argmax(stopped * np.where(np.arange(len(slopes)) < len(plain), 1.2, 1))
    # Beside a value that very many hold, such as 0, any line looks abrupt.
    is_heaped = any(np.unique(row, return_counts=True)[1].max() > people / 3 for row in points)
    is_strong = stopped[best] >= max(1.5 * needed, people / 50) and not is_heaped
    return slopes[sides], _abruptness(slopes[best] @ points) if is_strong else 0.0


def _tops(heights: Floats, rng: np.random.Generator) -> Floats:
    return (tops := ceiling(highest(heights), rng)) + 1e-12 * np.abs(tops) + 1e-9


def discover_bounds(
    table: Table, found: Scan, rules: Sequence[Rule], skipped: Pairs, rng: np.random.Generator
) -> Iterator[LinearBound | Ranges]:
    """A column that is a function of a single one is bounded through that one."""
    full = [rule for rule in rules if isinstance(rule, Derivation) and not rule.is_partial]
    copies, is_tail = [rule for rule in full if len(rule.columns) == 2], found.regions.is_tail
    is_own = is_tail & ~np.isin(found.regions.owners, [rule.columns[0] for rule in copies])
    missed = found.expected() - 3 * np.maximum(found.seen - 1, 0)
    missed *= (found.seen <= 3) & (missed >= MIN_MISSED) & is_own
    skipped = skipped | pairs_in(copies)
    for source, j in found.emptiest(missed * ~is_tail[:, None], skipped, MAX_FOUND):
        ranges = fit_ranges(table, j, source, rng)
        yield from [ranges] * bool(np.isfinite([ranges.lows, ranges.highs]).any())
    for a, b in found.emptiest(np.triu(missed * is_own[:, None]), skipped, MAX_FOUND):
        if len((line := fit_linear_bound(table, a, b, rng)).tops):
            yield line


def loose_bounds(table: Table, rules: Sequence[Rule], rng: np.random.Generator) -> list[Rule]:
    """Generous bounds around related columns. They are no rules, for people only thin out there,
    but a leaf of k people reaches further than any of them does. Dates keep their order."""
    listed, ruled = pairs_in(rule for rule in rules if isinstance(rule, Order)), pairs_in(rules)
    orders = [rule for rule in unlisted_orders(table, rng) if frozenset(rule.columns) not in listed]
    if table.rows > SAMPLE:
        return [*orders]
    skipped = pairs_in(rule for rule in rules if isinstance(rule, LinearBound | Ranges))
    found = scan(table.take(rng.permutation(table.rows)))
    bounds = discover_bounds(table, found, rules, skipped, rng)
    return [*orders, *(rule for rule in bounds if rule.clarity < CLEAR or is_implied(rule, ruled))]
