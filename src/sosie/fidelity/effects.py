"""Find the effects of one column on another that came out wrong, as a regression would see them.

Each number or two-valued column is regressed on every other column: alone, and adjusted for the
few that predict it best. Other labels, dates and whether a value is missing are compared in pairs,
unadjusted. A trial's endpoints are compared between its arms, as the log-rank test does.
All choices are made on both tables together, so that neither is favoured.
"""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np
from scipy.special import ndtr

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.influence import outlasts_a_few
from sosie.errors import InputError
from sosie.fidelity.faults import Damage, Fault, Grade, critical
from sosie.fidelity.frequencies import MOST_LEVELS, Frequencies
from sosie.notes import Advice, Change
from sosie.phrases import listed
from sosie.stats.formulas import in_one_unit, parse_formula, spell_name
from sosie.stats.intervals import Z95
from sosie.stats.safe_coefficients import fit_safely
from sosie.stats.trial import Endpoint, Status, Trial, log_rank_scores
from sosie.table.columns.schema import Kind, Table
from sosie.table.linked.profiles import Derived

COVARIATES = 3
"""The best predictors that a slope is adjusted for. A small table could not bear many more."""
MOST_TESTED = 300
"""The slopes furthest off that get a test on the rows: several times as many as are ever listed."""
MOST_DOUBTS = 3
"""The doubts that are named. They may be chance, so a longer list would mislead."""
FAR_OFF = 3
"""In real standard errors. A fresh sample's slope is off by so many about once in thirty."""
CLEAR_Z = critical(2, 0.001)
"""The least z of a clear effect, or of a clear difference between two: p < 0.001."""
FINDING_ALARMS = (0.035, 0.015, 0.01)
"""How often a fresh sample may lose a finding: that of the arm on the primary endpoint, any of the
arm, and any at all. The first is reached only where the real p is near 0.001. With the other
searches they stay within one false alarm in ten."""
LEAST_LEFT = 0.1
"""A term is not adjusted for others that leave less than this share of its variance: the
usual limit of ten for variance inflation."""
LEAST_CHANGE = 0.05
"""On the scale of a correlation. It is half of what Cohen calls a small effect."""


Term = Enum("Term", "OUTCOME SQUARE OTHER MISSING HAZARD")
"""A term is a number or a two-valued column, a number's square, another label or a date, whether a
value is missing, or an endpoint's log-rank score."""


@dataclass(frozen=True, eq=False)
class Regressors:
    """Row t of `values` is a standardised term of column `owner[t]`: real rows, then synthetic.

    The last are the log-rank scores of the `endpoints`, and the `arm` marks a trial's arm.
    """

    values: Floats
    owner: Ints
    roles: tuple[Term, ...]
    endpoints: dict[int, Endpoint]
    arm: Bools

    def are(self, *roles: Term) -> Bools:
        return np.array([role in roles for role in self.roles])


@dataclass(frozen=True)
class Effect:
    """Slopes of term `y` on term `x`, given `others`, on the scale of a partial correlation."""

    y: int
    x: int
    others: tuple[int, ...]
    real: float
    made: float
    verdict: Grade


@dataclass(frozen=True)
class Effects:
    """`doubts` are slopes that are far weaker, but within what chance could do among so many.

    `error` is the mean error of the clear effects, in real standard errors.
    """

    faults: tuple[Fault, ...] = ()
    doubts: tuple[Fault, ...] = ()
    error: float | None = None


def wrong_effects(
    real: Table, made: Table, counted: Sequence[Frequencies], trial: Trial | None, steers: bool
) -> Effects:
    """The tables are of equal length. A model to keep is advised only if the method `steers`."""
    terms, rows = _terms(real, made, counted, trial), real.rows
    if not len(terms.owner):
        return Effects()
    grams = np.array([side @ side.T / rows for side in np.hsplit(terms.values, 2)])
    suspects, errors, tested = [], [], 0
    is_clear, if_lost = np.zeros(grams.shape[1:], bool), _lost_findings(terms, grams * rows)
    for y, others, predictors in _regressions(terms, grams.mean(axis=0), rows):
        xs, true, other = _slopes(grams, y, others, predictors)
        both = (true + other) / 2
        error = np.sqrt(np.maximum(1 - both**2, LEAST_LEFT) / rows)
        is_clear[y, xs[np.abs(both) > 1.5 * error]], tested = True, tested + len(xs)
        if terms.roles[y] is Term.OUTCOME:
            errors += (np.abs(other - true) / error)[np.abs(both) > 3 * error].tolist()
        is_lost = np.isfinite(if_lost[y, xs]) & (not others)
        suspects += [
            Effect(y, int(xs[i]), others, float(true[i]), float(other[i]), verdict)
            for i in np.flatnonzero(is_lost | (np.abs(other - true) > FAR_OFF * error))
            if (verdict := _grade(true[i], other[i], y in terms.endpoints)) is not Grade.GOOD
        ]
    suspects.sort(key=lambda e: (e.y not in terms.endpoints, -abs(e.made - e.real)))
    # Two terms count once: their slopes, either way round and adjusted or not, move together.
    clear_pairs = int(np.triu(is_clear | is_clear.T).sum())
    found: dict[frozenset[int], Effect] = {}
    doubted: dict[frozenset[int], Effect] = {}
    for e in suspects[:MOST_TESTED]:
        if (pair := frozenset(terms.owner[[e.y, e.x]].tolist())) in found:
            continue
        (outcome, predictor), is_weaker = _residuals(terms, e), abs(e.made) < abs(e.real)
        # A link that rests on a few people should be lost, and to say so would tell on them.
        if is_weaker and not outlasts_a_few((outcome * predictor)[:rows]):
            continue
        # Most pairs show no effect. They would raise the critical z for the few that have one.
        needed = critical(clear_pairs if is_clear[e.y, e.x] else 2 * tested)
        z = abs(_z(outcome, predictor))
        if z > needed or (not e.others and z > if_lost[e.y, e.x]):
            # The worst of many comparisons is overstated if it only just passed the bar.
            found[pair] = e if z > needed + 1 else replace(e, verdict=Grade.CHECK)
        elif z > Z95 and is_weaker and is_clear[e.y, e.x] and _is_slope(terms, e):
            doubted.setdefault(pair, replace(e, verdict=Grade.GOOD))
    doubts = [effect for pair, effect in doubted.items() if pair not in found][:MOST_DOUBTS]
    return Effects(
        tuple(_describe(real, terms, e, steers) for e in found.values()),
        tuple(_describe(real, terms, e, steers) for e in doubts),
        round(float(np.mean(errors)), 1) if errors else None,
    )


def _is_slope(terms: Regressors, e: Effect) -> bool:
    return terms.roles[e.y] in (Term.OUTCOME, Term.HAZARD) and terms.roles[e.x] is not Term.SQUARE


def _lost_findings(terms: Regressors, sums: Floats) -> Floats:
    """For each two terms whose link is clear in the real table and has lost half, the z that the
    difference needs; for the others, infinity.

    The mean of both tables is independent of their difference, and says how large that must be for
    the link to count as lost. Only links that chance could take so far count as comparisons, which
    keeps the critical z low (Tarone 1990).
    """
    squares = terms.values**2
    real, made = sums / np.sqrt(squares @ squares.T / 2 + 1e-12)
    steps, needed = np.linspace(1, 8, 141), np.full(real.shape, np.inf)
    of_arm = np.outer(~terms.arm & ~terms.are(Term.SQUARE), terms.arm)
    is_primary = np.arange(len(real))[:, None] == min(terms.endpoints, default=-1)
    plain = ~terms.are(Term.SQUARE, Term.HAZARD)
    pairs = np.outer(plain, plain) & np.less.outer(terms.owner, terms.owner)
    for family, alarms in zip((of_arm & is_primary, of_arm, pairs), FINDING_ALARMS, strict=True):
        clear, mean = max(CLEAR_Z, critical(family.sum())), np.abs(real + made)[family] / 2
        least = np.maximum(clear - mean, mean / 3) * 2**0.5
        chances = ndtr(-np.maximum.outer(steps, least[least < 6])).sum(axis=1)
        is_lost = family & (np.abs(real) >= clear) & (made * real < real**2 / 2)
        needed[is_lost] = np.minimum(needed[is_lost], steps[np.argmax(chances <= alarms)])
    return np.minimum(needed, needed.T)


def _regressions(
    terms: Regressors, gram: Floats, rows: int
) -> Iterator[tuple[int, tuple[int, ...], Bools]]:
    """Each term to explain, the terms to adjust for, and which terms to try as its predictor."""
    numbers, flags = terms.are(Term.OUTCOME, Term.SQUARE), terms.are(Term.OTHER, Term.MISSING)
    values, free = numbers | terms.are(Term.OTHER), terms.are(Term.OUTCOME, Term.OTHER)
    for y, role in enumerate(terms.roles):
        apart = terms.owner != terms.owner[y]
        if role is Term.OUTCOME:
            yield y, (), apart & values
            if others := _covariates(apart & free, gram, y, rows):
                yield y, others, apart & values
        elif role is Term.HAZARD:
            yield y, (), terms.arm
        elif flags[y]:
            later = flags & (np.arange(len(apart)) > y)
            yield y, (), apart & (later | numbers & (role is Term.MISSING))


def _terms(
    real: Table, made: Table, counted: Sequence[Frequencies], trial: Trial | None
) -> Regressors:
    arm = real.names.index(trial.arm) if trial else -1
    found = [(j, *term) for j, t in enumerate(counted) for term in _column_terms(t, j == arm)]
    endpoints = {}
    for endpoint in trial.endpoints if trial else ():
        sides = [endpoint.read(table) for table in (real, made)]
        if sides[0][1].sum() >= FLOORS.keep:
            endpoints[len(found)] = endpoint
            scores = np.concatenate([log_rank_scores(*side) for side in sides])
            found.append((real.names.index(endpoint.names[0]), Term.HAZARD, scores))
    owner, roles = np.array([j for j, _, _ in found]), tuple(role for _, role, _ in found)
    values = np.array([_centred(row) for _, _, row in found])
    return Regressors(values, owner, roles, endpoints, owner == arm)


def _column_terms(t: Frequencies, is_arm: bool) -> Iterator[tuple[Term, Floats]]:
    """A number without its extremes, its square, and flags of common labels and of no value."""
    column, count, both = t.column, len(t.levels), t.real + t.made
    if t.n + t.m < 4 * FLOORS.keep:
        return
    is_number = not column.is_label and column.kind is not Kind.DATE
    role = Term.OUTCOME if is_number or (column.is_label and count == 2) else Term.OTHER
    if column.is_label or count == 2 or is_arm:
        # Flags of pooled and hidden labels would differ by design.
        for i in np.argsort(-both, kind="stable")[: 1 if count == 2 else MOST_LEVELS]:
            if FLOORS.keep <= t.real[i] <= t.n - FLOORS.keep:
                yield role if count == 2 else Term.OTHER, t.each(np.arange(count) == i)
    else:
        few, values = min(max(2 * FLOORS.keep / both.sum(), 0.005), 0.1), t.each(t.levels)
        values = values.clip(*np.nanquantile(values, [few, 1 - few]))
        if np.nanmin(values) < np.nanmax(values):
            yield role, (values := (values - np.nanmean(values)) / np.nanstd(values))
            curve = values**2 - np.nanmean(values**2 * values) * values
            if is_number and count > MOST_LEVELS and np.nanstd(curve) > LEAST_LEFT:
                yield Term.SQUARE, curve
    if FLOORS.keep <= t.n <= t.people - FLOORS.keep:
        yield Term.MISSING, (t.places == count) * 1.0


def _centred(row: Floats) -> Floats:
    """Around each table's own mean, with 0 where it is missing, and of variance 1."""
    sides = np.split(row, 2)
    row = np.concatenate([s - np.nansum(s) / max(np.isfinite(s).sum(), 1) for s in sides])
    return (row := np.nan_to_num(row)) / (row.std() or 1)


def _covariates(free: Bools, gram: Floats, y: int, rows: int) -> tuple[int, ...]:
    """Those of the `free` terms that predict y best, chosen one after another."""
    chosen: list[int] = []
    for _ in range(COVARIATES):
        shared, left = _partial(gram, y, tuple(chosen))
        gain = shared**2 / np.maximum(left, LEAST_LEFT) * (free & (left > LEAST_LEFT))
        gain[left[y] - gain < LEAST_LEFT] = 0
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
    grams: Floats, y: int, others: tuple[int, ...], predictors: Bools
) -> tuple[Ints, Floats, Floats]:
    """The predictors that can be told from `others`, and their real and synthetic slopes."""
    shared, left = np.stack([_partial(gram, y, others) for gram in grams], axis=1)
    xs = np.flatnonzero(predictors & (left.min(axis=0) > LEAST_LEFT))
    pooled = left.mean(axis=0)
    true, made = shared[:, xs] / left[:, xs] * np.sqrt(pooled[xs] / max(pooled[y], LEAST_LEFT))
    return xs, true, made


def _residuals(terms: Regressors, effect: Effect) -> Floats:
    """The outcome and the predictor, once the others are taken out."""
    pair, given = terms.values[[effect.y, effect.x]], terms.values[list(effect.others)]
    return np.asarray(pair - np.linalg.solve(given @ given.T, given @ pair.T).T @ given)


def _z(y: Floats, x: Floats) -> float:
    """The score test that both tables have one slope. It assumes no equal variances."""
    scores = x * (y - x * (x @ y) / (x @ x))
    true, made = np.split(scores, 2)
    return float((made.sum() - true.sum()) / np.sqrt(scores @ scores + 1e-12))


def _grade(real: float, made: float, is_endpoint: bool) -> Grade:
    change, size = abs(made - real), max(abs(real), abs(made))
    if change >= 0.2 and change >= size / 2:
        return Grade.POOR
    least = max(0 if is_endpoint else LEAST_CHANGE, min(size / 4, 0.15))
    return Grade.CHECK if change >= least else Grade.GOOD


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


def _describe(real: Table, terms: Regressors, e: Effect, steers: bool) -> Fault:
    names, roles = [real.names[j] for j in terms.owner], terms.roles
    y, x = (_in_words(names[t], roles[t]) for t in (e.y, e.x))
    others = [n for n in dict.fromkeys(names[t] for t in e.others) if n != names[e.x]]
    given = f", adjusted for {listed(map(repr, others))}," if others else ""
    shape = "curve in the effect" if roles[e.x] is Term.SQUARE else "effect"
    text, remedy = f"The {shape} of {x} on {y}{given}", ""
    if e.y in terms.endpoints:
        text = f"The effect of {x} on the time to {terms.endpoints[e.y].what}"
        model = f"Surv(time, status) ~ {spell_name(names[e.x])}"
        remedy = f'Add its time and status as columns, then --keep "{model}".' * steers
    elif roles[e.y] is not Term.OUTCOME:
        is_turned = roles[e.y] is Term.MISSING and roles[e.x] is not Term.MISSING
        text = f"A link between {listed((x, y) if is_turned else (y, x))}"
    kind, how = how_changed(e.real, e.made, real.rows**-0.5)
    keep = _formula(real, terms, e) if steers else None
    remedy = add_keep(keep) if keep else remedy
    return Fault(kind, (names[e.y], names[e.x]), e.verdict, f"{text} is {how}.", remedy, keep)


def _formula(real: Table, terms: Regressors, e: Effect) -> str | None:
    """The regression in which the effect was found, if `--keep` would accept it."""
    outcome, parts = spell_name(real.names[terms.owner[e.y]]), []
    if isinstance(endpoint := terms.endpoints.get(e.y), Status):
        outcome = endpoint.coding.formula.text.partition("~")[0].strip()
    elif terms.roles[e.y] is not Term.OUTCOME:
        return None
    for t in (e.x, *e.others):
        name = spell_name(real.names[terms.owner[t]])
        parts += [name, f"I({name}^2)"] if terms.roles[t] is Term.SQUARE else [name]
    text = f"{outcome} ~ {' + '.join(dict.fromkeys(parts))}"
    try:
        fit_safely(in_one_unit(parse_formula(text, real.columns), real), real)
    except InputError:
        return None
    return text


def _in_words(name: str, role: Term) -> str:
    if role is not Term.MISSING:
        return repr(name)
    # A summary is missing for a person who has no value at all.
    if isinstance(name, Derived):
        return f"whether a person has any {name.what}"
    return f"whether {name!r} is missing"
