"""Search a release of people with several rows for real histories, and for one person's values.

The other searches see each person's profile. These see the rows that it sums up.
"""

import numpy as np

from sosie.attacks.counts import Count, any_of
from sosie.attacks.searches.copies import copies_by_chance
from sosie.attacks.searches.rare_values import lone_values
from sosie.stats.levels import row_keys
from sosie.table.columns.schema import Column, Kind, Table
from sosie.table.linked.study import Study, once_per_person


def search_histories(real: Study, release: Study) -> dict[str, list[Count]]:
    """The searches that need no controls. A value counts once for each person who holds it."""
    found: dict[str, list[Count]] = {"copies": [], "rare_labels": [], "rare_values": []}
    if len(real.levels) == 1:
        return {}
    for i in range(1, len(real.levels)):
        columns = real.levels[i].table.columns
        true, made = (_histories(study, i, columns) for study in (real, release))
        if true.rows and made.rows:
            found["copies"].append(copies_by_chance(true, made))
        for j, column in enumerate(columns):
            true, made = (_held(study, i, j, column) for study in (real, release))
            if true.rows and made.rows:
                name = "rare_labels" if column.is_label else "rare_values"
                found[name] += lone_values(true, made, of_labels=column.is_label)
    return {name: any_of(counts) for name, counts in found.items()}


def _held(study: Study, i: int, j: int, column: Column) -> Table:
    values = column.snap(study.levels[i].table.values[j])
    return Table((column,), once_per_person(values, study.above(i))[0][None])


def _histories(study: Study, i: int, columns: tuple[Column, ...]) -> Table:
    """One number for all the rows of each person who has several: one row is no history."""
    table, person = study.levels[i].table, study.above(i)
    snapped = [column.snap(values) for column, values in zip(columns, table.values, strict=True)]
    keys = row_keys(np.array([np.zeros(table.rows), *snapped])) >> np.uint64(24)
    several = np.bincount(person) > 1
    return Table(
        (Column("history", Kind.NUMBER),),
        np.bincount(person, keys + 0.0).astype(float)[several][None],
    )
