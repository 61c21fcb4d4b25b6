"""Look for labels that few real people hold."""

from dataclasses import replace

import numpy as np

from sosie.arrays import Bools, Ints
from sosie.attacks.counts import Count, favoured
from sosie.attacks.histories import rare_labels_in_rows
from sosie.attacks.trial import Tally, Trial
from sosie.disclosure.floors import FLOORS
from sosie.stats.levels import holders
from sosie.table.columns.schema import Table


def rare_labels_shown(real: Table, synthetic: Table, floor: int) -> dict[str, int]:
    """By column, the released labels that at least one real person and fewer than `floor` hold."""
    counts = {
        column.name: len(np.intersect1d(true[(holders(true) < floor) & ~np.isnan(true)], made))
        for column, true, made in zip(real.columns, real.values, synthetic.values, strict=True)
        if column.is_label
    }
    counts |= rare_labels_in_rows(real.study, synthetic.study, floor)
    return {name: count for name, count in counts.items() if count}


def rare_labels(trial: Trial) -> tuple[Tally, Count]:
    """Whether each rare label is released, counted on one of its holders; and how much members'
    labels are favoured, among labels equally rare."""
    people, sizes, shown = _one_sided_labels(trial)
    count = favoured(trial.is_member[people], shown, sizes)
    if count.found:
        members = trial.population.people.take(trial.is_member)
        columns = rare_labels_shown(members, trial.synthetic, FLOORS.show)
        count = replace(count, columns=tuple(columns))
    return trial.tally({"rare labels": shown}, people), count


def _one_sided_labels(trial: Trial) -> tuple[Ints, Ints, Bools]:
    """For each rare label of members only or controls only: a holder, how many, and if shown."""
    population = trial.population
    found = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, bool))]
    for j in np.flatnonzero([column.is_label for column in population.people.columns]):
        values = population.people.values[j]
        rare = np.flatnonzero((population.sharing[j] < FLOORS.show) & ~np.isnan(values))
        if not len(rare):
            continue
        labels, first, label, sizes = np.unique(
            values[rare], return_index=True, return_inverse=True, return_counts=True
        )
        members = np.bincount(label, trial.is_member[rare])
        sided = (members == 0) | (members == sizes)
        shown = np.isin(labels, trial.synthetic.values[j])
        found.append((rare[first][sided], sizes[sided], shown[sided]))
    people, sizes, shown = (np.concatenate(part) for part in zip(*found, strict=True))
    return people, sizes, shown
