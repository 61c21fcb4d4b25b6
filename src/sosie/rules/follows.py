"""One column determines another: by its labels, by bands of its numbers, or by being missing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sosie.arrays import Bools, Floats, Ints, differs
from sosie.disclosure.bounds import DEPTH, edge
from sosie.rules.rule import Derivation, Phrase, spell
from sosie.rules.support import draw_floor, is_supported
from sosie.table.columns.schema import Table

PURE = 0.8
SCREEN_ROWS = 2_000
ERROR_SHARE = 0.03
MAX_BANDS = 8
_MISSING = np.inf

Pairs = NDArray[np.complex128]


class Part(NamedTuple):
    """A part of a date, such as its weekday."""

    name: str
    of: Callable[[Floats], Floats]


@dataclass(frozen=True, repr=False, eq=False)
class Follows(Derivation):
    """A parent from `lows[i]` to `highs[i]` gives `answers[i]`; a missing one counts as infinity.

    No real person lies between two bands, so nothing says which is right there: with `banded`
    such a row is broken. A label outside the list, such as the pooled one, decides nothing.
    `shared` holds, as band + value * 1j, the exceptions that many people have: those stay as
    they are drawn. With `part`, the parent is a date, and only that part of it counts.
    """

    lows: Floats
    highs: Floats
    answers: Floats
    banded: bool
    part: Part | None = None
    shared: Pairs = field(default_factory=lambda: np.empty(0, complex))

    def decide(self, values: Floats) -> tuple[Floats, Bools]:
        at, inside = self._locate(values)
        if len(self.shared):
            inside &= ~np.isin(_pairs(at, values[self.columns[0]]), self.shared)
        return np.append(self.answers, np.nan)[at], inside

    def wrong(self, values: Floats) -> Bools:
        return differs(self.apply(values), values[self.columns[0]])

    def unlisted(self, values: Floats) -> Bools:
        return ~self._locate(values)[1] & ~np.isnan(values[self.columns[1]])

    def broken(self, values: Floats) -> Bools:
        return self.wrong(values) | (self.banded and self.unlisted(values))

    def exceptions(self, table: Table) -> Bools:
        return self.wrong(table.values)

    def refit(self, table: Table, rng: np.random.Generator) -> "Follows":
        floor, (child, parent) = draw_floor(rng), self.columns
        rule = fit_follows(table, child, parent, floor, self.part, self.banded)
        if self.has_exceptions:
            odd = table.values[:, rule.wrong(table.values)]
            pairs, counts = np.unique(_pairs(rule._locate(odd)[0], odd[child]), return_counts=True)
            rule = replace(rule.excepted(), shared=pairs[counts >= floor])
        return rule._blurred(table, rng) if rule.banded else rule

    def _locate(self, values: Floats) -> tuple[Ints, Bools]:
        """Each row's band, and whether it lies in it."""
        keys = _keys(values[self.columns[1]], self.part)
        at = np.searchsorted(self.highs, keys)
        return at, np.append(self.lows, np.nan)[at] <= keys

    def _blurred(self, table: Table, rng: np.random.Generator) -> "Follows":
        """With each band's ends a little inside it, since they are two people's values."""
        parent = np.sort(table.values[self.columns[1]])
        starts, ends = (
            np.searchsorted(parent, self.lows),
            np.searchsorted(parent, self.highs, "right"),
        )
        bands = np.flatnonzero((ends > starts) & (self.lows < _MISSING))
        depth = np.minimum(np.arange(DEPTH), (ends - starts - 1)[bands, None] // 2)
        lows, highs = self.lows.copy(), self.highs.copy()
        lows[bands[1:]] = edge(parent[starts[bands, None] + depth], rng)[1:]
        highs[bands[:-1]] = edge(parent[ends[bands, None] - 1 - depth], rng)[:-1]
        return replace(self, lows=lows, highs=highs)


def fit_follows(
    table: Table,
    child: int,
    parent: int,
    floor: int,
    part: Part | None = None,
    banded: bool | None = None,
) -> Follows:
    """Unless `banded` says which, numbers are read as bands or as codes, whichever fits more."""
    keys, own = _keys(table.values[parent], part), table.values[child]
    levels, sizes, answers, pure = _majorities(keys, own)
    name, source = table.names[child], table.names[parent]

    def make(has_bands: bool, listed: Bools, *bands: tuple[Floats, Floats, Floats]) -> Follows:
        parts = [*bands, (levels[listed], levels[listed], answers[listed])]
        lows, highs, results = (np.concatenate(each) for each in zip(*parts, strict=True))
        rule = Follows(
            f"{spell(name)} follows "
            + (f"{part.name}({spell(source)})" if part else spell(source)),
            Phrase(
                f"The {part.name} of {{}} determines {{}}" if part else "{} determines {}",
                source,
                name,
            ),
            (child, parent),
            False,
            lows,
            highs,
            results,
            has_bands and bool((lows != _MISSING).any()),
            part,
        )
        given, decided = rule.decide(table.values)
        stray_missing = np.sum(decided & np.isnan(own) & ~np.isnan(given))
        return replace(rule, own_missing=bool(stray_missing >= floor))

    if part or table.columns[parent].is_label:
        return make(False, pure)
    # Listed from fewer holders than any floor, so that each code that may show has its answer.
    codes = pure & (sizes >= floor / 2)
    if banded is False:
        return make(False, codes)
    known = levels != _MISSING
    # A number whose holders all lack the child says nothing, unless missing is the answer.
    told = known & ~np.isnan(answers)
    missing_matters = np.isnan(answers[known]) @ sizes[known] > 0.9 * np.isnan(own).sum() > 0
    use = known if missing_matters and sizes[known].mean() >= 3 else told
    by_bands = make(True, pure & ~known, _bands(levels[use], sizes[use], answers[use], floor))
    if banded or sizes[codes].sum() < table.rows / 3:
        return by_bands
    by_codes = make(False, codes)
    lost = by_bands.broken(table.values).sum() - np.sum(by_codes.wrong(table.values))
    lost -= sizes[~pure].sum()
    is_erratic = len(by_bands.lows) > MAX_BANDS or lost > table.rows / 20
    return by_codes if lost >= floor and is_erratic else by_bands


def discover_follows(
    table: Table, rng: np.random.Generator, children: int | None = None
) -> Iterator[Follows]:
    """The surest first. Between two columns that determine each other, the label is the parent.

    With `children`, only so many of the first columns are tried as the one that follows.
    """
    found = []
    for child, parent in _screen(table.head(SCREEN_ROWS), children):
        rule = fit_follows(table, child, parent, floor := draw_floor(rng))
        if (errors := errors_if_supported(rule, table, floor)) is not None:
            is_number = not table.columns[parent].is_label
            found.append(((errors // floor, is_number, len(rule.lows), parent), rule))
    return (rule for _, rule in sorted(found, key=lambda pair: pair[0]))


def _pairs(bands: Ints, values: Floats) -> Pairs:
    return bands + 1j * np.nan_to_num(values, nan=np.finfo(float).max)


def _keys(values: Floats, part: Part | None) -> Floats:
    return np.where(np.isnan(values), _MISSING, part.of(values) if part else values)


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


def _bands(
    levels: Floats, sizes: Ints, answers: Floats, floor: int
) -> tuple[Floats, Floats, Floats]:
    """Runs of one answer along the parent, less those too short to be more than errors."""
    for least in (3, floor, 0):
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


def errors_if_supported(rule: Follows, table: Table, floor: int) -> int | None:
    own, keys = table.values[rule.columns[0]], _keys(table.values[rule.columns[1]], rule.part)
    (answers, decided), broken = rule.decide(table.values), rule.broken(table.values)
    _, level, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    # A label held once or twice fits any rule, and a missing parent need decide nothing.
    telling = (rule.banded | (sizes[level] > 2)) & (decided | (keys != _MISSING))
    if not (rule.banded or rule.part or table.columns[rule.columns[1]].is_label):
        telling &= sizes[level] >= floor
        if telling.mean() < 0.5:
            return None
    telling &= ~(rule.own_missing & np.isnan(own) & ~np.isnan(answers))
    if len(np.unique(own[telling & ~np.isnan(own)])) < 2:
        return None
    wrong = (broken | ~decided)[telling]
    _, value, counts = np.unique(own[telling], return_inverse=True, return_counts=True)
    # Errors that gather on one value or one key are a real group, which the rule would erase.
    for groups in (value, level[telling]):
        people, errors = np.bincount(groups), np.bincount(groups, wrong)
        if (errors > np.maximum(people / 4, floor - 1)).any():
            return None
    supported = is_supported(wrong.sum(), len(wrong), len(wrong) - counts.max(), floor, ERROR_SHARE)
    return int(wrong.sum()) if supported else None
