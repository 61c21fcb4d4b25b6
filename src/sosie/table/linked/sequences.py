"""Find the sequence numbers: columns such as `AESEQ`, which count a person's rows from 0 or 1.

Drawn like other values, they would have gaps and repeats, so new rows are numbered when written.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.table.columns import headings
from sosie.table.columns.choices import Choice, Choices
from sosie.table.columns.schema import Kind, Table
from sosie.table.columns.thresholds import NEARLY_ALL
from sosie.table.linked.keys import named_as_sequence
from sosie.table.linked.members import Member, Numbering
from sosie.table.linked.study import FIRST_LOOK, RARE_CHANGE, Study, are_slips, count_people
from sosie.table.source import set_aside

MOST_KINDS = 50
"""Of the rows of one table, such as the forms of a study. It bounds the search."""


def with_sequences(member: Member, study: Study, linking: set[str], choices: Choices) -> Member:
    """The member with its `sequences`, in a skeleton. The `linking` columns are left as they are.

    A number that says something, as the order of visits or the rank of a diagnosis does, is still
    drawn, and then orders the new rows. Any other is set aside.
    """
    table, source, found = member.source.table, member.source, []
    person = member.as_given(member.above(study))
    first = np.flatnonzero(person < FIRST_LOOK)

    @cache
    def groups(within: tuple[int, ...], kind: str | None) -> Ints:
        return _groups(table, person, member.as_given(member.above(study, within)), kind)

    for j, column in enumerate(table.columns):
        name, values = column.name, table.values[j]
        if column.kind is not Kind.WHOLE or name in linking or source.form.columns[name].layout:
            continue
        is_named, lowest = named_as_sequence(name), np.fmin.reduce(values)
        ways = _ways(member) if is_named or lowest in (0, 1) else ()
        ways = (way for way in ways if _tells_apart(values[first], groups(*way)[first]))
        if (way := next(ways, None)) is None or not _tells_apart(values, group := groups(*way)):
            continue
        start, sizes = int(lowest != 0), np.bincount(group, ~np.isnan(values))[group]
        skippers = count_people(person, np.abs(_ranks(values, group) + start - values) > 0)
        # Items and treatments are numbered too, but whoever misses some has gaps among them.
        short = count_people(person, (sizes > 0) & (sizes < sizes.max()))
        is_gapless = short >= FLOORS.show and short - skippers >= NEARLY_ALL * short
        counts_up = sizes.max() > 2 and is_gapless
        if count_people(person, sizes > 1) < FLOORS.show or not (is_named or counts_up):
            continue
        follows = list(_times_follow(table, j, group))
        is_needed = choices.columns.get(name, Choice()).time or name in str(choices.rules)
        says_nothing = bool(follows) and (is_named or not any(follows))
        if is_aside := says_nothing and not (is_needed or column.has_missing):
            source = set_aside(source, name, "a sequence number; the new rows get their own")
        if is_aside or is_named or are_slips(skippers, short):
            found.append(Numbering(name, start, *way, is_timed=is_aside or any(follows)))
    return replace(member, source=source, sequences=tuple(found))


def numbers_of(own: Numbering, table: Table, person: Ints, owner: Ints) -> Floats:
    """The numbers of new rows, each of which has its `owner` among the levels `own.within`."""
    drawn = dict(zip(table.names, table.values, strict=True)).get(own.name, np.zeros(table.rows))
    drawn = 0 * drawn if own.is_timed else drawn
    return own.start + _ranks(drawn, _groups(table, person, owner, own.kind))


def _ways(member: Member) -> Iterable[tuple[tuple[int, ...], str | None]]:
    """Within the person, each table above, and then each kind of row, such as each form."""
    units = [unit for unit in sorted({(0,), *member.keys.values()}) if unit != member.levels]
    kinds = [c.name for c in member.source.table.columns if 1 < len(c.labels) <= MOST_KINDS]
    return [*((unit, None) for unit in units), *(((0,), kind) for kind in kinds if units)]


def _groups(table: Table, person: Ints, owner: Ints, kind: str | None) -> Ints:
    label = table.values[table.names.index(kind)] if kind else owner
    return pl.DataFrame([person, owner, label]).to_struct().rank("dense").to_numpy()


def _tells_apart(values: Floats, group: Ints) -> bool:
    """Whether the rows of a group have different values, slips apart."""
    rows = pl.DataFrame({"group": group, "number": values}).drop_nans()
    return len(rows) - rows.n_unique() <= RARE_CHANGE * (len(rows) - rows["group"].n_unique())


def _ranks(values: Floats, group: Ints) -> Floats:
    """From 0, within each group. Missing values stay so."""
    rows = pl.DataFrame({"group": group, "number": values}).fill_nan(None)
    return rows.select(pl.col("number").rank("ordinal").over("group") - 1.0)[:, 0].to_numpy()


def _times_follow(table: Table, j: int, group: Ints) -> Iterator[bool]:
    """For each other column that may be the rows' time, whether it rises with the numbers.

    A number that is merely called a time, and does not rise, is rather how long something took.
    """
    order = np.lexsort([table.values[j], group])
    for other, column in enumerate(table.columns):
        is_date = column.kind is Kind.DATE
        is_time = is_date or headings.named(column.name, headings.WAVE)
        if other != j and is_time and not column.is_label:
            steps = np.diff(table.values[other][order])[np.diff(group[order]) == 0]
            moves, falls = np.count_nonzero(np.abs(steps) > 0), np.count_nonzero(steps < 0)
            rises = bool(falls <= RARE_CHANGE * moves)
            may_be_duration = not is_date and headings.named(column.name, headings.TIME_TAKEN)
            if moves >= FLOORS.show and (rises or not may_be_duration):
                yield rises
