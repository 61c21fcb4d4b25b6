"""Propose formulas: sums, products, logarithms, parts of dates and the time between two."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import permutations

import numpy as np

from sosie.arrays import Floats
from sosie.rules.computed import Computed, fit_computed, make_computed
from sosie.rules.description_length import best_first, bits
from sosie.rules.expressions import (
    DATE_PARTS,
    completed_years,
    date_columns,
    parse_expression,
    unit_of,
)
from sosie.rules.rule import Derivation, fitting, spell
from sosie.rules.sparse_fit import pursue, simple_powers, standardise
from sosie.rules.support import PROBE_ROWS, SCREEN_ROWS, Evidence
from sosie.stats.units import YEAR
from sosie.table.columns.date_spelling import MONTH
from sosie.table.columns.schema import DAY, Kind, Table

Terms = dict[int, float]
_LOGARITHMS = ("log({})", "log10({})", "log({} + 1)", "log10({} + 1)")
_SIGNS = {"1": "", "-1": "-"}
_SPANS = {
    1 / 1440: ("1440 * ({b} - {a})", "floor(1440 * ({b} - {a}))"),
    1 / 24: ("24 * ({b} - {a})", "floor(24 * ({b} - {a}))"),
    1: ("{days}", "study_day({a}, {b})", "floor({b} - {a})", "floor({b} - {a}) + 1", "{b} - {a}"),
    7: ("({days}) / 7", "floor(({days}) / 7)", "floor(({days}) / 7) + 1"),
    YEAR: (
        *("age({a}, {b})", "floor(({days}) / 365.25)", "floor(({days}) / 365)"),
        *("({days}) / 365.25", "year({b}) - year({a})"),
    ),
}
"""By the days in a unit, the ways in which people count the time from one date to another."""


def discover_computed(table: Table, rng: np.random.Generator) -> Iterator[Derivation]:
    """A total explains its parts so well that it hides how they came about, so the search is
    repeated without the columns that it has explained."""
    numeric = [j for j, column in enumerate(table.columns) if not column.is_label]
    found = best_first(_functions(table, numeric, rng), table)
    yield from found
    done = [rule for rule in fitting(found) if len(rule.columns) == 2]
    while True:
        numeric = [j for j in numeric if all(rule.columns[0] != j for rule in done)]
        found = best_first(_search(table, numeric, rng), table)
        yield from found
        if all(len(rule.columns) == 2 for rule in found):
            return
        done = fitting(found)


def _functions(table: Table, numeric: list[int], rng: np.random.Generator) -> Iterator[Computed]:
    """The columns that lie near one of the `_usual_functions`, and then fit a spelling of it."""
    few = table.head(SCREEN_ROWS)
    plain = np.array([few.values[j] / unit_of(few, j) for j in numeric]).reshape(-1, few.rows)
    by_column = dict(zip(numeric, plain, strict=True))
    for reads, values, slack, texts in _usual_functions(few, by_column):
        rows = np.flatnonzero(np.isfinite(values))[:PROBE_ROWS]
        if not len(rows) or values[rows].std() <= slack:
            continue
        misses = np.abs(plain[:, rows] - values[rows])
        is_near = (misses <= slack).sum(axis=1) > 0.8 * (~np.isnan(misses)).sum(axis=1)
        for j in (numeric[i] for i in np.flatnonzero(is_near) if numeric[i] not in reads):
            yield from best_that_holds(table, j, texts, evidence := Evidence.draw(rng))
            # A date may follow from the other instead, as a birth that is set by the age.
            if texts[0].startswith("age(") and len(reads) == 2:
                end, age = spell(table.names[reads[1]]), spell(table.names[j])
                birth = f"date(year({end}) - {age}, month({end}), day({end}))"
                yield from best_that_holds(table, reads[0], [birth], evidence)
            for i, solved in _solved(few, j, {reads[0]: -1, reads[1]: 1}) if slack == 2 else ():
                yield from best_that_holds(table, i, spell_sums(few, i, solved), evidence)


def _usual_functions(
    table: Table, plain: dict[int, Floats]
) -> Iterator[tuple[tuple[int, ...], Floats, float, list[str]]]:
    """The columns that each reads, its values, how far its spellings differ, and those."""
    names = [*map(spell, table.names)]
    dates = date_columns(table)
    days = {j: f"floor({names[j]})" if table.columns[j].step < DAY else names[j] for j in dates}
    for j in (j for j in plain if j not in dates and len(np.unique(plain[j])) > 3):
        positive = np.where(plain[j] > 0, plain[j], np.nan)
        for form in _LOGARITHMS:
            logs = (np.log10 if "10" in form else np.log)(positive + ("+" in form))
            yield (j,), logs, 0.06, [form.format(names[j])]
    for j in (j for j in dates if table.columns[j].step != MONTH):
        yield (j,), np.floor(plain[j]), 0, [days[j]]
        for name, part in DATE_PARTS.items():
            yield (j,), part(plain[j]), 0, [f"{name}({names[j]})"]
        for i in (i for i in plain if table.columns[i].kind is Kind.WHOLE):
            if day := _fixed_day(plain[i], plain[j]):
                words = {"a": names[j], "b": day, "days": f"{day} - {days[j]}"}
                yield (j,), plain[i], 0, [form.format(**words) for form in _SPANS[YEAR]]
    for a, b in permutations(dates, 2):
        words = {"a": names[a], "b": names[b], "days": f"{days[b]} - {days[a]}"}
        for unit, forms in _SPANS.items():
            texts = [form.format(**words) for form in forms]
            yield (a, b), (plain[b] - plain[a]) / unit, 2 if unit == 1 else 1.1, texts


def _search(table: Table, numeric: list[int], rng: np.random.Generator) -> Iterator[Computed]:
    """Each column as a weighted sum of others, or else as a product."""
    if len(numeric) < 2:
        return
    few = table.head(SCREEN_ROWS)
    plain = np.array([few.values[j] / unit_of(few, j) for j in numeric])
    is_number = np.array([[few.columns[j].kind is not Kind.DATE] for j in numeric])
    logs = np.log(np.where((plain > 0) & is_number, plain, np.nan))
    searches = ((standardise(plain), spell_sums), (standardise(logs), _spell_products))
    for place, j in enumerate(numeric):
        if len(np.unique(plain[place][~np.isnan(plain[place])])) < 3:
            continue
        evidence = Evidence.draw(rng)
        for scores, spellings in searches:
            terms = {numeric[i]: slope for i, slope in pursue(scores, place).items()}
            if terms and (found := best_that_holds(table, j, spellings(few, j, terms), evidence)):
                yield from found
                for i, solved in _solved(few, j, terms):
                    yield from best_that_holds(table, i, spellings(few, i, solved), evidence)
                break


def _solved(table: Table, j: int, terms: Terms) -> Iterator[tuple[int, Terms]]:
    """The same relation, for each of the terms that has more bits than column j."""
    sizes = {i: bits(table.columns[i], table.values[i]).mean() for i in (j, *terms)}
    for i in (i for i in terms if sizes[i] > sizes[j]):
        yield i, {h: -slope / terms[i] for h, slope in sorted({**terms, j: -1}.items()) if h != i}


def best_that_holds(
    table: Table, j: int, texts: Iterable[str], evidence: Evidence
) -> list[Computed]:
    """The spelling that the fewest rows break, if any holds; the earliest of those that tie."""
    errors: dict[Computed, float] = {}
    for rule in (make_computed(table, j, text) for text in dict.fromkeys(texts)):
        errors[rule] = _errors_if_supported(rule, table, False, evidence)
        if not errors[rule]:
            break
    if np.isinf([*errors.values()]).all():
        errors = {rule: _errors_if_supported(rule, table, True, evidence) for rule in errors}
    held = sorted((rule for rule in errors if errors[rule] < np.inf), key=errors.__getitem__)
    return [fit_computed(table, j, rule.formula, evidence) for rule in held[:1]]


def _errors_if_supported(rule: Computed, table: Table, loose: bool, evidence: Evidence) -> float:
    """`loose` allows for parents that were rounded after the result was computed."""
    own = table.values[rule.columns[0]]
    checked, leeway = ~np.isnan(rule.exact(table.values) + own), np.zeros(table.rows)
    if not checked.any():
        return np.inf
    if loose:
        leeway = rule.inherited_rounding(table)
        low, high = np.quantile(own[checked], [0.16, 0.84])
        if not np.median((leeway + rule.rounding(own))[checked]) <= 0.05 * (high - low):
            return np.inf
    expected = checked.sum() - np.unique(own[checked], return_counts=True)[1].max()
    errors = float(np.sum(rule.broken(table.values, leeway) & checked))
    holds = evidence.supports(errors, int(checked.sum()), expected)
    return errors if holds else np.inf


def spell_sums(table: Table, j: int, terms: Terms) -> Iterator[str]:
    """Spellings of the relation, the roundest first."""
    own, step = table.values[j] / unit_of(table, j), table.columns[j].step / unit_of(table, j)
    names = {i: spell(table.names[i]) for i in terms}
    for i in (i for i in terms if table.columns[i].kind is table.columns[j].kind is Kind.DATE):
        # Dates have no zero, so a fraction of one means nothing. A day takes a time's day.
        terms = {**terms, i: round(terms[i])}
        names[i] = f"floor({names[i]})" if table.columns[i].step < DAY == step * DAY else names[i]
    whole, fractions = (
        [str(Fraction(s).limit_denominator(most)) for s in terms.values()] for most in (1, 60)
    )
    short, *long = ([f"{s:.{digits}g}" for s in terms.values()] for digits in (3, 4, 6, 9))
    for slopes in dict.fromkeys(map(tuple, [whole, short, long[0], fractions, *long[1:]])):
        ordered = sorted(zip(slopes, terms, strict=True), key=lambda term: term[0][0] == "-")
        parts = [_SIGNS.get(s, f"{s} * ") + names[i] for s, i in ordered if s != "0"]
        if not parts:
            continue
        yield (text := " + ".join(parts).replace("+ -", "- "))
        rest = own - parse_expression(table, text)(table.values)
        if not np.isnan(rest).all():
            for grid in (step, step / 20) if step else (1e-6,):
                if constant := round(round(float(np.nanmedian(rest)) / grid) * grid, 9):
                    yield f"{text} {'-' if constant < 0 else '+'} {abs(constant):.12g}"


def _spell_products(table: Table, j: int, terms: Terms) -> Iterator[str]:
    if not (powers := simple_powers(terms)):
        return
    text = ""
    for i, power in sorted(powers.items(), key=lambda term: -term[1]):
        text += f" {'*/'[power < 0]} {spell(table.names[i])}" + f"^{abs(power):g}" * (power**2 != 1)
    base = parse_expression(table, f"1{text}")(table.values)
    ratios = table.values[j] / np.where(base == 0, np.nan, base)
    if not np.isnan(ratios).all():
        for digits in (1, 2, 3, 4, 5, 6):
            yield f"{float(f'{np.nanmedian(ratios):.{digits}g}'):.12g}{text}".removeprefix("1 * ")


def _fixed_day(own: Floats, births: Floats) -> str:
    """The day on which the ages were taken: a month's first or last if one fits as well."""
    ends = births + (own + 0.5) * YEAR
    ends = ends[~np.isnan(ends)]
    if not len(ends) or np.nanstd(own) <= 1 or np.mean(abs(ends - np.median(ends)) < YEAR) < 0.9:
        return ""
    days = np.round(np.median(ends)) + np.arange(-60.0, 61)
    fits = (completed_years(births, days[:, None]) == own).sum(axis=1)
    best = days[fits == fits.max()].astype("M8[D]")
    edges = best[(best - 1).astype("M8[M]") != (best + 1).astype("M8[M]")]
    chosen = edges[-1] if len(edges) else best[len(best) // 2]
    return f"date({', '.join(str(int(part)) for part in str(chosen).rsplit('-', 2))})"
