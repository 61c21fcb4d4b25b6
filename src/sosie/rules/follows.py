"""One column determines another: by its labels, by bands of its numbers, or by being missing."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.rules.rule import Derivation, differs, is_supported, spell
from sosie.table.columns.schema import Table

PURE = 0.8
SCREEN_ROWS = 2_000
_MISSING = np.inf


@dataclass(frozen=True, repr=False, eq=False)
class Follows(Derivation):
    """A parent from `lows[i]` to `highs[i]` gives `answers[i]`; a missing one counts as infinity.

    No real person lies between two bands, so nothing says which is right there: with `banded`
    such a row is broken. A label outside the list, such as the pooled one, decides nothing.
    """

    lows: Floats
    highs: Floats
    answers: Floats
    banded: bool

    def decide(self, values: Floats) -> tuple[Floats, Bools]:
        keys = _keys(values[self.columns[1]])
        if not len(self.lows):
            return np.full(len(keys), np.nan), np.zeros(len(keys), bool)
        at = np.minimum(np.searchsorted(self.highs, keys), len(self.highs) - 1)
        return self.answers[at], (self.lows[at] <= keys) & (keys <= self.highs[at])

    def broken(self, values: Floats) -> Bools:
        wrong = differs(self.apply(values), values[self.columns[0]])
        between = ~self.decide(values)[1] & ~np.isnan(values[self.columns[1]])
        return wrong | (between & self.banded)

    def refit(self, table: Table) -> "Follows":
        return fit_follows(table, *self.columns)


def fit_follows(table: Table, child: int, parent: int) -> Follows:
    keys, own = _keys(table.values[parent]), table.values[child]
    levels, sizes, answers, pure = _majorities(keys, own)
    banded = not table.columns[parent].is_label
    listed = pure & ((levels == _MISSING) if banded else True)
    parts = [(levels[listed], levels[listed], answers[listed])]
    if banded:
        known = levels != _MISSING
        # A number whose holders all lack the child says nothing, unless missing is the answer.
        told = known & ~np.isnan(answers)
        missing_matters = np.isnan(answers[known]) @ sizes[known] > 0.9 * np.isnan(own).sum() > 0
        use = known if missing_matters and sizes[known].mean() >= 3 else told
        parts.insert(0, _bands(levels[use], sizes[use], answers[use]))
    lows, highs, results = (np.concatenate(part) for part in zip(*parts, strict=True))
    name, source = table.names[child], table.names[parent]
    rule = Follows(
        f"{spell(name)} follows {spell(source)}",
        f"{source} determines {name}.",
        (child, parent),
        False,
        lows,
        highs,
        results,
        banded and bool((lows != _MISSING).any()),
    )
    given, decided = rule.decide(table.values)
    stray_missing = np.sum(decided & np.isnan(own) & ~np.isnan(given))
    return replace(rule, own_missing=bool(stray_missing >= FEW_PEOPLE))


def discover_follows(table: Table, children: int | None = None) -> Iterator[Follows]:
    """The surest first. Between two columns that determine each other, the label is the parent.

    With `children`, only so many of the first columns are tried as the one that follows.
    """
    found = []
    for child, parent in _screen(table.take(np.arange(min(table.rows, SCREEN_ROWS))), children):
        rule = fit_follows(table, child, parent)
        if (errors := _errors_if_supported(rule, table)) is not None:
            found.append(((errors, rule.banded, len(rule.lows), parent), rule))
    return (rule for _, rule in sorted(found, key=lambda pair: pair[0]))


def _keys(values: Floats) -> Floats:
    return np.where(np.isnan(values), _MISSING, values)


def _majorities(keys: Floats, own: Floats) -> tuple[Floats, Ints, Floats, Bools]:
    """For each key: its holders, their commonest value, and whether nearly all have it."""
    levels, level, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    choices, choice = np.unique(own, return_inverse=True)
    cells, counts = np.unique(level * len(choices) + choice, return_counts=True)
    owner, values = cells // len(choices), choices[cells % len(choices)]
    missing = np.bincount(level, np.isnan(own))
    # A missing value is the answer only where it is nearly the sole one.
    votes = np.where(np.isnan(values) & (counts < PURE * sizes[owner]), 0, counts)
    winners = np.lexsort((votes, owner))[np.cumsum(np.bincount(owner)) - 1]
    voters = np.where(np.isnan(values[winners]), sizes, sizes - missing)
    return levels, sizes, values[winners], counts[winners] >= PURE * voters


def _bands(levels: Floats, sizes: Ints, answers: Floats) -> tuple[Floats, Floats, Floats]:
    """Runs of one answer along the parent, less those too short to be more than errors."""
    for least in (3, FEW_PEOPLE, 0):
        if not len(levels):
            return levels, levels, levels
        opens = np.r_[True, differs(answers[1:], answers[:-1])]
        run = np.cumsum(opens) - 1
        kept = np.bincount(run, sizes)[run] >= least
        levels, sizes, answers = levels[kept], sizes[kept], answers[kept]
    lows, highs = levels[opens], levels[np.r_[opens[1:], True]]
    lows[0], highs[-1] = -np.inf, np.finfo(float).max
    return lows, highs, answers[opens]


def _screen(table: Table, first: int | None) -> Iterator[tuple[int, int]]:
    """Pairs in which the child seldom changes between rows that are neighbours in the parent."""
    codes = np.array([np.unique(v, return_inverse=True)[1] for v in table.values], np.int16)
    shares = [np.bincount(row) / table.rows for row in codes]
    children = np.flatnonzero([1 < len(share) <= table.rows / 3 for share in shares[:first]])
    usual = np.array([1 - shares[j] @ shares[j] for j in children])
    by_row, known = codes[children].T.copy(), ~np.isnan(table.values[children].T)
    for parent, order in enumerate(np.argsort(codes, axis=1, kind="stable")):
        pairs = np.stack([order[:-1], order[1:]])
        tied = np.equal(*codes[parent, pairs])
        if table.columns[parent].is_label or 2 * tied.sum() > table.rows:
            pairs = pairs[:, tied]
        both = np.logical_and(*known[pairs])
        changes = np.count_nonzero(np.not_equal(*by_row[pairs]) & both, axis=0)

        likely = children[changes <= np.minimum(usual / 3, 0.12) * both.sum(axis=0)]
        yield from ((int(child), parent) for child in likely if child != parent)


def _errors_if_supported(rule: Follows, table: Table) -> int | None:
    own, keys = table.values[rule.columns[0]], _keys(table.values[rule.columns[1]])
    (answers, decided), broken = rule.decide(table.values), rule.broken(table.values)
    _, level, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    # A label held once or twice fits any rule, and a missing parent need decide nothing.
    telling = (rule.banded | (sizes[level] > 2)) & (decided | (keys != _MISSING))
    telling &= ~(rule.own_missing & np.isnan(own) & ~np.isnan(answers))
    if len(np.unique(own[telling & ~np.isnan(own)])) < 2:
        return None
    wrong = (broken | ~decided)[telling]
    _, value, counts = np.unique(own[telling], return_inverse=True, return_counts=True)
    # Errors that gather on one value or one key are a real group, which the rule would erase.
    for groups in (value, level[telling]):
        people, errors = np.bincount(groups), np.bincount(groups, wrong)
        if (errors > np.maximum(people / 4, FEW_PEOPLE - 1)).any():
            return None
    supported = is_supported(wrong.sum(), len(wrong), len(wrong) - counts.max())
    return int(wrong.sum()) if supported else None
