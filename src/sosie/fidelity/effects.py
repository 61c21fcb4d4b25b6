"""Find the effects of one column on another that came out wrong, as a regression would see them.

Each number or two-valued column is regressed on every other column: alone, and adjusted for the
few that predict it best. All choices are made on both tables together, so that neither is favoured.
"""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import ENOUGH_PEOPLE
from sosie.errors import InputError
from sosie.fidelity.faults import FALSE_ALARMS, Damage, Fault, Grade, bar, listed, lower_k
from sosie.notes import Advice, Change
from sosie.stats.formulas import parse_formula, spell_name
from sosie.stats.safe_coefficients import fit_safely
from sosie.table.columns.schema import Kind, Table

MOST_LEVELS = 8
COVARIATES = 3
MOST_TESTED = 300
MOST_PREDICTORS = 8
MOST_FORMULAS = 12
RESTATED = 0.1
"""A term is not adjusted for others that leave less than this share of its variance."""
LEAST_CHANGE = 0.05
"""On the scale of a correlation."""


@dataclass(frozen=True, eq=False)
class Terms:
    """Row t of `values` is a standardised term of column `owner[t]`: real rows, then synthetic."""

    values: Floats
    owner: Ints
    squared: tuple[bool, ...]
    outcomes: tuple[int, ...]


@dataclass(frozen=True)
class Effect:
    """Slopes of term `y` on term `x`, given `others`, on the scale of a partial correlation.

    `is_clear` says that both tables together show an effect.
    """

    y: int
    x: int
    others: tuple[int, ...]
    real: float
    made: float
    verdict: Grade
    is_clear: bool


def wrong_effects(
    real: Table, made: Table, k: int | None, steers: bool
) -> tuple[list[Fault], float | None]:
    """The faults, and the mean error of the clear effects in real standard errors.

    The tables are of equal length.
    """
    terms, rows = _terms(real, made), real.rows
    if not terms.outcomes:
        return [], None
    grams = np.array([side @ side.T / rows for side in np.hsplit(terms.values, 2)])
    suspects, errors, tested = [], [], np.zeros(2)
    for y in terms.outcomes:
        for others in {(), _covariates(terms, grams.mean(axis=0), y, rows)}:
            xs, true, other = _slopes(terms, grams, y, others)
            both = (true + other) / 2
            error = np.sqrt(np.maximum(1 - both**2, RESTATED) / rows)
            clear = np.abs(both) > 1.5 * error
            tested += clear.sum(), len(xs)
            errors.append((np.abs(other - true) / error)[np.abs(both) > 3 * error])
            suspects += [
                Effect(y, int(xs[i]), others, float(true[i]), float(other[i]), verdict, clear[i])
                for i in np.flatnonzero(np.abs(other - true) > 3.5 * error)
                if (verdict := _grade(true[i], other[i])) is not Grade.GOOD
            ]
    suspects.sort(key=lambda e: -abs(e.made - e.real))
    found: dict[frozenset[int], Effect] = {}
    for effect in suspects[:MOST_TESTED]:
        # Most pairs show no effect. They would raise the bar for the few that have one to lose.
        needed = bar(2 * tested[0], 3 * FALSE_ALARMS) if effect.is_clear else bar(2 * tested[1])
        pair = frozenset(terms.owner[[effect.y, effect.x]].tolist())
        if pair not in found and (z := abs(_z(terms, effect))) > needed:
            # The worst of many comparisons is overstated if it only just passed the bar.
            found[pair] = effect if z > needed + 1 else replace(effect, verdict=Grade.CHECK)
    every = np.concatenate(errors)
    faults = _describe(real, terms, list(found.values()), k, steers)
    return list(faults), round(float(every.mean()), 1) if len(every) else None


def _terms(real: Table, made: Table) -> Terms:
    """Numbers without their extremes, their squares, and flags of the commonest labels."""
    rows: list[Floats] = []
    owner, squared, outcomes = [], [], []
    for j, column in enumerate(real.columns):
        both = np.append(real.values[j], made.values[j])
        known = ~np.isnan(both)
        levels, counts = np.unique(both[known], return_counts=True)
        if known.sum() < 4 * ENOUGH_PEOPLE:
            continue
        if column.is_label or len(levels) == 2:
            # Flags of pooled and hidden labels would differ by design.
            common = levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]
            flags = [both == level for level in common[: 1 if len(levels) == 2 else None]]
            parts = [
                flag[known] * 1.0
                for flag in flags
                if min(flag[: real.rows].sum(), (known & ~flag)[: real.rows].sum()) >= ENOUGH_PEOPLE
            ]
        else:
            few = min(max(2 * ENOUGH_PEOPLE / known.sum(), 0.005), 0.1)
            parts = [both[known].clip(*np.quantile(both[known], [few, 1 - few]))]
        parts = [(part - part.mean()) / part.std() for part in parts if np.ptp(part)]
        is_number = not column.is_label and column.kind is not Kind.DATE
        if parts and (is_number or (column.is_label and len(levels) == 2)):
            outcomes.append(len(rows))
        if parts and is_number and len(levels) > MOST_LEVELS:
            curve = parts[0] ** 2 - 1 - np.mean(parts[0] ** 3) * parts[0]
            parts += [curve / curve.std()] if curve.std() > RESTATED else []
        for i, part in enumerate(parts):
            rows.append(row := np.zeros(len(both)))
            row[known] = part
            for side, has in zip(np.split(row, 2), np.split(known, 2), strict=True):
                side[has] -= side.sum() / max(has.sum(), 1)
            row /= row.std() or 1
            owner.append(j)
            squared.append(is_number and i == 1)
    return Terms(np.array(rows), np.array(owner), tuple(squared), tuple(outcomes))


def _covariates(terms: Terms, gram: Floats, y: int, rows: int) -> tuple[int, ...]:
    """The terms that predict y best, chosen one after another."""
    chosen: list[int] = []
    free = (terms.owner != terms.owner[y]) & ~np.array(terms.squared)
    for _ in range(COVARIATES):
        shared, left = _partial(gram, y, tuple(chosen))
        gain = shared**2 / np.maximum(left, RESTATED) * (free & (left > RESTATED))
        gain[left[y] - gain < RESTATED] = 0
        if gain.max() < max(0.02, 10 / rows) * left[y]:
            break
        chosen.append(int(gain.argmax()))
    return tuple(chosen)


def _partial(gram: Floats, y: int, others: tuple[int, ...]) -> tuple[Floats, Floats]:
    """Each term's covariance with y, and its variance, once `others` are taken out."""
    given = gram[list(others)]
    weights = np.linalg.solve(given[:, list(others)] + 1e-9 * np.eye(len(others)), given)
    return gram[y] - given[:, y] @ weights, gram.diagonal() - (given * weights).sum(axis=0)


def _slopes(
    terms: Terms, grams: Floats, y: int, others: tuple[int, ...]
) -> tuple[Ints, Floats, Floats]:
    """The predictors that can be told from `others`, and their real and synthetic slopes."""
    shared, left = np.stack([_partial(gram, y, others) for gram in grams], axis=1)
    xs = np.flatnonzero((terms.owner != terms.owner[y]) & (left.min(axis=0) > RESTATED))
    pooled = left.mean(axis=0)
    true, made = shared[:, xs] / left[:, xs] * np.sqrt(pooled[xs] / max(pooled[y], RESTATED))
    return xs, true, made


def _z(terms: Terms, effect: Effect) -> float:
    """The score test that both tables have one slope. It assumes no equal variances."""
    pair, given = terms.values[[effect.y, effect.x]], terms.values[list(effect.others)]
    y, x = pair - np.linalg.solve(given @ given.T, given @ pair.T).T @ given
    scores = x * (y - x * (x @ y) / (x @ x))
    true, made = np.split(scores, 2)
    return float((made.sum() - true.sum()) / np.sqrt(scores @ scores + 1e-12))


def _grade(real: float, made: float) -> Grade:
    change, size = abs(made - real), max(abs(real), abs(made))
    if change >= 0.2 and change >= size / 2:
        return Grade.POOR
    return Grade.CHECK if change >= max(LEAST_CHANGE, min(size / 4, 0.15)) else Grade.GOOD


def how_changed(real: float, made: float, error: float) -> tuple[Damage, str]:
    """What became of an effect, given its standard error.

    >>> [how_changed(*pair, 0.1)[1] for pair in [(1, 0.7), (1, 0.1), (1, -1), (0.1, 1), (1, 2)]]
    ['about 30% weaker', 'lost', 'reversed', 'invented', 'about 2 times as strong']
    """
    if abs(real) < 2 * error and abs(made) > abs(real):
        return Damage.EFFECT_CHANGED, "invented"
    ratio = made / real
    if ratio < 0 and abs(made) >= 2 * error:
        return Damage.EFFECT_CHANGED, "reversed"
    if ratio < 1:
        return Damage.EFFECT_WEAKENED, (
            "lost" if ratio < 0.15 else f"about {round(1 - ratio, 1):.0%} weaker"
        )
    if ratio < 1.95:
        return Damage.EFFECT_CHANGED, f"about {round(ratio - 1, 1):.0%} stronger"
    return Damage.EFFECT_CHANGED, f"about {ratio:.0f} times as strong"


def add_keep(formula: str) -> str:
    """The remedy, quoted so that a shell takes the formula as it is.

    >>> print(add_keep("y ~ `a b`"))
    Add --keep 'y ~ `a b`'.
    """
    plain = not any(sign in formula for sign in '`$"\\!')
    text = f'Add --keep "{formula}".' if plain else f"Add --keep {shlex.quote(formula)}."
    return Advice(text, Change(f"Make the analysis {formula} hold.", keep=formula))


def _describe(
    real: Table, terms: Terms, effects: list[Effect], k: int | None, steers: bool
) -> Iterator[Fault]:
    names = [real.names[j] for j in terms.owner]
    outcomes = list(dict.fromkeys(effect.y for effect in effects))[: MOST_FORMULAS * steers]
    formulas = {y: _formula(real, terms, [e for e in effects if e.y == y]) for y in outcomes}
    for e in effects:
        kind, how = how_changed(e.real, e.made, real.rows**-0.5)
        others = [n for n in dict.fromkeys(names[t] for t in e.others) if n != names[e.x]]
        given = f", adjusted for {listed(others)}," if others else ""
        shape = "curve in the effect" if terms.squared[e.x] else "effect"
        text = f"The {shape} of {names[e.x]!r} on {names[e.y]!r}{given} is {how}."
        keep = formulas.get(e.y)
        remedy = add_keep(keep) if keep else lower_k(k)
        yield Fault(kind, (names[e.y], names[e.x]), e.verdict, text, remedy, keep)


def _formula(real: Table, terms: Terms, effects: list[Effect]) -> str | None:
    """One model for the effects on one outcome, if `--keep` would accept it."""
    for count in (MOST_PREDICTORS, 1):
        parts = []
        for t in (t for effect in effects[:count] for t in (effect.x, *effect.others)):
            name = spell_name(real.names[terms.owner[t]])
            parts += [name, f"I({name}^2)"] if terms.squared[t] else [name]
        outcome = spell_name(real.names[terms.owner[effects[0].y]])
        text = f"{outcome} ~ {' + '.join(dict.fromkeys(parts))}"
        try:
            fit_safely(parse_formula(text, real.columns), real)
        except InputError:
            continue
        return text
    return None
