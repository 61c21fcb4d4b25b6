"""Rules in which one column determines another, as a postcode gives a region or an age its band.

The first is the key. Its labels, or the bands of its numbers, each have an answer.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from sosie.arrays import Bools, Floats, Ints, differs
from sosie.disclosure.bounds import DEPTH, edge
from sosie.disclosure.floors import FLOORS
from sosie.rules.lookup_keys import Key
from sosie.rules.rule import Derivation, Phrase, once_each, spell
from sosie.rules.support import SEARCH_ROWS, Evidence
from sosie.stats.levels import count_values, holders
from sosie.table.columns.schema import Table

PURE = 0.8
"""A key has an answer if this share of its holders agree. One typo among five then undoes none."""
_MISSING = np.inf


@dataclass(frozen=True, repr=False, eq=False)
class Lookup(Derivation):
    """A key from `lows[i]` to `highs[i]` gives `answers[i]`; a missing one counts as infinity.

    No real person lies between two bands, so nothing says which is right there: with `banded`
    such a row is broken. A label outside the list, such as the pooled one, decides nothing.
    `shared` holds, as band + value * 1j, the exceptions that many people have: those stay as
    they are drawn.
    """

    key: Key
    lows: Floats
    highs: Floats
    answers: Floats
    banded: bool
    shared: NDArray[np.complex128] = field(default_factory=lambda: np.empty(0, complex))

    @property
    def has_cuts(self) -> bool:
        """Whether it has several bands. A single one only says whether the key is missing."""
        return self.banded and bool(np.sum(self.lows < _MISSING) > 1)

    def decide(self, values: Floats) -> tuple[Floats, Bools]:
        at, inside = self._locate(values)
        if len(self.shared):
            inside &= ~np.isin(_pairs(at, values[self.columns[0]]), self.shared)
        return np.append(self.answers, np.nan)[at], inside

    def unlisted(self, values: Floats) -> Bools:
        return ~self._locate(values)[1] & ~np.isnan(self.key.of(values))

    def broken(self, values: Floats) -> Bools:
        return super().broken(values) | (self.banded and self.unlisted(values))

    def exceptions(self, table: Table) -> Bools:
        return super().broken(table.values)

    def refit(self, table: Table, rng: np.random.Generator) -> "Lookup":
        evidence, child = Evidence.draw(rng), self.columns[0]
        rule = fit_lookup(table, child, self.key, evidence, self.banded)
        if self.has_exceptions:
            odd = table.values[:, rule.exceptions(table)]
            pairs, counts = np.unique(_pairs(rule._locate(odd)[0], odd[child]), return_counts=True)
            rule = replace(rule.excepted(), shared=pairs[counts >= evidence.floor])
        if self.key.is_number and not rule.banded:
            # A common value that only rare codes have would vanish with them, so it stays as drawn.
            own, (levels, counts) = table.values[child], count_values(table.values[child])
            is_sure = np.isin(levels, own[holders(self.key.of(table.values)) >= FLOORS.keep])
            left = levels[~is_sure & (counts >= FLOORS.keep), None]
            pairs = _pairs(np.arange(len(rule.lows)), left).ravel()
            rule = replace(rule, shared=np.r_[rule.shared, pairs])
        return rule._blurred(table, rng) if rule.banded else rule

    def groups(self, values: Floats) -> Floats:
        return values[self.columns[0]] if self.key.is_number else self.key.of(values)

    def cost(self, table: Table) -> float:
        """Each number that it reads may take values that it has not seen, so a label is best."""
        numbers = sum(not table.columns[j].is_label for j in self.key.columns)
        return 8.0 * (len(self.columns) + len(self.lows)) + 0.1 * table.rows * numbers

    def _locate(self, values: Floats) -> tuple[Ints, Bools]:
        """Each row's band, and whether it lies in it."""
        keys = _keys(self.key, values)
        at = np.searchsorted(self.highs, keys)
        return at, np.append(self.lows, np.nan)[at] <= keys

    def _blurred(self, table: Table, rng: np.random.Generator) -> "Lookup":
        """With each band's ends a little inside it, since they are two people's values."""
        parent = np.sort(table.values[self.columns[1]])
        starts = np.searchsorted(parent, self.lows)
        ends = np.searchsorted(parent, self.highs, "right")
        bands = np.flatnonzero((ends > starts) & (self.lows < _MISSING))
        depth = np.minimum(np.arange(DEPTH), (ends - starts - 1)[bands, None] // 2)
        lows, highs = self.lows.copy(), self.highs.copy()
        lows[bands[1:]] = edge(parent[starts[bands, None] + depth], rng)[1:]
        highs[bands[:-1]] = edge(parent[ends[bands, None] - 1 - depth], rng)[:-1]
        return replace(self, lows=lows, highs=highs)


def fit_lookup(
    table: Table,
    child: int,
    key: Key,
    evidence: Evidence,
    banded: bool | None = None,
    strict: bool = False,
) -> Lookup:
    """Unless `banded` says which, numbers are read as bands or as codes, whichever fits more.

    A minority is taken for errors, unless the key is `strict` or pooled: those had other labels.
    """
    own, name, columns = table.values[child], table.names[child], (child, *key.columns)
    floor = evidence.floor
    levels, sizes, answers, agreed, voters = _majorities(_keys(key, table.values), own)
    parent = table.columns[key.columns[0]]
    pooled = [parent.labels.index(label) for label in parent.pooled & {*parent.labels}]
    is_mixed = (voters - agreed > evidence.slips) & (strict | np.isin(levels, pooled))
    pure = (agreed >= PURE * voters) & ~is_mixed
    text, phrase = f"{spell(name)} follows {key.text}", Phrase("{} determines {}", key.words, name)

    def make(has_bands: bool, listed: Bools, *bands: tuple[Floats, Floats, Floats]) -> Lookup:
        parts = [*bands, (levels[listed], levels[listed], answers[listed])]
        lows, highs, results = (np.concatenate(each) for each in zip(*parts, strict=True))
        has_bands = has_bands and bool((lows != _MISSING).any())
        rule = Lookup(text, phrase, columns, False, key, lows, highs, results, has_bands)
        return rule.allow_own_missing(table, floor)

    if not key.is_number:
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
    lost = by_bands.broken(table.values).sum() - np.sum(by_codes.exceptions(table))
    return by_codes if lost - sizes[~pure].sum() >= floor else by_bands


def discover_lookups(
    table: Table,
    children: Sequence[int],
    keys: Sequence[Key],
    rng: np.random.Generator,
    person: Ints | None = None,
) -> Iterator[Lookup]:
    """Where people have several rows, each counts once for each label, or each band's answer."""
    for child, key in _screen(table.head(SEARCH_ROWS), children, keys):
        groups = table.values[child] if key.is_number else key.of(table.values)
        people = once_each(table, person, groups)
        rule = fit_lookup(people, child, key, evidence := Evidence.draw(rng))
        if _holds(rule, people, evidence):
            yield rule


def _pairs(bands: Ints, values: Floats) -> NDArray[np.complex128]:
    return bands + 1j * np.nan_to_num(values, nan=np.finfo(float).max)


def _keys(key: Key, values: Floats) -> Floats:
    return np.fmin(key.of(values), _MISSING)


def _majorities(keys: Floats, own: Floats) -> tuple[Floats, Ints, Floats, Ints, Floats]:
    """For each key: its holders, their commonest value, and how many of how many have it."""
    levels, level, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    choices, choice = np.unique(own, return_inverse=True)
    cells, counts = np.unique(level * len(choices) + choice, return_counts=True)
    owner, values = cells // len(choices), choices[cells % len(choices)]
    missing = np.bincount(level, np.isnan(own))
    # A missing value is the answer only where it is nearly the sole one.
    votes = np.where(np.isnan(values) & (counts < PURE * sizes[owner]), 0, counts)
    winners = np.lexsort((votes, owner))[np.cumsum(np.bincount(owner)) - 1]
    voters = np.where(np.isnan(values[winners]), sizes, sizes - missing)
    return levels, sizes, values[winners], counts[winners], voters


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


def _screen(table: Table, tried: Sequence[int], keys: Sequence[Key]) -> Iterator[tuple[int, Key]]:
    """Pairs in which the child seldom changes between rows that are neighbours in the key."""
    codes = {j: np.unique(table.values[j], return_inverse=True)[1] for j in tried}
    children = np.array([j for j in tried if 0 < codes[j].max() < table.rows / 3], np.int64)
    usual = np.array([1 - np.sum((np.bincount(codes[j]) / table.rows) ** 2) for j in children])
    by_row = np.array([codes[j] for j in children], np.int16).reshape(-1, table.rows).T.copy()
    known = ~np.isnan(table.values[children].T)
    for key in keys:
        order = np.argsort(own := _keys(key, table.values), kind="stable")
        pairs = np.stack([order[:-1], order[1:]])
        tied = np.equal(*own[pairs])
        if not key.is_number or 2 * tied.sum() > table.rows:
            pairs = pairs[:, tied]
        both = np.logical_and(*known[pairs])
        changes = np.count_nonzero(np.not_equal(*by_row[pairs]) & both, axis=0)
        likely = children[changes <= np.minimum(usual / 3, 0.12) * both.sum(axis=0)]
        yield from ((int(child), key) for child in likely if child not in key.columns)


def _holds(rule: Lookup, table: Table, evidence: Evidence) -> bool:
    own, keys = table.values[rule.columns[0]], _keys(rule.key, table.values)
    (answers, decided), broken = rule.decide(table.values), rule.broken(table.values)
    _, level, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    # A label held once or twice fits any rule, and a missing parent need decide nothing.
    telling = (rule.banded | (sizes[level] > 2)) & (decided | (keys != _MISSING))
    if rule.key.is_number and not rule.banded:
        telling &= sizes[level] >= evidence.floor
        if telling.mean() < 0.5:
            return False
    telling &= ~(rule.own_missing & np.isnan(own) & ~np.isnan(answers))
    if len(np.unique(own[telling & ~np.isnan(own)])) < 2:
        return False
    wrong = (broken | ~decided)[telling]
    _, value, counts = np.unique(own[telling], return_inverse=True, return_counts=True)
    # Errors that gather on one value or one key are a real group, which the rule would erase.
    for groups in (value, level[telling]):
        people, errors = np.bincount(groups), np.bincount(groups, wrong)
        if (errors > np.maximum(people / 4, evidence.floor - 1)).any():
            return False
    return bool(evidence.supports(wrong.sum(), len(wrong), len(wrong) - counts.max()))
