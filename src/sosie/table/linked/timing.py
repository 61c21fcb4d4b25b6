"""Find the time in each level of a study, and the columns higher up that start and end follow-up.

Also find the numbers whose scale a label sets, as the name of a test does for its result.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.table.columns import headings
from sosie.table.columns.choices import Choice, Choices
from sosie.table.columns.schema import Column, Kind
from sosie.table.linked.study import Clock, Level, Place, Study, count_people

STRAYS = 0.01
"""The share of exceptions that real records may have, such as a mistyped date. A judgement: a
higher one would take loose tendencies for laws."""
NEAR = 0.02
"""Two clocks of one hospital may differ by this share of the usual length of a history. A
judgement, which lets a test be stamped a few hours before the admission that it belongs to."""
_NAMED = re.compile(
    r"\b(t|days?|weeks?|months?|years?|yr|hour|quarter|wave|visit|period|round|occasion"
    r"|session|t?start|t?stop|jours?|mois|annee|tag|jahr|monat|dia|mes|ano|anno)\b"
)
_DEATH = re.compile(r"death|\b(died|dod|deces|tod|muerte|morte|obito)\b|sterbe|overlijden")


def with_timing(study: Study, choices: Mapping[Place, Choice]) -> Study:
    """The study in order, with each level's clock and scales."""
    study = study.in_order()
    for i in range(1, len(study.levels)):
        level = replace(study.levels[i], scaled_by=dict(_scales(study.levels[i])))
        time = _time(_filled(study, i), i, choices)
        study = study.with_level(i, replace(level, clock=None if time is None else Clock(time)))
        if time is not None:
            study = study.in_order()
            clock = _bounded(study, i, _interval(_filled(study, i), time), choices)
            study = study.with_level(i, replace(study.levels[i], clock=clock))
    return study.in_order()


def _filled(study: Study, i: int) -> Level:
    blanks = study.blanks(i)
    return (study.take(~blanks, i) if blanks.any() else study).levels[i]


def why_no_time(level: Level, choices: Choices) -> str:
    """The reason why none of a level's columns orders its rows."""
    for column in (column for column in level.table.columns if not column.part_of):
        if choices.columns.get(column.name, Choice()).time is False:
            return f"the schema rules out {column.name!r}"
    for column in (column for column in level.table.columns if _is_named(column)):
        if column.is_label:
            return f"{column.owner!r} holds labels, and no dates or numbers"
        if not column.part_of:
            return f"too few people have two different values of {column.name!r}"
    return "no date varies within a person, and no number rises there or is named like a time"


def _is_named(column: Column) -> bool:
    return column.kind is Kind.DATE or headings.named(column.name, headings.MOMENT, _NAMED)


def _time(level: Level, i: int, choices: Mapping[Place, Choice]) -> int | None:
    """A column is judged by the rows that have it, but one that most rows have comes first."""
    ranks = {}
    dates = level.table.values[[column.kind is Kind.DATE for column in level.table.columns]]
    for j, (column, values) in enumerate(zip(level.table.columns, level.table.values, strict=True)):
        said, known = choices.get(Place(i, j), Choice()).time, ~np.isnan(values)
        owner = level.owner[known]
        same = owner[1:] == owner[:-1]
        steps = np.diff(values[known])[same]
        if column.is_label or column.part_of or said is False or not len(steps):
            continue
        is_named = _is_named(column)
        rises, falls = (
            (own < 0).mean() <= STRAYS and (own > 0).mean() >= (0.05 if is_named else 0.5)
            for own in (steps, -steps)
        )
        # The few values of a sparse column could be in order by chance.
        is_full = known.mean() > 0.5
        shows = steps.any() and (
            is_full or count_people(owner[1:][same], steps != 0) >= FLOORS.show
        )
        if said or ((rises or is_named) and shows):
            # An export may list the latest row first.
            plain, is_date = (rises or falls) and is_named, column.kind is Kind.DATE
            ranks[j] = (
                bool(said),
                plain and is_full,
                plain,
                is_date,
                is_full,
                rises,
                # Of a start and a stop, the start.
                is_date * sum(np.sum(values < other) > np.sum(values > other) for other in dates),
                len(np.unique(values)),
            )
    return max(ranks, key=lambda j: ranks[j], default=None)


def _interval(level: Level, time: int) -> Clock:
    """With the other end of each row's interval, if the intervals follow each other."""
    table, same = level.table, level.owner[1:] == level.owner[:-1]
    for j, column in enumerate(table.columns):
        if j == time or not _are_alike(column, table.columns[time]):
            continue
        for start, stop in ((time, j), (j, time)):
            lengths = table.values[stop] - table.values[start]
            waits = (table.values[start][1:] - table.values[stop][:-1])[same]
            lengths, waits = lengths[~np.isnan(lengths)], waits[~np.isnan(waits)]
            if len(waits) < FLOORS.show or 2 * len(lengths) <= table.rows:
                continue
            is_sound = max((lengths < 0).mean(), (waits < 0).mean()) <= STRAYS
            if is_sound and (lengths > 0).mean() > 0.5:
                return Clock(start, stop)
    return Clock(time)


def _bounded(study: Study, i: int, clock: Clock, choices: Mapping[Place, Choice]) -> Clock:
    level, starts, ends = study.levels[i], [], []
    owners, begins = np.unique(level.owner, return_index=True)
    first = np.fmin.reduceat(level.table.values[clock.time], begins)
    last = np.fmax.reduceat(level.table.values[clock.columns[-1]], begins)
    near, slack = NEAR * float(np.median(np.nan_to_num(last - first))), {}
    for place in study.places(level.parent):
        column = study.column(place)
        if _are_alike(column, level.table.columns[clock.time]):
            bound = study.values(place, level.parent)[owners]
            said = choices.get(place, Choice()).end
            is_time = column.kind is Kind.DATE or headings.named(column.name, _DEATH)
            # An end that is a day lasts until its midnight.
            end = bound + max(column.step - level.table.columns[clock.time].step, 0)
            if said or (said is None and _stays_under(last, end, is_time=is_time)):
                ends.append(place)
            elif _stays_under(-first, -bound, is_time=column.kind is Kind.DATE):
                starts.append(place)
            elif said is None and column.kind is Kind.DATE:
                for found, times, own in ((ends, last, end), (starts, -first, -bound)):
                    if _stays_under(times, own + near, is_time=False):
                        found.append(place)
                        slack[place] = near
                        break
    return replace(clock, starts=tuple(starts), ends=tuple(ends), slack=slack)


def _stays_under(times: Floats, bounds: Floats, *, is_time: bool) -> bool:
    """Whether nearly all keep to their own bound, though many would pass somebody else's.

    If the bound plainly `is_time` and all keep to it, it is enough that anybody would.
    """
    known = ~np.isnan(bounds) & ~np.isnan(times)
    over = np.count_nonzero(times[known] > bounds[known])
    by_chance = np.searchsorted(np.sort(bounds[known]), times[~np.isnan(times)]).sum()
    expected = by_chance / max(np.count_nonzero(~np.isnan(times)), 1)
    if is_time and not over and by_chance:
        return True
    return bool(
        over <= STRAYS * known.sum() + 1 and expected >= max(5 * (over + 1), known.sum() / 50)
    )


def _are_alike(column: Column, time: Column) -> bool:
    return not column.is_label and (column.kind is Kind.DATE) == (time.kind is Kind.DATE)


def _scales(level: Level) -> Iterator[tuple[int, int]]:
    """A number is scaled by a label that changes within histories, and sets it far apart."""
    table, same = level.table, level.owner[1:] == level.owner[:-1]
    labels = {
        j: np.nan_to_num(values, nan=-1).astype(np.int64) + 1
        for j, values in enumerate(table.values)
        if table.columns[j].is_label and (np.diff(values) != 0)[same].sum() > 0.1 * same.sum()
    }
    for j, (column, values) in enumerate(zip(table.columns, table.values, strict=True)):
        known = ~np.isnan(values)
        if labels and column.kind in (Kind.NUMBER, Kind.WHOLE) and known.any():
            ranks = np.searchsorted(np.sort(values[known]), values[known]).astype(float)
            shares = {by: _explained(ranks, codes[known]) for by, codes in labels.items()}
            by = max(shares, key=lambda by: shares[by])
            if shares[by] > 0.2 and _are_apart(ranks, labels[by][known]):
                yield j, by


def _explained(values: Floats, groups: Ints) -> float:
    centred, sizes = values - values.mean(), np.bincount(groups)
    between = (np.bincount(groups, centred) ** 2 / np.maximum(sizes, 1)).sum()
    return float(between / max(centred @ centred, 1) - np.count_nonzero(sizes) / len(values))


def _are_apart(values: Floats, groups: Ints) -> bool:
    """Whether the middle four fifths of two common groups do not overlap."""
    sizes = np.bincount(groups)
    common = [group for group in np.argsort(-sizes)[:20] if sizes[group] >= 2 * FLOORS.show]
    spans = np.array([np.quantile(values[groups == group], [0.1, 0.9]) for group in common])
    return len(common) > 1 and bool(spans[:, 0].max() > spans[:, 1].min())


def check_declared(study: Study, choices: Choices) -> None:
    """Refuse a declared time or end that could not be taken for one."""
    clocks = [(i, level.clock) for i, level in enumerate(study.levels) if level.clock]
    times = {study.column(Place(i, j)).name for i, clock in clocks for j in clock.columns}
    ends = {study.column(place).name for _, clock in clocks for place in clock.ends}
    for name, choice in choices.columns.items():
        if choice.time and name not in times:
            raise InputError(
                f"The schema makes {name!r} the time, but that must be the one number or date "
                "that orders a person's rows. Remove time = true, or correct the column's kind.",
                on_page=f"Only a number or a date can order a person's rows, and only one in each "
                f"table. Correct the kind of {name!r} first, or take that choice back.",
            )
        if choice.end and name not in ends:
            raise InputError(
                f"The schema makes {name!r} the end of follow-up, but that must be the same in all "
                "of a person's rows, and of the time's kind. Remove end = true, or correct it.",
                on_page=f"To end the follow-up, {name!r} must be the same in all of a person's "
                "rows, and of the time's kind. Correct its kind first, or take that choice back.",
            )
