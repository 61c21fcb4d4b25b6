"""Turn `--share`, which oversamples a subgroup, into groups with enough real people behind each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.notes import Note
from sosie.rules.conditions import Condition, parse_condition
from sosie.stats.formulas import MAX_LENGTH, Formula
from sosie.synthesis.calibration.measuring import OWN_NOISE
from sosie.synthesis.calibration.statistics import kept_models
from sosie.synthesis.calibration.targets import fit_calibration
from sosie.synthesis.method import Group
from sosie.table import Table

MOST_SHARES = 8
"""They cut people into up to 256 groups, each of which is calibrated on its own."""
ENRICHED = 1.2
"""A group with so many times its real share is attacked on its own. Below that, it weighs in the
whole table's audit much as it would without shares."""
SWEEPS = 2_000
"""Of the raking. A share that should be 0 falls only as one over their number, so this many tell
it from a share of a thousandth."""


@dataclass(frozen=True, repr=False)
class Shares:
    """The `asked` share of each condition, and the `groups` that get rows. Without any, everybody
    has their real share."""

    asked: tuple[tuple[str, float], ...] = ()
    groups: tuple[Group, ...] = ()
    notes: tuple[Note, ...] = ()


def split_share(given: str) -> tuple[str, float]:
    """
    >>> split_share("time = '08:00': 0.25"), split_share("age > 64: 12.5%")
    (("time = '08:00'", 0.25), ('age > 64', 0.125))
    """
    text, _, number = str(given).rpartition(":")
    try:
        share = float(number.strip().removesuffix("%").replace(",", ".")) / 100 ** ("%" in number)
    except ValueError:
        share = np.nan
    if not (text.strip() and 0 <= share <= 1 and len(text) <= MAX_LENGTH):
        raise InputError(
            f"Cannot read the share {str(given)[:80]!r}. Write a condition of up to {MAX_LENGTH:,} "
            "characters, a colon and a number from 0 to 1, such as: smoker = 'yes': 0.5"
        )
    return text.strip(), share


def plan_shares(
    given: Sequence[str], real: Table, rows: int, k: int, rng: np.random.Generator
) -> Shares:
    """The conditions cut people into groups, whose real shares are raked to the asked ones.

    A group too small to be shown is treated as an empty one, so that nothing tells the two apart.
    """
    if not given:
        return Shares()
    asked = tuple(map(split_share, given))
    conditions = [_parse(text, real, rng) for text, _ in asked]
    met = np.array([condition(real.values) for condition in conditions])
    kinds, counts = np.unique(met, axis=1, return_counts=True)
    is_shown = counts >= FLOORS.draw(rng, len(counts))
    # The audit may halve the table, and must still find each group.
    kinds, counts, least = kinds[:, is_shown], counts[is_shown], max(k, 2 * FLOORS.keep)
    is_thin = counts < least + rng.integers(FLOORS.show, size=len(counts))
    people = counts + OWN_NOISE * rng.standard_normal(len(counts))
    shares = _raked(people, kinds, np.array([share for _, share in asked]))
    if shares is None or shares[is_thin].any():
        raise InputError(
            "The shares contradict each other, or give rows to a group of too few real people. "
            "Those who meet a condition, those who do not, and each combination of conditions "
            f"need {least} to {least + FLOORS.show - 1} people to get rows. "
            "Widen the group, or change the shares."
        )
    groups = tuple(
        Group(_spell(conditions, kind), partial(_holds, conditions, kind), share, round(count))
        for kind, share, count in zip(kinds.T, shares.tolist(), people.tolist(), strict=True)
        if share
    )
    if any(group.share * rows < FLOORS.show for group in enriched(groups, real.rows)):
        raise InputError("An enriched group's share is under ten rows. Ask for more rows.")
    said = [f"Gave {100 * p:.4g}% of the table to people for whom {text}." for text, p in asked]
    if len(asked) > 1 and len(counts) < 2 ** len(asked):
        said += [
            "Gave no rows to combinations of these conditions that few real people meet, or none."
        ]
    return Shares(asked, groups, tuple(Note("share", text) for text in said))


def enriched(groups: Sequence[Group], people: int) -> list[Group]:
    return [group for group in groups if group.share * people >= ENRICHED * group.people]


def reweighted(real: Table, groups: Sequence[Group], models: Sequence[Formula] = ()) -> Table:
    """As many real people as can be had in the groups' shares, with which to compare a release.

    Nobody is taken twice, or floors would count them twice. Those who are taken from a group are
    chosen to have its figures, those of the `models` among them.
    """
    if not groups:
        return real
    members, rng = [group.holds(real) for group in groups], np.random.default_rng(0)
    size = min(inside.sum() / group.share for group, inside in zip(groups, members, strict=True))
    taken = []
    for group, inside in zip(groups, members, strict=True):
        own, quota = real.take(inside), np.array([round(size * group.share)])
        chosen, alike = np.arange(min(quota[0], own.rows)), np.zeros(own.rows, np.int64)
        if 0 < quota[0] < own.rows:
            fit = fit_calibration(own, own, (), [*kept_models(models, real, inside)], 0, rng)
            chosen = fit.choose(own, fit.shares(fit.cells.of(own)), alike, quota, rng)[0].chosen
        taken.append(np.flatnonzero(inside)[chosen])
    return real.take(np.sort(np.concatenate(taken)))


def _parse(text: str, real: Table, rng: np.random.Generator) -> Condition:
    """A label of few people counts as unknown, or the answer would tell that somebody has it."""
    own = real.study.levels[0].table
    columns = []
    for column, values in zip(own.columns, own.values, strict=True):
        if column.is_label:
            held = np.bincount(values[~np.isnan(values)].astype(int), minlength=len(column.labels))
            shown = zip(column.labels, held >= FLOORS.draw(rng, len(held)), strict=True)
            hidden = "?" * (MAX_LENGTH + 1)
            column = replace(
                column, labels=tuple(x if is_shown else hidden for x, is_shown in shown)
            )
        columns.append(column)
    try:
        return parse_condition(Table(tuple(columns), own.values), text)
    except InputError as error:
        whose = " Its columns must be the same in all of a person's rows." * (own is not real)
        raise InputError(
            f"Cannot give a share to {text!r}: {error}. "
            "Write a condition such as job = 'nurse' and born < date(1990, 1, 31), "
            f"with labels that enough people have.{whose}"
        ) from None


def _raked(people: Floats, kinds: Bools, asked: Floats) -> Floats | None:
    """The groups' shares that are nearest to the real ones (Deming and Stephan 1940), if any do."""
    shares = people / max(people.sum(), 1)
    for _ in range(2):
        for _ in range(SWEEPS):
            for meets, share in zip(kinds, asked, strict=True):
                for side, wanted in ((meets, share), (~meets, 1 - share)):
                    shares[side] *= wanted / max(shares[side].sum(), 1e-100)
            if np.abs(kinds @ shares - asked).max() < 1e-9 and abs(shares.sum() - 1) < 1e-9:
                return shares
        # Shares that add up to 1 leave nothing for the others, but raking only tends to that.
        shares[shares < 2 / SWEEPS] = 0
    return None


def _holds(conditions: Sequence[Condition], kind: Bools, table: Table) -> Bools:
    met = np.array([condition(table.values) for condition in conditions])
    return np.asarray((met == kind[:, None]).all(axis=0))


def _spell(conditions: Sequence[Condition], kind: Bools) -> str:
    own = zip(conditions, kind, strict=True)
    return ", and ".join(c.text if is_met else f"not ({c.text})" for c, is_met in own)
