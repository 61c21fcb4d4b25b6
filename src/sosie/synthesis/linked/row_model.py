"""The model of one table of rows, such as visits, given the tables above it.

New histories are drawn together: all their first rows, then all their second, and so on.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.notes import Note
from sosie.rules import Rule
from sosie.stats.parallel import in_threads
from sosie.stats.tree_kernels import Codes
from sosie.synthesis.linked.anchors import RowStates
from sosie.synthesis.linked.donors import Learner
from sosie.synthesis.linked.features import Coding, Past, fit_coding, rows_left
from sosie.synthesis.linked.marginals import fit_row_curve, guard_rows
from sosie.synthesis.linked.row_rules import RowRules, fit_row_rules
from sosie.synthesis.linked.series import plan_series
from sosie.synthesis.linked.series_model import TRIES, SeriesModel, fit_series
from sosie.synthesis.linked.transitions import MOST_CLASSES
from sosie.synthesis.linked.trimming import with_table
from sosie.synthesis.totals import draw_seed
from sosie.table.columns.schema import Column, Table
from sosie.table.linked.profiles import Measure, Summary, with_counts
from sosie.table.linked.study import Study


@dataclass(frozen=True, repr=False)
class RowModel:
    """The first `width` of the `columns` are the level's own, and the others count the rows below.
    `limits` are those of the computed ones."""

    columns: tuple[Column, ...]
    width: int
    steps: Sequence[SeriesModel]
    coding: Coding
    rules: RowRules
    limits: dict[int, tuple[float, float]]
    tries: int = TRIES

    def sample(
        self, context: Floats, above: Floats, counts: Ints, rng: np.random.Generator
    ) -> tuple[Table, Ints, Bools]:
        """So many rows for each parent, if its time has room for them; their parents; and the
        rows that break each check of the rules, and last those that cannot follow their past."""
        if line := self.steps[0].series.timeline:
            counts = np.minimum(counts, line.most_rows(above)).astype(np.int64)
        order, owner = np.argsort(-counts), np.repeat(np.arange(len(counts)), counts)
        starts, past = (np.cumsum(counts) - counts)[order], Past(self.coding, context[:, order])
        values = np.empty((len(self.columns), len(owner)))
        broken = np.zeros((len(self.rules.checks) + 1, len(owner)), bool)
        rows = RowStates.before_any(above[:, order], len(self.columns), len(self.steps))
        for position, left in enumerate(rows_left(counts[order])):
            rows = rows.part(slice(len(left)))._replace(left=left)
            codes, at = past.enter(position, left), starts[: len(left)] + position
            faults = self._draw_row(rows, codes, rng)
            for _ in range(self.tries):
                if not len(again := np.flatnonzero(faults.any(axis=0))):
                    break
                part, own = rows.part(again), codes.take(again, axis=1)
                faults[:, again] = self._draw_row(part, own, rng)
                rows.values[:, again], codes[:, again] = part.values, own
                # The rest are mostly doomed by their past, and a try costs as much for few as many.
                if (1 + np.sum(~faults[:, again].any(axis=0))) * TRIES <= len(again):
                    break
            values[:, at], broken[:, at] = rows.values, faults
            now, new = codes[: len(self.steps)], rows.values[[s.series.j for s in self.steps]]
            np.copyto(rows.before, rows.last, where=(now > 0) & (new != rows.last))
            np.copyto(rows.last, new, where=now > 0)
            np.copyto(rows.first, rows.values, where=not position)
            rows.had[:] |= 1 << np.minimum(now, MOST_CLASSES).astype(np.int64)
            past.leave()
        return Table(self.columns, values), owner, broken

    def _draw_row(self, rows: RowStates, codes: Codes, rng: np.random.Generator) -> Bools:
        failed, width = np.zeros(len(rows.left), bool), len(self.coding.channels)
        rows.values[:], codes[:width] = np.nan, 0
        for step in self.steps:
            if (applies := step.series.applies(rows.values)).all():
                failed |= step.draw(rows, codes, rng)
            elif len(at := np.flatnonzero(applies)):
                part, own = rows.part(at), codes.take(at, axis=1)
                failed[at] |= step.draw(part, own, rng)
                rows.values[:, at], codes[:width, at] = part.values, own[:width]
        joined = self.rules.complete(rows.above, rows.values[: self.width])
        for series in (step.series for step in self.steps if step.series.j in self.limits):
            own, (low, high) = joined[len(rows.above) + series.j], self.limits[series.j]
            rows.values[series.j], failed = own, failed | (own < low) | (own > high)
            codes[series.s] = self.coding.channels[series.s](own) * series.applies(rows.values)
        return np.vstack([self.rules.broken(joined), failed])


def context_of(study: Study, i: int, wide: Sequence[Table], measures: Sequence[Measure]) -> Table:
    """What the rows of level i see, for each row of their parent: the levels above, with their
    counts as in `wide`, and the means of the other levels that were drawn before."""
    parent, lineage = study.levels[i].parent, study.lineage(i)
    columns = [column for a in lineage[:-1] for column in wide[a].columns]
    values = [row[study.above(parent, a)] for a in lineage[:-1] for row in wide[a].values]
    for measure in measures:
        if (other := measure.place.level) < i and other not in lineage:
            shared = max(set(lineage) & set(study.lineage(other)))
            clock, rows = study.levels[other].clock, study.above(parent, shared)
            is_time = clock and measure.place.column == clock.time
            for summary in (Summary.MEAN, *(measure.summaries if is_time else ())):
                columns.append(measure.describe(study, summary))
                values.append(measure.summarize(study, summary, shared)[rows])
    return Table(tuple(columns), np.array(values))


def fit_rows(
    study: Study,
    i: int,
    measures: Sequence[Measure],
    rules: Sequence[Rule],
    k: int,
    rng: np.random.Generator,
) -> tuple[RowModel, Study, list[Note]]:
    """The model of level i, the study with that level's rare labels taken out, and the notes."""
    person, owner = study.above(i), study.levels[i].owner
    guarded, notes = guard_rows(study.levels[i].table, person, k, rng)
    study = with_table(study, i, guarded)
    series, chosen, real, channels = plan_series(study, i, k, rng)
    context = context_of(study, i, [with_counts(study, a) for a in range(i)], measures)
    coding = fit_coding(channels, context, rng)
    features = coding.walk(channels.values, context.values, study.counts(i))
    learner = Learner(channels, coding, features, person, k, draw_seed(rng))
    jobs = zip(series, chosen, rng.spawn(len(series)), strict=True)
    steps = [*in_threads(lambda job: fit_series(*job[:2], real, owner, learner, job[2]), jobs)]
    for step in (step for step in steps if step.series.j < len(guarded.columns)):
        notes += plain.curve.curve.notes if (plain := step.offsets[0]) and plain.curve else ()
    row_rules, limits = fit_row_rules(study, i, rules, k, rng), {}
    for j in {step.columns[0] - len(real.above) for step in row_rules.steps}:
        limits[j] = -np.inf, np.inf
        if not (column := guarded.columns[j]).is_label:
            limits[j] = fit_row_curve(column, guarded.values[j], person, k, rng).curve.limits
    columns, width = with_counts(study, i).columns, len(guarded.columns)
    return RowModel(columns, width, steps, coding, row_rules, limits), study, notes
