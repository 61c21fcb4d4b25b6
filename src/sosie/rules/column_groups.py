"""Several columns that together are one answer: ticks for one choice, or a ranking."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sosie.arrays import Floats
from sosie.errors import InputError
from sosie.phrases import listed
from sosie.rules.calendar import as_numbers
from sosie.rules.rule import Check, Phrase, Recoding, spell
from sosie.rules.support import MAX_FOUND, SEARCH_ROWS, Evidence
from sosie.stats.levels import count_values, is_categorical
from sosie.table.columns.schema import Column, Kind, Table

MIN_COLUMNS = 3
"""Two columns that exclude each other are an exclusion, which needs no recoding."""


def _one_label(
    columns: Sequence[int], ticks: Floats, table: Table, floor: int, rng: np.random.Generator
) -> Recoding | None:
    """One label for each pattern of answers. Those of a rare pattern get somebody else's."""
    own = table.values[list(columns)]
    digits = np.where(np.isnan(own), 2, own == ticks).astype(np.uint8)
    keys = np.ascontiguousarray(digits.T).view(f"V{len(own)}").ravel()
    _, first, pattern, counts = np.unique(keys, True, True, True)
    common = (counts >= floor) & (np.sum(digits[:, first] == 1, axis=0) <= 1)
    if (hidden := ~common[pattern]).all():
        return None
    codes = (np.cumsum(common) - 1).astype(float)[pattern]
    codes[hidden] = rng.choice(codes[~hidden], hidden.sum())
    name = " / ".join(table.names[j] for j in columns)
    label = Column(name, Kind.LABEL, labels=tuple(map(str, range(common.sum()))))
    results = {j: partial(_answers, table.values[j, first[common]]) for j in columns}
    return Recoding((label,), codes[None], results)


def _answers(answers: Floats, _: Floats, patterns: Floats) -> Floats:
    return answers[patterns[0].astype(np.int64)]


def make_one_hot(table: Table, columns: Sequence[int]) -> Check:
    """Yes-or-no columns of which at most one is ticked: together they are one label."""
    ticks = [_tick(table, j) for j in columns]
    names = [table.names[j] for j in columns]
    for name, tick in zip(names, ticks, strict=True):
        if np.isnan(tick):
            raise InputError(f"column {name!r} does not hold two values")
    # The commonest choice may be more than half of all, so its rarer label need not be the yes.
    for i, j in enumerate(columns):
        if table.columns[j].is_label:
            others = np.delete(table.values[list(columns)] == np.c_[ticks], i, axis=0).any(axis=0)
            if others.any() and np.mean(table.values[j, others] == ticks[i]) > 0.9:
                ticks[i] = count_values(table.values[j]).values.sum() - ticks[i]
    return Check(
        f"at most one of {', '.join(map(spell, names))}",
        Phrase("At most one of {} is ticked", listed(names)),
        tuple(columns),
        lambda values: np.sum(values[list(columns)] == np.c_[ticks], axis=0) > 1,
        partial(_one_label, columns, np.c_[ticks]),
    )


def discover_one_hot(table: Table, free: list[int], rng: np.random.Generator) -> Iterator[Check]:
    """Groups among the `free` columns. Neighbours in the table are tried first."""
    ticks = {j: tick for j in free if not np.isnan(tick := _tick(table, j))}
    flags = {j: table.values[j] == tick for j, tick in ticks.items()}
    for first in ticks:
        if first not in flags:
            continue
        evidence = Evidence.draw(rng)
        group, taken, clashes, expected = [first], flags[first], 0, 0.0
        for j in sorted(flags, key=lambda j: abs(j - first) * (1 if j > first else 1_000))[1:]:
            seen, hoped = np.sum(taken & flags[j]), taken.mean() * flags[j].sum()
            # A distant column needs evidence of its own, or chance would bring in a rare one.
            if seen <= max(hoped / 30, min(evidence.slips, hoped / 3)) and (
                j - 1 in group or hoped >= 0.6 * evidence.support
            ):
                group, taken = [*group, j], taken | flags[j]
                clashes, expected = clashes + seen, expected + hoped
        if len(group) >= MIN_COLUMNS and clashes < evidence.floor and expected >= evidence.support:
            # The rarer label of a choice that most people make marks all the other choices.
            rest = (j for j in flags if j not in group and table.columns[j].is_label)
            group += [j for j in rest if np.sum(flags[j] != taken) <= evidence.slips][:1]
            yield make_one_hot(table, sorted(group))
            flags = {j: flag for j, flag in flags.items() if j not in group}


def _tick(table: Table, j: int) -> float:
    """Of 0 and 1 the 1, of other two values the rarer; NaN for any other column."""
    levels, counts = count_values(table.values[j, : None if is_categorical(table, j) else 0])
    if len(levels) != 2:
        return np.nan
    is_plain = not table.columns[j].is_label and levels.tolist() == [0, 1]
    return 1.0 if is_plain else float(levels[counts.argmin()])


def _lehmer_code(columns: Sequence[int], table: Table, *_: object) -> Recoding | None:
    """For each item, how many later ones rank before it. Any such counts make a ranking, whereas
    few ranks that were drawn would all differ."""
    own, places = table.values[list(columns)], np.arange(1.0, len(columns) + 1)[:, None]
    ordered = np.sort(own, axis=0)
    is_ranking = ((ordered == places) | np.isnan(ordered)).all(axis=0).mean() > 0.9
    if not is_ranking or any(table.columns[j].is_label for j in columns):
        return None
    ahead = np.array([np.sum(own[i:] < row, axis=0) + 0 * row for i, row in enumerate(own)])
    counts = tuple(replace(table.columns[j], name=f"ahead of {table.names[j]}") for j in columns)
    return Recoding(counts, ahead, {j: partial(_rank, i) for i, j in enumerate(columns)})


def _rank(item: int, _: Floats, ahead: Floats) -> Floats:
    """The rank of one item, when the items are put into a list from the last to the first."""
    places = np.minimum(ahead, np.cumsum(~np.isnan(ahead[::-1]), axis=0)[::-1] - 1)
    own = places[item]
    for place in places[:item][::-1]:
        own = own + (place <= own)
    return np.asarray(own + 1)


def _comparable(table: Table, columns: Sequence[int]) -> Callable[[Floats], Floats]:
    """What gives the values of these columns, with one number for a label in all of them."""
    numbers: dict[str, int] = {}
    own = [[numbers.setdefault(x, len(numbers)) for x in table.columns[j].labels] for j in columns]
    meanings = [np.array(codes, float) if codes else None for codes in own]
    return lambda values: np.array([*map(as_numbers, values[list(columns)], meanings)])


def make_distinct(table: Table, columns: Sequence[int]) -> Check:
    """No value occurs twice in a row: ranks of items, or a first and a second choice."""
    names, comparable = [table.names[j] for j in columns], _comparable(table, columns)
    return Check(
        f"{', '.join(map(spell, names))} differ",
        Phrase("{} never have the same value in a row", listed(names)),
        tuple(columns),
        lambda values: (np.diff(np.sort(comparable(values), axis=0), axis=0) == 0).any(axis=0),
        partial(_lehmer_code, columns),
    )


def discover_distinct(table: Table, rng: np.random.Generator) -> Iterator[Check]:
    few = table.head(SEARCH_ROWS)
    for kind in (Kind.WHOLE, Kind.LABEL):
        columns = [
            j
            for j, column in enumerate(few.columns)
            if column.kind is kind and 3 <= len(np.unique(few.values[j])) <= MAX_FOUND
        ]
        if len(columns) < 2:
            continue
        rows = _comparable(few, columns)(few.values)
        seen, expected = np.zeros((2, len(rows), len(rows)))
        for value in np.unique(rows[~np.isnan(rows)]):
            flags = (rows == value).astype(np.float32)
            holders = np.flatnonzero(flags.any(axis=1))
            seen[np.ix_(holders, holders)] += flags[holders] @ flags[holders].T
            expected += np.outer(*[flags.sum(axis=1)] * 2) / few.rows
        evidence = Evidence.draw(rng)
        apart = (seen <= 1 + expected / 10) & (expected >= 0.3 * evidence.support)
        free = np.flatnonzero(apart.any(axis=1)).tolist()
        while free:
            group = [free.pop(0)]
            for i in list(free):
                if apart[i, group].all():
                    group.append(i)
                    free.remove(i)
            support = np.triu(expected[np.ix_(group, group)], 1).sum()
            # Two columns also differ if one is always the greater, which is another rule.
            signs = np.nan_to_num(np.sign(rows[group[0]] - rows[group[-1]]))
            is_ordered = len(group) == 2 and abs(signs.sum()) > 0.9 * np.abs(signs).sum()
            if support >= evidence.support and not is_ordered:
                yield make_distinct(table, [columns[i] for i in group])
            else:
                free = sorted(free + group[1:])
