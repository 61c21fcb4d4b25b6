"""Look for labels that few real people hold, such as a rare diagnosis, in a release."""

from dataclasses import replace

import numpy as np

from sosie.arrays import Bools, Ints
from sosie.attacks.counts import Count, favoured
from sosie.attacks.game import Game, Tally
from sosie.disclosure.floors import FLOORS
from sosie.stats.levels import holders
from sosie.table.columns.schema import Table
from sosie.table.linked.study import Study, holders_of


def rare_labels_shown(real: Table, synthetic: Table, floor: int) -> dict[str, int]:
    """By column, the released labels that at least one real person and fewer than `floor` hold."""
    counts = {
        column.name: len(np.intersect1d(true[(holders(true) < floor) & ~np.isnan(true)], made))
        for column, true, made in zip(real.columns, real.values, synthetic.values, strict=True)
        if column.is_label
    }
    counts |= rare_labels_in_rows(real.study, synthetic.study, floor)
    return {name: count for name, count in counts.items() if count}


def rare_labels_in_rows(real: Study, release: Study, floor: int) -> dict[str, int]:
    """By column, the released labels that somebody holds, but fewer than `floor` people."""
    found = {}
    for i, level in enumerate(real.levels[1:], start=1):
        for j, column in enumerate(level.table.columns):
            if column.is_label:
                codes, people = holders_of(level.table.values[j], real.above(i))
                if shown := np.isin(codes[people < floor], release.levels[i].table.values[j]).sum():
                    found[column.name] = int(shown)
    return found


def rare_labels(game: Game) -> tuple[Tally, Count]:
    """Whether each rare label is released, counted on one of its holders; and how much members'
    labels are favoured, among labels equally rare."""
    people, sizes, shown = _one_sided_labels(game)
    count = favoured(game.is_member[people], shown, sizes)
    if count.found:
        members = game.population.people.take(game.is_member)
        columns = rare_labels_shown(members, game.synthetic, FLOORS.show)
        count = replace(count, columns=tuple(columns))
    return game.tally({"rare labels": shown}, people), count


def _one_sided_labels(game: Game) -> tuple[Ints, Ints, Bools]:
    """For each rare label of members only or controls only: a holder, how many, and if shown."""
    population = game.population
    found = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, bool))]
    for j in np.flatnonzero([column.is_label for column in population.people.columns]):
        values = population.people.values[j]
        rare = np.flatnonzero((population.sharing[j] < FLOORS.show) & ~np.isnan(values))
        if not len(rare):
            continue
        labels, first, label, sizes = np.unique(
            values[rare], return_index=True, return_inverse=True, return_counts=True
        )
        members = np.bincount(label, game.is_member[rare])
        sided = (members == 0) | (members == sizes)
        shown = np.isin(labels, game.synthetic.values[j])
        found.append((rare[first][sided], sizes[sided], shown[sided]))
    people, sizes, shown = (np.concatenate(part) for part in zip(*found, strict=True))
    return people, sizes, shown
