"""The columns that number a person's rows from 1. The new rows are numbered as they are written."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.table.columns import headings
from sosie.table.columns.choices import Choice, Choices
from sosie.table.columns.schema import Kind, Table
from sosie.table.linked.layout import Member, Numbering
from sosie.table.linked.links import named_as_sequence
from sosie.table.linked.study import RARE_CHANGE, Study, are_slips, count_people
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
    for j, column in enumerate(table.columns):
        name, values = column.name, table.values[j]
        if column.kind is not Kind.WHOLE or name in linking or source.form.columns[name].layout:
            continue
        is_named, lowest = named_as_sequence(name), np.fmin.reduce(values)
        for own in _ways(member, table, name, lowest) if is_named or lowest in (0, 1) else ():
            group = _groups(own, table, person, member.as_given(member.above(study, own.within)))
            rows = pl.DataFrame({"group": group, "number": values}).fill_nan(None)
            counted = rows.select(pl.col("number").count().over("group"))[:, 0].to_numpy()
            several = count_people(person, counted > 1)
            distinct = rows.select(pl.col("number").drop_nulls().n_unique().over("group"))
            repeaters = count_people(person, distinct[:, 0].to_numpy() < counted)
            if several < FEW_PEOPLE or repeaters > RARE_CHANGE * several:
                continue
            skippers = count_people(person, np.abs(_ranks(values, group) + own.start - values) > 0)
            # Where all have as many rows, the numbers may be those of a questionnaire's items.
            varies = count_people(person, (counted > 0) & (counted != counted.max())) >= FEW_PEOPLE
            if not (is_named or (varies and 2 * skippers < several)):
                break
            follows = list(_times_follow(table, j, group))
            is_used = choices.columns.get(name, Choice()).time or name in str(choices.rules)
            says_nothing = bool(follows) and (is_named or not any(follows))
            if is_aside := says_nothing and not (is_used or column.has_missing):
                source = set_aside(source, name, "a sequence number; the new rows get their own")
            elif not (is_named or are_slips(skippers, several)):
                break
            found.append(own._replace(is_timed=is_aside or any(follows)))
            break
    return replace(member, source=source, sequences=tuple(found))


def numbers_of(own: Numbering, table: Table, person: Ints, owner: Ints) -> Floats:
    """The numbers of new rows, each of which has its `owner` among the levels `own.within`."""
    drawn = dict(zip(table.names, table.values, strict=True)).get(own.name, np.zeros(table.rows))
    drawn = 0 * drawn if own.is_timed else drawn
    return own.start + _ranks(drawn, _groups(own, table, person, owner))


def _ways(member: Member, table: Table, name: str, lowest: float) -> Iterator[Numbering]:
    """Within the person, each table above, and then each kind of row, such as each form."""
    units = list(dict.fromkeys([(0,), *sorted(member.keys.values())]))
    kinds = [c.name for c in table.columns if 1 < len(c.labels) <= MOST_KINDS]
    start = int(lowest != 0)
    yield from (Numbering(name, start, unit) for unit in units if unit != member.levels)
    yield from (Numbering(name, start, (0,), kind) for kind in kinds)


def _groups(own: Numbering, table: Table, person: Ints, owner: Ints) -> Ints:
    kind = table.values[table.names.index(own.kind)] if own.kind else owner
    return pl.DataFrame([person, owner, kind]).to_struct().rank("dense").to_numpy()


def _ranks(values: Floats, group: Ints) -> Floats:
    """From 0, within each group. Missing values stay so."""
    rows = pl.DataFrame({"group": group, "number": values}).fill_nan(None)
    return rows.select(pl.col("number").rank("ordinal").over("group") - 1.0)[:, 0].to_numpy()


def _times_follow(table: Table, j: int, group: Ints) -> Iterator[bool]:
    """For each other column that may be the rows' time, whether it rises with the numbers."""
    order = np.lexsort([table.values[j], group])
    for other, column in enumerate(table.columns):
        is_time = column.kind is Kind.DATE or headings.WAVE.search(headings.words(column.name))
        if other != j and is_time and not column.is_label:
            steps = np.diff(table.values[other][order])[np.diff(group[order]) == 0]
            if (moves := np.count_nonzero(np.abs(steps) > 0)) >= FEW_PEOPLE:
                yield bool(np.count_nonzero(steps < 0) <= RARE_CHANGE * moves)
