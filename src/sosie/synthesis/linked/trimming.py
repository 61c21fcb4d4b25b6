"""Prepare histories for learning: cut the few longest, and set blank rows aside.

A table may list the people who have no visit by a blank row. It is learnt as no row, and put back
in the release.
"""

from dataclasses import replace

import numpy as np

from sosie.disclosure.floors import FLOORS
from sosie.disclosure.outliers import clip_outliers
from sosie.notes import Note
from sosie.table.columns.schema import Table
from sosie.table.linked.study import Study, count_people


def has_blanks(study: Study, i: int) -> bool:
    """Whether enough people have one in level i. Without a time, it is drawn as any other row."""
    people = count_people(study.above(i), study.blanks(i))
    return bool(study.levels[i].clock) and people >= FLOORS.keep


def with_blanks(study: Study, i: int) -> Study:
    """With a blank row in level i for each owner who has none."""
    level, owners = study.levels[i], np.flatnonzero(study.counts(i) == 0)
    blanks = Table(level.table.columns, np.full((len(level.table.columns), len(owners)), np.nan))
    level = replace(level, table=level.table.followed_by(blanks), owner=np.r_[level.owner, owners])
    return study.with_level(i, level).take(np.argsort(level.owner, kind="stable"), i)


def trim(study: Study, k: int) -> tuple[Study, list[Note]]:
    """Without blank rows, and with no history longer than the third-longest.

    First rows, and later ones, must each be those of k people.
    """
    notes = []
    for i in range(1, len(study.levels)):
        level = study.levels[i]
        if level.clock:
            study, more = _without_timeless(study, i, k)
            notes += more
        position, longest = study.levels[i].position, np.zeros(study.people)
        np.maximum.at(longest, study.above(i), position + 1)
        if np.count_nonzero(longest > 1) >= k:
            most = clip_outliers(longest[longest > 1]).max()
        else:
            most = int(np.count_nonzero(longest) >= k)
        if longest.max() > most:
            text = f"Cut the few longest histories in {level.name!r}."
            if most < 2:
                what = "several rows" if most else "a row"
                text = (
                    f"Fewer than {k} people have {what} in {level.name!r}, so nobody gets {what}."
                )
            notes.append(Note("shortened", text))
            study = study.take(position < most, i)
    return study, notes


def _without_timeless(study: Study, i: int, k: int) -> tuple[Study, list[Note]]:
    """Without blank rows, and without the clock if too few people have a time to learn it from."""
    level, notes = study.levels[i], []
    assert level.clock
    name, blanks = level.table.columns[level.clock.time].name, study.blanks(i)
    dated = ~np.isnan(level.table.values[level.clock.time])
    if blanks.any() and not has_blanks(study, i):
        notes.append(Note("left_out", f"Left out the few blank rows of {level.name!r}.", name))
    if not dated[~blanks].all() and count_people(study.above(i), dated) < FLOORS.at(k).group:
        text = f"Too few people have a value of {name!r} for it to order the rows."
        notes.append(Note("no_time", text, name))
        study = study.with_level(i, replace(level, clock=None))
    return study.take(~blanks, i), notes


def with_table(study: Study, i: int, table: Table) -> Study:
    return study.with_level(i, replace(study.levels[i], table=table))
