"""Give synthetic rows survey weights that can occur in their stratum and add up as the real ones.

The drawn weights only rank the rows of a stratum. Each rank takes its value from the stratum's
real weights, and the weights are then raked to real totals, which are blurred first.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import ENOUGH_PEOPLE, draw_floors
from sosie.notes import Note
from sosie.stats.levels import row_keys
from sosie.table import Table

BLUR = 0.25
"""Each person counts for 1 ± this in every total and mean, so that none is exact."""
SLACK = 0.15
"""In standard errors, around a total that is already blurred."""
MAX_LEVELS = 100
MAX_DEPTH = 3
FEW_WEIGHTS = 12
LEAST_GAIN = 0.03
"""The share of the log weights' variance that a column must explain to divide a stratum."""
ROWS_PER_TOTAL = 30
MAX_TOTALS = 150
RIDGE = 0.05
CURVE_POINTS = 500
ROUNDS = 40


@dataclass(frozen=True, eq=False, repr=False)
class _Stratum:
    """The real `people` whose weights the synthetic `rows` may take. `branch` numbers the part
    of the first division that it lies in."""

    people: Ints
    rows: Ints
    branch: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class _Ladder:
    """Synthetic row i may have any weight from `values[low[i]]` to `values[high[i]]`."""

    values: Floats
    low: Ints
    high: Ints


def reweigh(
    real: Table, made: Table, k: int, faults: Callable[[Floats], Bools], rng: np.random.Generator
) -> Table:
    """`made` with its survey weights calibrated. No change makes a row that has `faults`."""
    for j, column in enumerate(real.columns):
        if column.is_survey_weight:
            made = _reweigh(real, made, j, max(k, ENOUGH_PEOPLE), faults, rng)
    return made


def repeat_notes(before: Table, after: Table) -> tuple[Note, ...]:
    """Says so if `reweigh` has put copies of some rows in the place of others."""
    others = [not column.is_survey_weight for column in before.columns]
    if all(others) or not any(others):
        return ()
    if (row_keys(before.values[others]) == row_keys(after.values[others])).all():
        return ()
    name = before.names[others.index(False)]
    text = f"Repeated some synthetic rows, so that {name!r} adds up in each stratum."
    return (Note("repeated", text, name),)


def _reweigh(
    real: Table,
    made: Table,
    j: int,
    least: int,
    faults: Callable[[Floats], Bools],
    rng: np.random.Generator,
) -> Table:
    # A weight of 0 or none says that the row is outside the survey's population.
    people, rows = real.take(real.values[j] > 0), np.flatnonzero(made.values[j] > 0)
    if people.rows < least or not len(rows):
        return made
    weights, blur = people.values[j], 1 + BLUR * rng.standard_normal(people.rows).clip(-3, 3)
    scale, values = made.rows / real.rows, made.values.copy()
    strata = _stratify(people, values[:, rows], j, least)[1]
    values[:, rows] = values[:, rows[_fill_strata(strata, blur * scale, len(rows), rng)]]
    drawn = values[:, rows]
    levels, strata = _stratify(people, drawn, j, least)
    start, tamed, ladders = np.empty(len(rows)), weights.copy(), []
    for stratum in strata:
        own, floor = stratum.people, int(draw_floors(rng, 1)[0])
        curve, is_real = _curve(weights[own], blur[own], floor, least)
        if not is_real:
            curve = made.columns[j].snap(curve)
        order = np.lexsort((rng.random(len(stratum.rows)), drawn[j, stratum.rows]))
        places = (np.arange(len(order)) + 0.5) / max(len(order), 1) * len(curve)
        start[stratum.rows[order]] = curve[places.astype(np.int64)]
        ladders.append(np.unique(curve))
        # Nobody's weight may stand out in a total, so the heaviest share theirs.
        heaviest = own[np.argsort(weights[own])[-floor:]]
        tamed[heaviest] = weights[heaviest].mean()
    ladder = _join(ladders, strata, len(rows))
    in_real, in_made = _cells(strata, levels, people.rows, len(rows), least)
    # Two totals may differ by a few people, so each also has noise of its own, of one person.
    one = in_real @ tamed / np.maximum(in_real.sum(axis=1), 1)
    totals = in_real @ (tamed * blur) + one * rng.standard_normal(len(one))
    errors = np.sqrt(in_real @ tamed**2 * scale)
    cells, goals = csr_array(in_made / errors[:, None]), totals * scale / errors

    def allowed(which: Ints, places: Ints) -> Bools:
        tried = drawn[:, which]
        tried[j] = ladder.values[places]
        return np.asarray(~np.atleast_2d(faults(tried)).any(axis=0))

    raked = _rake(start, ladder, cells, goals)
    places, placed = _round(raked, ladders, strata, ladder, allowed, rng)
    values[j, rows[placed]] = ladder.values[_settle(places, ladder, cells, goals, allowed)[placed]]
    for stratum in strata:
        # Such a row would be faulty with any weight that can occur, so another takes its place.
        sound, lost = (rows[stratum.rows[x[stratum.rows]]] for x in (placed, ~placed))
        if len(sound):
            values[:, lost] = values[:, rng.choice(sound, len(lost))]
    return Table(made.columns, values)


def _stratify(
    people: Table, drawn: Floats, j: int, least: int
) -> tuple[list[tuple[Ints, Ints]], list[_Stratum]]:
    levels = [
        _levels(people.values[c], drawn[c], column.is_label)
        for c, column in enumerate(people.columns)
        if not column.is_survey_weight
    ]
    everybody = _Stratum(np.arange(people.rows), np.arange(drawn.shape[1]))
    return levels, list(_divide(everybody, np.log(people.values[j]), levels, least, 0))


def _fill_strata(strata: list[_Stratum], due: Floats, rows: int, rng: np.random.Generator) -> Ints:
    """The row to take in each place. Real person i is `due[i]` rows.

    No weight makes up for a stratum that is clearly short of rows, so it repeats some of its own
    in the place of rows that other strata can spare.
    """
    taken, wanted, spare = np.arange(rows), [], []
    # A stratum that is too small borrows its people from those listed after it.
    owner = np.empty(len(due), np.int64)
    for number, stratum in enumerate(strata):
        owner[stratum.people] = number
    for stratum, size in zip(strata, np.bincount(owner, due, len(strata)), strict=True):
        short, shuffled = round(size) - len(stratum.rows), rng.permutation(stratum.rows)
        wanted.append(shuffled[: short if short > np.sqrt(size) / 2 else 0])
        spare.append(shuffled[: max(-short, 0)])
    sources, places = (rng.permutation(np.concatenate(x)) for x in (wanted, spare))
    taken[places[: len(sources)]] = sources[: len(places)]
    return taken


def _levels(real: Floats, made: Floats, is_label: bool) -> tuple[Ints, Ints]:
    """Each real and each synthetic row's level. Numbers with many values count in fifths."""
    both = np.r_[real, made]
    if not is_label and len(np.unique(real)) > min(
        MAX_LEVELS, len(real) // (4 * ROWS_PER_TOTAL) + 10
    ):
        edges = np.nanquantile(real, [0.2, 0.4, 0.6, 0.8])
        both = np.where(np.isnan(both), -1, np.searchsorted(edges, both))
    level = np.unique(both, return_inverse=True)[1]
    return level[: len(real)], level[len(real) :]


def _divide(
    stratum: _Stratum, logs: Floats, levels: list[tuple[Ints, Ints]], least: int, depth: int
) -> Iterator[_Stratum]:
    """Split by the column that best explains the weights, into parts of enough people."""
    own, needed = logs[stratum.people] - logs[stratum.people].mean(), least * (1 + 2 * bool(depth))

    def explained(level: Ints) -> float:
        sizes, sums = np.bincount(level), np.bincount(level, own)
        large = sizes >= needed
        by_chance = (large.sum() + 3 * np.sqrt(2 * large.sum()) + 5) * own.var()
        return float(np.sum(sums[large] ** 2 / sizes[large]) - by_chance) / len(own)

    # Dividing a stratum of a few weights would leave too few holders of each.
    goes_on = not depth or (depth < MAX_DEPTH and len(np.unique(own)) > FEW_WEIGHTS)
    gains = [explained(real[stratum.people]) for real, _ in levels if goes_on]
    if max(gains, default=0) <= LEAST_GAIN * max(own.var(), logs.var() / 10) + 1e-12:
        yield stratum
        return
    real, made = levels[int(np.argmax(gains))]
    real, made = real[stratum.people], made[stratum.rows]
    large = np.flatnonzero(np.bincount(real) >= needed)
    others, rest = stratum.people[~np.isin(real, large)], stratum.rows[~np.isin(made, large)]
    yield _Stratum(others if len(others) >= least else stratum.people, rest, stratum.branch)
    for number, level in enumerate(large, 1):
        branch = stratum.branch if depth else number
        part = _Stratum(stratum.people[real == level], stratum.rows[made == level], branch)
        yield from _divide(part, logs, levels, least, depth + 1)


def _curve(weights: Floats, blur: Floats, floor: int, least: int) -> tuple[Floats, bool]:
    """Evenly spaced quantiles of a stratum's weights, and whether they are real values.

    They are where a design has a few weights, and then only those that `floor` people hold.
    Otherwise they run between the blurred means of groups of `least` people.
    """
    order = np.argsort(weights)
    weights, blur, (held, counts) = (
        weights[order],
        blur[order],
        np.unique(weights, return_counts=True),
    )
    at, common = (
        (np.arange(CURVE_POINTS) + 0.5) / CURVE_POINTS * len(weights),
        held[counts >= floor],
    )
    if counts[counts >= floor].sum() >= (1 if len(held) <= FEW_WEIGHTS else 0.9 * len(weights)):
        nearest = np.searchsorted((common[1:] + common[:-1]) / 2, weights[at.astype(np.int64)])
        return common[nearest], True
    groups = np.array_split(
        np.arange(len(weights)), np.clip(len(weights) // least, 1, CURVE_POINTS)
    )
    means = [np.average(weights[group], weights=blur[group]) for group in groups]
    return np.interp(at, [group.mean() + 0.5 for group in groups], means), False


def _join(ladders: list[Floats], strata: list[_Stratum], rows: int) -> _Ladder:
    low, high, end = np.empty(rows, np.int64), np.empty(rows, np.int64), 0
    for values, stratum in zip(ladders, strata, strict=True):
        low[stratum.rows], high[stratum.rows] = end, end + len(values) - 1
        end += len(values)
    return _Ladder(np.concatenate(ladders), low, high)


def _cells(
    strata: list[_Stratum], levels: list[tuple[Ints, Ints]], people: int, rows: int, least: int
) -> tuple[csr_array, csr_array]:
    """Which real and which synthetic rows count in each total: everybody, the strata, each
    column's levels, and those levels within strata. Small tables get only the coarsest."""
    real, made = np.zeros(people, np.int64), np.zeros(rows, np.int64)
    for stratum in strata:
        real[stratum.people], made[stratum.rows] = stratum.branch, stratum.branch
    within = ((a * len(strata) + real, b * len(strata) + made) for a, b in levels)
    found: list[tuple[Ints, Ints]] = [(np.arange(people), np.arange(rows))]
    most = min(MAX_TOTALS, people // ROWS_PER_TOTAL)
    for kind in ([(real, made)], levels, list(within) if len(strata) > 1 else []):
        sizes = [np.bincount(a) for a, _ in kind]
        largest = sorted(
            (len(size), -int(size[level]), c, level)
            for c, size in enumerate(sizes)
            for level in np.flatnonzero((size >= least) & (size <= people - least)).tolist()
        )
        for *_, c, level in largest[:most]:
            found.append((np.flatnonzero(kind[c][0] == level), np.flatnonzero(kind[c][1] == level)))
    return _indicators([a for a, _ in found], people), _indicators([b for _, b in found], rows)


def _indicators(members: list[Ints], rows: int) -> csr_array:
    ends = np.cumsum(list(chain([0], map(len, members))))
    return csr_array((np.ones(ends[-1]), np.concatenate(members), ends), (len(members), rows))


def _rake(weights: Floats, ladder: _Ladder, cells: csr_array, goals: Floats) -> Floats:
    """Newton's steps, within each stratum's bounds. The ridge gives up on totals that conflict."""
    low, high = ladder.values[ladder.low], ladder.values[ladder.high]
    for _ in range(6):
        spread = cells * weights
        information = (spread @ spread.T).toarray() + RIDGE * np.eye(len(goals))
        tilt = spread.T @ np.linalg.solve(information, goals - cells @ weights)
        weights = np.clip(weights * np.exp(tilt.clip(-0.5, 0.5)), low, high)
    return weights


def _round(
    weights: Floats,
    ladders: list[Floats],
    strata: list[_Stratum],
    ladder: _Ladder,
    allowed: Callable[[Ints, Ints], Bools],
    rng: np.random.Generator,
) -> tuple[Ints, Bools]:
    """Each row's place on the ladder, unbiased, and whether a sound one was found for it."""
    between = np.empty(len(weights))
    for values, stratum in zip(ladders, strata, strict=True):
        between[stratum.rows] = np.interp(weights[stratum.rows], values, np.arange(len(values)))
    wanted = ladder.low + (between + rng.random(len(weights))).astype(np.int64)
    places, placed = wanted.copy(), np.zeros(len(weights), bool)
    for shift in (0, -1, 1, -2, 2):
        if len(left := np.flatnonzero(~placed)):
            places[left] = np.clip(wanted + shift, ladder.low, ladder.high)[left]
            placed[left] = allowed(left, places[left])
    return places, placed


def _settle(
    places: Ints,
    ladder: _Ladder,
    cells: csr_array,
    goals: Floats,
    allowed: Callable[[Ints, Ints], Bools],
) -> Ints:
    """Undo the error of rounding, by moving the few rows that help most to their next weight."""
    by_row, stuck = csr_array(cells.T), np.zeros(len(places), bool)
    lengths = (by_row * by_row).sum(axis=1)
    for _ in range(ROUNDS):
        error = cells @ ladder.values[places] - goals
        if np.abs(error).max() <= SLACK:
            break
        slopes = by_row @ error
        moved = np.clip(places - np.sign(slopes).astype(np.int64), ladder.low, ladder.high)
        steps = ladder.values[moved] - ladder.values[places]
        gains = np.where(stuck, 0, -2 * steps * slopes - steps**2 * lengths)
        best = np.argsort(-gains)[:MAX_TOTALS]
        if not len(best := best[gains[best] > 0]):
            break
        stuck[best] = ~allowed(best, moved[best])
        best = best[~stuck[best]]
        for row, change in zip(best, by_row[best].toarray() * steps[best, None], strict=True):
            if change @ (2 * error + change) < 0:
                places[row], error = moved[row], error + change
    return places
