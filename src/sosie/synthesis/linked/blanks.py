"""Blank rows, by which a table lists the people who have no visit. They are learnt as no row."""

from dataclasses import replace

import numpy as np

from sosie.disclosure.floors import FLOORS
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
