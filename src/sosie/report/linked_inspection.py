"""What `sosie inspect` adds for linked tables: the columns that are keys, times and end dates."""

from collections.abc import Iterator
from dataclasses import replace

from sosie.report.inspection import Description, describe
from sosie.table.columns.choices import Choices, Role
from sosie.table.linked.source import LinkedSource
from sosie.table.linked.study import Place
from sosie.table.source import one_row_each


def describe_study(source: LinkedSource, choices: Choices) -> Iterator[Description]:
    study = source.table.study
    clocks = [(i, level.clock) for i, level in enumerate(study.levels) if level.clock]
    times = {Place(i, clock.time) for i, clock in clocks}
    ends = {place for _, clock in clocks for place in clock.ends}
    for member in source.members:
        places = {column.name: place for column, place in reversed(member.placed)}
        said = choices.of(member.name)
        for column in describe(one_row_each(member.source), said.not_persons, said.kept_whole):
            own = replace(column, table=member.name if source.given else None)
            if column.name in member.keys:
                level = member.keys[column.name][0]
                whose = f"a row of {study.levels[level].name}" if level else "the person"
                person = None if level and column.name not in member.source.persons else True
                person = person if not (level and member.links) else None
                reason = f"the key of {whose}; replaced by made-up values"
                own = replace(own, role=Role.INVENT, reason=reason, person=person)
            elif place := places.get(column.name):
                own = replace(own, time=place in times, end=place in ends)
            yield own
