"""Find the rules, orders, equalities and cross-tables of real columns that synthetic rows break.

Apart from `broken_rules`, the searches take two tables of equal length.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import chdtrc

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.fidelity.faults import (
    FALSE_ALARMS,
    Damage,
    Fault,
    critical,
    grade,
    portion,
    rise,
    too_many,
)
from sosie.fidelity.frequencies import MOST_LEVELS, Frequencies
from sosie.phrases import listed
from sosie.rules import Rule
from sosie.rules.rule import spell
from sosie.stats.levels import is_categorical
from sosie.table.columns.schema import Kind, Table

BROKEN = (0.02, 0.1)
"""The shares of impossible rows that make a table `check` and `poor`. They are a judgement: one
in fifty is noticed, and one in ten spoils an analysis."""


def broken_rules(real: Table, made: Table, rules: Sequence[Rule]) -> Iterator[Fault]:
    # The rules were picked, among all that could be, for fitting these very people.
    needed = critical(len(real.columns) ** 2)
    for rule in rules:
        true, wrong = (int(rule.broken(table.values).sum()) for table in (real, made))
        excess = wrong / made.rows - true / real.rows
        if excess >= BROKEN[0] and rise(true, real.rows, wrong, made.rows) > needed:
            yield Fault(
                Damage.RELATION_BROKEN,
                tuple(real.names[j] for j in rule.columns),
                grade(excess, *BROKEN),
                f"The rule {rule.text} is broken in {portion(wrong, made.rows)} of the "
                f"{made.unit}.",
                "Synthesize with sosie's default method, which keeps the rules that it finds.",
            )


def broken_ties(real: Table, made: Table, is_ours: bool) -> Iterator[Fault]:
    """Two numbers or dates that are often equal, or always in order, and no longer are."""
    for kinds in ((Kind.NUMBER, Kind.WHOLE), (Kind.DATE,)):
        chosen = [
            j for j, c in enumerate(real.columns) if c.kind in kinds and not is_categorical(real, j)
        ]
        names, rows, needed = [real.names[j] for j in chosen], real.rows, critical(len(chosen) ** 2)
        (true_above, true_ties), (above, ties) = (_compare(t.values[chosen]) for t in (real, made))
        untied = (true_ties - ties >= 0.05 * rows) & (ties < true_ties / 2)
        for a, b in np.argwhere(np.triu(untied & (-rise(true_ties, rows, ties, rows) > needed), 1)):
            text = f"{names[a]!r} equals {names[b]!r} in {portion(ties[a, b], rows)} of the "
            text += f"{made.unit}, against {portion(true_ties[a, b], rows)} really."
            verdict = grade((true_ties[a, b] - ties[a, b]) / rows, 0, BROKEN[1])
            remedy = _add_rule(names[a], "often equals", names[b])
            yield Fault(Damage.RELATION_BROKEN, (names[a], names[b]), verdict, text, remedy)
        turned = (above >= BROKEN[0] * rows) & (true_above <= above / 20)
        turned &= rise(true_above, rows, above, rows) > needed
        if Kind.DATE in kinds:
            # One impossible row is too many. Only another tool's may be a fresh person's.
            own = np.array([is_ours and real.behind(name) == name for name in names], bool)
            shown = true_above.T + true_ties + true_ties.T >= FLOORS.show
            sure = too_many((true_above + above) * shown, 0.5) | np.outer(own, own)
            turned |= shown & sure & (above > 0) & (true_above == 0)
        for a, b in np.argwhere(turned):
            share = portion(above[a, b], rows).replace("almost none", "a few")
            text = f"{names[a]!r} {'is after' if Kind.DATE in kinds else 'exceeds'} {names[b]!r} "
            text += f"in {share} of the {made.unit}, which hardly ever really happens."
            verdict = grade(above[a, b] / rows, 0, BROKEN[1])
            remedy = _add_rule(names[a], "<=", names[b])
            yield Fault(Damage.RELATION_BROKEN, (names[a], names[b]), verdict, text, remedy)


def _add_rule(one: str, word: str, other: str) -> str:
    return f'Add "{spell(one)} {word} {spell(other)}" to the rules in the schema.'


def _compare(values: Floats) -> tuple[Ints, Ints]:
    """For each pair, the rows where the first is greater, and where both are equal but not 0."""
    above, ties = np.zeros((2, len(values), len(values)), np.int64)
    for a, own in enumerate(values):
        above[a] = (own > values).sum(axis=1)
        ties[a, a:] = (np.where(own == 0, np.nan, own) == values[a:]).sum(axis=1)
    return above, ties


def changed_tables(real: Table, counted: Sequence[Frequencies]) -> Iterator[Fault]:
    """From each pair's cross-table: empty cells that were filled, or many rows that moved.

    Only for labels that no longer exclude each other is a remedy known.
    """
    rows, width = real.rows, len(real.columns)
    size = int(np.clip(np.sqrt(rows / 10), 3, MOST_LEVELS)) + 2
    codes = np.array([t.bins(size) for t in counted])
    flags = (codes[:, None] == np.arange(size)[:, None]).astype(np.float32)
    sides = [np.ascontiguousarray(side).reshape(-1, rows) for side in np.split(flags, 2, axis=2)]
    held, shown = (side.sum(axis=1).reshape(width, -1) for side in sides)
    margins = np.abs(held - shown).sum(axis=1)
    # A cell that is empty because its column has few such values is that column's fault.
    is_held = held > shown / 4
    few = np.array([is_categorical(real, j) for j in range(width)])
    pairs = width * (width - 1) / 2
    for a in range(width - 1):
        true, other = (
            (side[(a + 1) * size :] @ side[a * size : (a + 1) * size].T).reshape(-1, size**2)
            for side in sides
        )
        # Cells that real people leave empty, and the synthetic rows that stray into them.
        z = (other - true) / np.sqrt(np.maximum(true + other, 1))
        empty = (true <= other / 20) & (other >= 5)
        empty &= (is_held[a + 1 :, :, None] & is_held[a]).reshape(empty.shape)
        strays = (other * empty).sum(axis=1)
        sure = (z * empty).max(axis=1) > critical(pairs * size)
        # Twice the rows that would have to move, beyond what chance or the margins explain.
        chance = np.sqrt(2 / np.pi * (true + other)).sum(axis=1)
        moved = np.abs(other - true).sum(axis=1) - np.maximum(chance, margins[a] + margins[a + 1 :])
        is_moved = chdtrc((true + other > 0).sum(axis=1), (z**2).sum(axis=1)) < FALSE_ALARMS / pairs
        is_moved &= moved >= 0.2 * rows
        is_filled = sure & (strays >= BROKEN[0] * rows) & (few[a] | few[a + 1 :])
        for i in np.flatnonzero(is_filled | is_moved):
            names = real.names[a], real.names[a + 1 + i]
            how = f"go together differently: {portion(moved[i] / 2, rows)} of the {real.unit} "
            how, verdict = f"{how}would have to change", grade(moved[i] / 2 / rows, 0, 0.25)
            if is_filled[i]:
                how = f"combine in {portion(strays[i], rows)} of the {real.unit} as they "
                how, verdict = f"{how}hardly ever really do", grade(strays[i] / rows, *BROKEN)
            excludes = is_filled[i] and few[a] and few[a + 1 + i]
            text = f"{listed(map(repr, names))} {how}."
            remedy = _add_rule(names[0], "limits", names[1]) if excludes else ""
            yield Fault(Damage.RELATION_BROKEN, names, verdict, text, remedy)
