"""Output checks for a model: whether a coefficient would rest on a few people, and so show them.

They are the usual rules of statistical disclosure control (minimum group size, dominance, degrees
of freedom and leverage), and are judged on the stand-in, so that a flag tells nothing real.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.influence import heaviest
from sosie.phrases import listed
from sosie.site.analysis.models import ModelData
from sosie.site.analysis.selection import find_column, spell
from sosie.site.analysis.thresholds import Thresholds
from sosie.stats.design import read_factor
from sosie.stats.levels import row_keys
from sosie.stats.likelihoods import Family, Sample
from sosie.stats.regression import Fit, standard_basis
from sosie.table import Table

SOLVABLE = 3
"""With so few distinct values, a count, a mean and an SD give the number of people with each."""
_ROUNDING = 1e-9
"""Nine of ten equal people supply exactly 0.9 of a variance, which rounding must not tip over."""


def model_flags(prepared: ModelData, fit: Fit, thresholds: Thresholds) -> list[str]:
    """The reasons to withhold the model."""
    sample, flags = prepared.sample, [*_thin_groups(prepared, thresholds)]
    if fit.freedom < (least := thresholds.min_freedom):
        flags.append(f"The model has fewer than {least} residual degrees of freedom.")
    if fit.trouble:
        flags.append(f"The model cannot be fitted: {fit.trouble}.")
    return flags or [*_heavy_people(sample, prepared.coding.names, thresholds)]


def is_exact(sample: Sample, fit: Fit) -> bool:
    """Whether the predictors give the outcome, but for rounding."""
    return fit.family is Family.LINEAR and bool(fit.dispersion <= 1e-12 * sample.outcome.var())


def why_disclosive(values: Floats, thresholds: Thresholds) -> str | None:
    """Why the mean and the SD of a group's values would give somebody away, if they would."""
    least, dominant = thresholds.min_people, thresholds.max_two_largest
    if len(values) < least:
        return "too few people are in it, or nobody"
    holders = np.unique(values, return_counts=True)[1]
    if len(values) - holders.max() < least:
        return "all, or all but a few, have the same value"
    if len(holders) <= SOLVABLE and holders.min() < least:
        return "it has three values, and too few people have one of them"
    (second, largest), total = heaviest(np.abs(values), 2), np.abs(values).sum()
    if largest + second >= dominant * total:
        return f"two people hold {dominant:.0%} or more of its total"
    if total - largest - second < thresholds.min_rest * largest:
        return f"its largest value could be estimated within {thresholds.min_rest:.0%}"
    squares = (values - values.mean()) ** 2
    if heaviest(squares, 2).sum() > dominant * squares.sum():
        return f"two people make over {dominant:.0%} of its variance"
    return None


def why_thin(sample: Sample, members: Bools, thresholds: Thresholds) -> str | None:
    """The same for some of a model's people, whose outcome may be an event."""
    events, least = sample.events[members], thresholds.min_people
    if sample.family is Family.LINEAR or len(events) < least:
        return why_disclosive(sample.outcome[members], thresholds)
    if events.sum() < least or (sample.family is Family.LOGISTIC and (~events).sum() < least):
        return "too few people in it have one of the outcomes"
    return None


def _thin_groups(prepared: ModelData, thresholds: Thresholds) -> Iterator[str]:
    """A model with a level's indicator tells that level's mean, so each is checked like a cell."""
    for group, names in groupings(prepared):
        for level, name in enumerate(names):
            if problem := why_thin(prepared.sample, group == level, thresholds):
                yield f"In {name}, {problem}."
                break


def groupings(prepared: ModelData) -> Iterator[tuple[Ints, list[str]]]:
    """Each person's group, and the groups' names: all together, and by each categorical term."""
    table, coding = prepared.table, prepared.coding
    yield np.zeros(len(prepared.rows), np.int64), ["the whole group"]
    for term in coding.formula.terms:
        values = {factor: read_factor(table, factor)[prepared.rows] for factor in term}
        coded = {f: v for f, v in values.items() if f in coding.levels or len(np.unique(v)) <= 2}
        if coded:
            keys = row_keys(np.array([*coded.values()]))
            _, firsts, group = np.unique(keys, return_index=True, return_inverse=True)
            columns = [find_column(table, factor.column) for factor in coded]
            yield group, [_category(table, columns, row) for row in prepared.rows[firsts]]


def _category(table: Table, columns: list[int], row: int) -> str:
    """The people who share this row's values. A value that few have is not shown."""
    parts = []
    for j in columns:
        column, value = table.columns[j], table.values[j, row]
        is_common = np.sum(table.values[j] == value) >= FLOORS.show
        parts.append(f"{column.name} is {spell(column, value) if is_common else 'a rare value'}")
    return f"the category where {listed(parts)}"


def _heavy_people(sample: Sample, names: tuple[str, ...], thresholds: Thresholds) -> Iterator[str]:
    """Flags for leverage, and for the share of a variance that a few people supply."""
    if sample.family is Family.COX:
        # The baseline hazard acts as an intercept. Without one, adding a constant to a
        # predictor would hide the few who differ in it.
        sample = replace(sample, design=np.c_[np.ones(len(sample.design)), sample.design])
    basis, least = standard_basis(sample), thresholds.min_people
    x = sample.design @ basis
    weights = x @ np.linalg.inv(x.T @ x)
    leverages = (weights * x).sum(axis=1)
    if leverages.max() > (highest := thresholds.max_leverage):
        yield f"One person's leverage is above {highest:g}: they stand too far out."
    few, most = least - 1, thresholds.max_influence + _ROUNDING
    squares = (weights @ basis.T)[:, -len(names) :] ** 2
    shares = heaviest(squares, few).sum(axis=0) / squares.sum(axis=0)
    for name in np.array(names)[shares > most]:
        yield f"The coefficient of {name} rests on fewer than {least} people."
    # The leverages of a group add up to at least its share, so one of them must be this high.
    suspects = np.flatnonzero(leverages > most / few).tolist()
    if shares.max() <= most and any(_group_share(x, weights, i, few) > most for i in suspects):
        yield f"A weighted sum of coefficients rests on fewer than {least} people."


def _group_share(x: Floats, weights: Floats, person: int, few: int) -> float:
    """The most that the `few` people who weigh most on a person's fitted value supply of the
    variance of any weighted sum of coefficients."""
    group = np.argpartition(np.abs(weights @ x[person]), -few)[-few:]
    return float(np.linalg.eigvalsh(weights[group] @ x[group].T)[-1])
