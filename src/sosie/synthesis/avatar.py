"""The default method, `trees`, and `avatar`, which draws each row near a real person as well."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sosie.arrays import Floats
from sosie.disclosure.floors import FLOORS
from sosie.notes import Note
from sosie.options import MethodName, Progress, silent
from sosie.stats.projection import fit_projection
from sosie.synthesis.calibration.budget import allowance
from sosie.synthesis.calibration.measuring import Statistic
from sosie.synthesis.calibration.statistics import kept_models, trial_result
from sosie.synthesis.calibration.targets import fit_calibration
from sosie.synthesis.checks.combinations import thin_pairs, unexplained_notes
from sosie.synthesis.generator.drawing import FlatGenerator
from sosie.synthesis.generator.model import Model, fit_model
from sosie.synthesis.generator.plan import make_plan
from sosie.synthesis.marginals.pooling import Guarded, guard
from sosie.synthesis.method import Fitted, Group, Method
from sosie.synthesis.pool import MOST_SPARE, Calibrated, Generator
from sosie.synthesis.shares import in_shares
from sosie.synthesis.totals import TableTotals, count_levels, draw_seed
from sosie.table import Table


@dataclass(frozen=True)
class Trees(Method):
    name = MethodName.TREES
    pairs_rows = False
    takes_blocks = True
    most_spare: ClassVar[int] = MOST_SPARE

    def fit(
        self,
        real: Table,
        rng: np.random.Generator,
        progress: Progress = silent,
        totals: TableTotals | None = None,
    ) -> Fitted:
        generator = self.generator(real, rng, progress, totals)
        compared = generator.compared(rng)

        def calibrated(group: Group | None) -> Calibrated:
            whole, shown = (t.take(group.holds(compared[0])) if group else t for t in compared)
            inside = group.holds(real) if group else None
            more = [
                *kept_models(self.keep, real, inside),
                *self.statistics(generator.released(whole)),
            ]
            allowed = allowance(whole.rows, self.k)
            calibration = fit_calibration(whole, shown, generator.plan.parts, more, allowed, rng)
            own, pairs_rows = generator.within(group), self.pairs_rows and not group
            return Calibrated(
                own, calibration, pairs_rows, progress, self.syntheses, self.most_spare
            )

        return in_shares(self, calibrated)

    def statistics(self, real: Table) -> Iterator[Statistic]:
        """Those that only this kind of table has."""
        return trial_result(real)

    def generator(
        self, real: Table, rng: np.random.Generator, progress: Progress, totals: TableTotals | None
    ) -> Generator:
        return self.flat_generator(real, rng, progress, totals)

    def flat_generator(
        self, real: Table, rng: np.random.Generator, progress: Progress, totals: TableTotals | None
    ) -> FlatGenerator:
        totals = totals or TableTotals(count_levels(real), draw_seed(rng))
        guarded = guard(real, self.k, totals, rng)
        thin = thin_pairs(real, self.k, totals)
        for_plan = totals.generator("plan")
        floor = FLOORS.at(self.k).draw_one(for_plan)
        plan = make_plan(guarded.table, (*self.rules, *thin), floor, for_plan, self.is_bounded)
        people = plan.whole.select(plan.drawn)
        k, points = min(self.k, people.rows - 1), self.coordinates(people)
        model = fit_model(people, points, k, guarded.totals, rng, progress)
        notes = _notes(guarded, model, unexplained_notes(real, thin, self.rules))
        excepted = [rule for rule in self.rules if rule.has_exceptions]
        return FlatGenerator(model, plan, points, k, [(real, guarded.table)], notes, excepted)

    def coordinates(self, people: Table) -> Floats:
        return np.empty((people.rows, 0))


class Avatar(Trees):
    name = MethodName.AVATAR
    pairs_rows = True

    def coordinates(self, people: Table) -> Floats:
        return fit_projection(people)(people)


def _notes(guarded: Guarded, model: Model, more: list[Note]) -> tuple[Note, ...]:
    """In the order of the columns. A difference that is drawn in a column's place has none."""
    of_curves = (note for column in model.columns if column.curve for note in column.curve.notes)
    places = {column.owner: j for j, column in enumerate(guarded.table.columns)}
    notes = [note for note in (*guarded.notes, *of_curves, *more) if note.column in places]
    return tuple(sorted(dict.fromkeys(notes), key=lambda note: places[note.column or ""]))
