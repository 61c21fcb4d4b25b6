"""Discover sums, differences, products, ratios and ages."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import permutations, product

import numpy as np

from sosie.arrays import Floats
from sosie.rules.computed import Computed, fit_computed
from sosie.rules.expressions import completed_years, parse_expression, unit_of
from sosie.rules.rule import Derivation, in_order, spell
from sosie.rules.sparse_fit import exact_sums, pursue, simple_powers, standardise
from sosie.rules.support import draw_floor, is_supported
from sosie.table.columns.precision import LONG
from sosie.table.columns.schema import DAY, Kind, Table

SEARCH_CELLS = 150_000
SEARCH_ROWS = 2_000
SCREEN_ROWS = 500
PROBES = 100
MIN_LEVELS = 4
ERROR_SHARE = 0.03
"""Several columns take part, and a typing error in any of them breaks the row."""
MAX_DATES = 20
MAX_PASSES = 3
RICHER = 1.5
YEAR = 365.25

_Rank = tuple[float, bool, int, float, int]


def discover_computed(table: Table, rng: np.random.Generator) -> Iterator[Computed]:
    """Where one relation can be solved for several columns, the truest and plainest comes first."""
    numeric = [j for j, column in enumerate(table.columns) if not column.is_label]
    found: list[tuple[_Rank, Computed]] = []
    for _ in range(MAX_PASSES):
        fresh = sorted(_search(table, numeric, rng), key=lambda pair: pair[0])
        found += fresh
        # A total explains its parts so well that it hides how they came about: look without it.
        plain: list[Derivation] = []
        for (_, from_finer, negative, _, _), rule in fresh:
            if not (from_finer or negative) and in_order([*plain, rule]) is not None:
                plain.append(rule)
        if not plain:
            break
        numeric = [j for j in numeric if all(rule.columns[0] != j for rule in plain)]
    return (rule for _, rule in sorted(found, key=lambda pair: pair[0]))


def discover_sums(table: Table, numeric: list[int], rng: np.random.Generator) -> Iterator[Computed]:
    """The columns that are a weighted sum of any number of those listed before them."""
    few = table.head(SEARCH_ROWS)
    plain = np.array([few.values[j] / unit_of(few, j) for j in numeric]).reshape(-1, few.rows)
    for place, slopes in exact_sums(plain):
        j, terms = numeric[place], dict(sorted((numeric[i], slope) for i, slope in slopes.items()))
        if rule := _best_that_holds(table, j, _sums(few, j, terms), draw_floor(rng)):
            yield rule


def discover_logarithms(table: Table, rng: np.random.Generator) -> Iterator[Computed]:
    """The columns that are a logarithm of another, wherever that is above 0."""
    numeric = [j for j, column in enumerate(table.columns) if not column.is_label]
    few = table.values[numeric, :SCREEN_ROWS]
    for form in ("log({})", "log10({})", "log({} + 1)", "log10({} + 1)"):
        for source, values in zip(numeric, few, strict=True):
            rows = np.flatnonzero(values > 0)[:PROBES]
            if len(np.unique(values[rows])) < MIN_LEVELS:
                continue
            text = form.format(spell(table.names[source]))
            logs = (np.log10 if "10" in form else np.log)(values[rows] + ("+" in form))
            is_near = np.abs(few[:, rows] - logs) <= 0.06
            is_known = ~np.isnan(few[:, rows])
            for i in np.flatnonzero(is_near.sum(axis=1) > 0.8 * is_known.sum(axis=1)):
                if numeric[i] != source and (
                    rule := _best_that_holds(table, numeric[i], [text], draw_floor(rng))
                ):
                    yield rule


def _search(
    table: Table, numeric: list[int], rng: np.random.Generator
) -> list[tuple[_Rank, Computed]]:
    if len(numeric) < 2:
        return []
    few = table.take(
        np.arange(min(table.rows, SEARCH_ROWS, max(400, SEARCH_CELLS // len(numeric))))
    )
    plain = np.array([few.values[j] / unit_of(few, j) for j in numeric])
    is_number = np.array([[few.columns[j].kind is not Kind.DATE] for j in numeric])
    logs = np.log(np.where((plain > 0) & is_number, plain, np.nan))
    searches = ((standardise(plain), _sums), (standardise(logs), _products))
    found = []
    for place, j in enumerate(numeric):
        if len(np.unique(plain[place][~np.isnan(plain[place])])) < 3:
            continue
        floor = draw_floor(rng)
        if rule := _best_that_holds(table, j, _ages(few, j), floor):
            found.append(((-2.0, False, 0, 0.0, -j), rule))
        for scores, spellings in searches:
            terms = {numeric[i]: slope for i, slope in pursue(scores, place).items()}
            if terms and (rule := _best_that_holds(table, j, spellings(few, j, terms), floor)):
                found.append((_rank(table, rule, terms), rule))
                for i in terms.keys() & _finer_parents(table, rule):
                    solved = {
                        h: -slope / terms[i]
                        for h, slope in sorted({**terms, j: -1}.items())
                        if h != i
                    }
                    if other := _best_that_holds(table, i, spellings(few, i, solved), floor):
                        found.append((_rank(table, other, solved), other))
                break
    return found


def _rank(table: Table, rule: Computed, terms: dict[int, float]) -> _Rank:
    j = rule.columns[0]
    exact = round(1 - float(rule.broken(table.values).mean()), 1)
    from_finer = bool(_finer_parents(table, rule))
    negative = sum(slope < 0 for slope in terms.values())
    # Of shares of a whole, the largest best absorbs the others' noise.
    size = float(np.nanmean(table.values[j])) / unit_of(table, j) if negative == len(terms) else 0.0
    return -exact, from_finer, negative, -size, -j


def _finer_parents(table: Table, rule: Computed) -> list[int]:
    """Those with long decimals or far more values. They were computed from the result, whose own
    values would be lost if it were computed from them."""
    own, *parents = rule.columns
    levels = {j: len(np.unique(table.values[j, :SEARCH_ROWS])) for j in rule.columns}
    return [
        i
        for i in parents
        if table.columns[own].decimals < LONG <= table.columns[i].decimals
        or levels[i] > RICHER * levels[own]
    ]


def _best_that_holds(table: Table, j: int, texts: Iterable[str], floor: int) -> Computed | None:
    """The spelling that the fewest rows break; the earliest of those that tie."""
    rules = [fit_computed(table, j, text, floor) for text in dict.fromkeys(texts)]
    for loose in (False, True):
        errors = [_errors_if_supported(rule, table, loose, floor) for rule in rules]
        if min(errors, default=np.inf) < np.inf:
            return rules[int(np.argmin(errors))]
    return None


def _errors_if_supported(rule: Computed, table: Table, loose: bool, floor: int) -> float:
    """`loose` allows for parents that were rounded after the result was computed."""
    own = table.values[rule.columns[0]]
    misses = np.abs(rule.expression(table.values) * rule.unit - own)
    allowed, checked = rule.rounding(own), ~np.isnan(misses)
    if not checked.any():
        return np.inf
    if loose:
        allowed = allowed + rule.inherited_rounding(table)
        low, high = np.quantile(own[checked], [0.16, 0.84])
        if not np.median(allowed[checked]) <= 0.05 * (high - low):
            return np.inf
    expected = checked.sum() - np.unique(own[checked], return_counts=True)[1].max()
    errors = float(np.sum(misses > allowed))
    holds = is_supported(errors, int(checked.sum()), expected, floor, ERROR_SHARE)
    return errors if holds else np.inf


def _sums(table: Table, j: int, terms: dict[int, float]) -> Iterator[str]:
    """Spellings of the relation, the roundest first."""
    own, step = table.values[j] / unit_of(table, j), table.columns[j].step / unit_of(table, j)
    fractions = [
        [str(Fraction(s).limit_denominator(most)) for s in terms.values()] for most in (1, 60)
    ]
    decimals = [[f"{s:.{digits}g}" for s in terms.values()] for digits in (3, 4, 6, 9)]
    for slopes in dict.fromkeys(map(tuple, fractions + decimals)):
        ordered = sorted(zip(slopes, terms, strict=True), key=lambda term: term[0][0] == "-")
        parts = [_times(slope, table.names[i]) for slope, i in ordered if slope != "0"]
        if not parts:
            continue
        text = " + ".join(parts).replace("+ -", "- ")
        text += _rare_parts(table, j, own - parse_expression(table, text)(table.values), step)
        yield text
        rest = own - parse_expression(table, text)(table.values)
        if not np.isnan(rest).all():
            for grid in (step, step / 20) if step else (1e-6,):
                if constant := round(round(float(np.nanmedian(rest)) / grid) * grid, 9):
                    yield f"{text} {'-' if constant < 0 else '+'} {abs(constant):.12g}"


def _times(slope: str, name: str) -> str:
    return {"1": "", "-1": "-"}.get(slope, f"{slope} * ") + spell(name)


def _rare_parts(table: Table, j: int, rest: Floats, step: float) -> str:
    """A part that is nearly always zero looks like a few errors, until it explains them."""
    missed = np.abs(rest) > step / 2
    if not 2 < missed.sum() < 0.2 * table.rows:
        return ""
    text = ""
    for i, values in enumerate(table.values):
        held = np.nan_to_num(values) != 0
        if i != j and not table.columns[i].is_label and np.sum(held & ~missed) < held.sum() / 4:
            for sign, word in ((1, "+"), (-1, "-")):
                if np.sum(held & (np.abs(rest - sign * values) <= step / 2)) > max(
                    2, held.sum() / 2
                ):
                    text += f" {word} {spell(table.names[i])}"
    return text


def _products(table: Table, j: int, terms: dict[int, float]) -> Iterator[str]:
    if not (powers := simple_powers(terms)):
        return
    text = "".join(
        f" {'*' if power > 0 else '/'} {spell(table.names[i])}"
        + f"^{abs(power):g}" * (abs(power) != 1)
        for i, power in sorted(powers.items(), key=lambda term: -term[1])
    )
    base = parse_expression(table, f"1{text}")(table.values)
    ratios = table.values[j] / np.where(base == 0, np.nan, base)
    if not np.isnan(ratios).all():
        for digits in (1, 2, 3, 4, 5, 6):
            yield f"{float(f'{np.nanmedian(ratios):.{digits}g}'):.12g}{text}".removeprefix("1 * ")


def _ages(table: Table, j: int) -> Iterator[str]:
    """The ways in which people compute an age, from two dates or from one and a fixed day."""
    if table.columns[j].kind is not Kind.WHOLE:
        return
    own = table.values[j]
    dates = [i for i, column in enumerate(table.columns) if column.kind is Kind.DATE][:MAX_DATES]
    days = {spell(table.names[i]): table.values[i] / DAY for i in dates}
    spans = [
        (a, b) for a, b in permutations(days, 2) if _mostly_near(own, (days[b] - days[a]) / YEAR)
    ]
    spans += [(a, day) for a in days if (day := _fixed_day(own, days[a]))]
    forms: tuple[str, ...] = (
        "age({0}, {1})",
        "floor(({1} - {0}) / 365.25)",
        "floor(({1} - {0}) / 365)",
    )
    forms += ("({1} - {0}) / 365.25", "year({1}) - year({0})")
    yield from (form.format(*span) for span, form in product(spans, forms))


def _mostly_near(own: Floats, years: Floats) -> bool:
    misses = np.abs(own - years)
    return bool(np.sum(misses < 1.1) > 0.9 * np.sum(~np.isnan(misses)) > 0 and np.nanstd(own) > 1)


def _fixed_day(own: Floats, births: Floats) -> str:
    """The day on which the ages were taken: a month's first or last if one fits as well."""
    ends = births + (own + 0.5) * YEAR
    if np.isnan(ends).all() or not _mostly_near(own, (np.nanmedian(ends) - births) / YEAR):
        return ""
    days = np.round(np.nanmedian(ends)) + np.arange(-60.0, 61)
    fits = (completed_years(births, days[:, None]) == own).sum(axis=1)
    best = days[fits == fits.max()].astype("M8[D]")
    edges = best[(best - 1).astype("M8[M]") != (best + 1).astype("M8[M]")]
    chosen = edges[-1] if len(edges) else best[len(best) // 2]
    return f"date({', '.join(str(int(part)) for part in str(chosen).rsplit('-', 2))})"
