"""Fit a user's model to the real table so that no coefficient gives a person away.

Extreme values are clipped first. Each person's influence on the coefficients is then measured, and
a coefficient that a few people decide is marked as not to be shown or aimed at.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.influence import is_spread, thin_cells
from sosie.stats.design import Coding, clip_factor, fit_coding, make_sample, read_factor, term_names
from sosie.stats.formulas import Factor, Formula, Transform, refuse
from sosie.stats.levels import holders, row_keys
from sosie.stats.likelihoods import Family, Sample, own_scores, sum_by
from sosie.stats.mixed import member_scores, mixed_scores
from sosie.stats.model_rows import person_of, rows_of
from sosie.stats.regression import Fit, fit_sample
from sosie.table.columns.schema import Table
from sosie.table.linked.study import count_people

LEAST_GROUPS = 5
"""The usual advice for a random intercept: fewer tell next to nothing about their spread."""


@dataclass(frozen=True, eq=False)
class SafeFit:
    """`influence[i]` is how far person i of the table moves the coefficients.

    Only the coefficients marked `sturdy` may be shown or aimed at. `left_out` names the terms with
    a coefficient that is not, or with a level that was too rare to get one.
    """

    coding: Coding
    fit: Fit
    sturdy: Bools
    influence: Floats = field(repr=False)
    left_out: tuple[str, ...] = ()

    def influence_on(self, table: Table, chosen: int | None = None) -> Floats:
        """Each person's score at the real estimates, times the real inverse information.

        People whose mean of it is that of `influence` give the real estimates, to first order.
        Where people share a random intercept, it matters how many will be `chosen`: by default,
        as many as the real ones.
        """
        rows = rows_of(self.coding.formula, table)
        sample, complete = make_sample(self.coding, rows)
        if not complete.any():
            return np.zeros((table.rows, len(self.sturdy)))
        folds = max(1, round(table.rows / (chosen or len(self.influence))))
        moves = _moves(self.coding.formula, sample, self.fit, folds)
        return sum_by(person_of(rows)[complete], moves, table.rows)


def _moves(formula: Formula, sample: Sample, fit: Fit, folds: int = 1) -> Floats:
    """How far each row moves the coefficients."""
    if formula.group is None:
        scores = own_scores(sample, fit.parameters)
    elif formula.group.level is None:
        scores = member_scores(sample, fit.parameters, folds)
    else:
        scores = mixed_scores(sample, fit.parameters)
    return scores @ fit.inverse


def fit_safely(
    formula: Formula, real: Table, ridge: float = 0.0, *, by_size: bool = False
) -> SafeFit:
    """Raises `InputError` if the table cannot fit the model."""
    return fit_rows_safely(formula, rows_of(formula, real), real.rows, ridge, by_size=by_size)


def fit_rows_safely(
    formula: Formula, whole: Table, people: int, ridge: float = 0.0, *, by_size: bool = False
) -> SafeFit:
    """The same, given the model's own rows of so many `people`."""
    coding = fit_coding(formula, whole, by_size=by_size)
    rows = _clipped(coding, whole.take(complete := make_sample(coding, whole)[1]))
    sample, person = make_sample(coding, rows)[0], person_of(whole)[complete]
    _require_people(formula, sample, person)
    fit = fit_sample(sample, ridge)
    if fit.trouble:
        refuse(formula.text, f"cannot be fitted: {fit.trouble}. Drop or change a term.")
    if sample.family is Family.LINEAR and fit.dispersion <= 1e-12 * sample.outcome.var():
        refuse(formula.text, "fits exactly, which leaves nothing to estimate. Drop a term.")
    influence = sum_by(person, _moves(formula, sample, fit), people)
    cells = list(_thin_cells(coding, rows, sample, person))
    sturdy = is_spread(influence, cells)
    if sample.family is not Family.COX:
        # Whoever alone determines a coefficient has no residual, and so no apparent influence.
        pooled = fit_sample(replace(sample, groups=None), ridge) if formula.group else fit
        pulls = sample.row_weights[:, None] * sample.design @ pooled.inverse
        sturdy[: len(coding.products)] &= is_spread(np.sqrt(sum_by(person, pulls**2)), cells)
    if not sturdy.any():
        refuse(
            formula.text,
            f"has no coefficient that rests on {FLOORS.show} people or more. Simplify it.",
        )
    return SafeFit(coding, fit, sturdy, influence, _left_out(coding, whole, sturdy))


def _clipped(coding: Coding, rows: Table) -> Table:
    """Clipping the complete rows alone catches an extreme that others hide in the full column."""
    formula, values, factors = coding.formula, rows.values.copy(), [*coding.formula.inputs]
    if formula.weight:
        factors.append(Factor(formula.weight, Transform.NUMBER))
    # Clipping would empty some intervals, and only the order of their times counts.
    if not formula.entry and (coding.family is Family.COX or np.isnan(coding.event)):
        factors.append(formula.outcome)
    for factor in factors:
        is_entry = formula.entry and formula.entry.column == factor.column
        if factor.transform is not Transform.LEVELS and not is_entry:
            values[rows.names.index(factor.column)] = clip_factor(rows, factor)
    return replace(rows, values=values)


def _require_people(formula: Formula, sample: Sample, person: Ints) -> None:
    events, others = (count_people(person, rows) for rows in (sample.events, ~sample.events))
    count, what = {
        Family.LINEAR: (len(np.unique(person)), "complete rows"),
        Family.LOGISTIC: (min(events, others), "complete rows with one of its outcomes"),
        Family.POISSON: (events, "complete rows with a count above 0"),
        Family.COX: (events, "events in complete rows"),
    }[sample.family]
    if count < FLOORS.show:
        what = f"people with {what}" if formula.level else what
        refuse(formula.text, f"has fewer than {FLOORS.show} {what}. Choose other columns.")
    if sample.family is Family.LINEAR and np.ptp(sample.outcome) == 0:
        refuse(formula.text, "has an outcome that hardly varies. Choose another.")
    if sample.groups is not None and sample.groups.max() + 1 < LEAST_GROUPS:
        refuse(formula.text, f"has fewer than {LEAST_GROUPS} groups. Take them as a factor().")


def _thin_cells(coding: Coding, rows: Table, sample: Sample, person: Ints) -> Iterator[Ints]:
    """The few people who share a term's levels, or those levels and their event."""
    for term in coding.formula.terms:
        codes = []
        for factor in term:
            values = read_factor(rows, factor)
            if factor.transform is not Transform.LEVELS:
                # A number may be a flag, or differ from its usual value in a handful of rows.
                counts = holders(values)
                usual = counts.max() >= len(values) / 2
                values = 1.0 * (usual & (values == values[counts.argmax()]))
            codes.append(values)
        for cell in (codes, [*codes, sample.events]):
            once = np.unique(row_keys(np.array([*cell, person], float)), return_index=True)[1]
            keys = row_keys(np.array(cell, float))[once]
            yield from (person[once[thin]] for thin in thin_cells(keys))


def _left_out(coding: Coding, whole: Table, sturdy: Bools) -> tuple[str, ...]:
    names = [name for name, ok in zip(term_names(coding, whole), sturdy, strict=True) if not ok]
    for factor, levels in coding.levels.items():
        values = read_factor(whole, factor)
        if not np.isin(values[~np.isnan(values)], levels).all():
            names.append(factor.column)
    return tuple(dict.fromkeys(names))
