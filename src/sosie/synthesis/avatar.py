"""The default method, and `trees`, which is the same without neighbours."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.notes import Note
from sosie.options import MethodName, Progress, silent
from sosie.stats.levels import is_among, row_keys
from sosie.stats.projection import fit_projection
from sosie.synthesis.blend import blend_places, choose_sources
from sosie.synthesis.blocks import count_blocks, fit_blocks
from sosie.synthesis.combinations import thin_pairs, unexplained_notes
from sosie.synthesis.copies import forbidden_rows
from sosie.synthesis.covariances import Covariances, measure_covariances
from sosie.synthesis.drawing import Draft, draw
from sosie.synthesis.guards import Guarded, guard
from sosie.synthesis.mending import make_sound
from sosie.synthesis.method import Fitted, Method, Synthetic
from sosie.synthesis.model import Model, fit_model
from sosie.synthesis.plan import Plan, make_plan
from sosie.synthesis.steering import Finishing, steer
from sosie.synthesis.steering_goals import Aim, take_aims
from sosie.synthesis.survey_weights import repeat_notes, reweigh
from sosie.synthesis.swaps import steer_covariances
from sosie.synthesis.totals import TableTotals, count_levels, draw_seed
from sosie.table import Table

REPEATED = Note(
    "repeated",
    "Repeated some synthetic rows, as too few could be drawn that keep the rules and are no real "
    "person's. Add rows, or remove rules in the schema.",
)

FULL_STEERING_K = 20


class Avatar(Method):
    name = MethodName.AVATAR

    def fit(
        self,
        real: Table,
        rng: np.random.Generator,
        progress: Progress = silent,
        totals: TableTotals | None = None,
    ) -> Fitted:
        if totals is None and (count := count_blocks(self, real)) > 1:
            return fit_blocks(self, real, count, rng, progress)
        totals = totals or TableTotals(count_levels(real), draw_seed(rng))
        guarded = guard(real, self.k, totals, rng)
        thin = thin_pairs(real, self.k, totals)
        floor, for_plan = min(self.k, FEW_PEOPLE), totals.generator("plan")
        plan = make_plan(guarded.table, (*self.rules, *thin), floor, for_plan, self.outlined)
        people = plan.whole.select(plan.drawn)
        k, points = min(self.k, people.rows - 1), self.coordinates(people)
        model = fit_model(people, points, k, guarded.totals, rng, progress)
        # Taken once, or several samples would average the blur away. Their own generators leave
        # all other draws as they are without steering.
        for_aims, for_covariances = rng.spawn(2)
        # Steering would otherwise put back what larger leaves hide, and a higher k protect no more.
        budget = self.steering * min(1, FULL_STEERING_K / self.k)
        return FittedAvatar(
            self,
            real,
            guarded.table,
            plan,
            _Trees(model, points, k),
            take_aims(self.keep, real, for_aims),
            measure_covariances(model, plan, budget, for_covariances),
            _notes(guarded, model, unexplained_notes(real, thin, self.rules)),
            progress,
        )

    def coordinates(self, people: Table) -> Floats:
        return fit_projection(people)(people)


class Trees(Avatar):
    name = MethodName.TREES
    pairs_rows = False

    def coordinates(self, people: Table) -> Floats:
        return np.empty((people.rows, 0))


@dataclass(frozen=True, repr=False)
class _Trees:
    """The trees of the drawn columns, and each person's coordinates."""

    model: Model
    points: Floats
    k: int

    def draft(self, rows: int, rng: np.random.Generator) -> tuple[Ints, Draft]:
        """The person behind each row, and the rows before any guard."""
        sources, places = choose_sources(len(self.points), rows, rng), np.empty((rows, 0))
        if self.points.shape[1]:
            places = blend_places(self.points, sources, self.k, rng)
        return sources, draw(self.model, places, rng)


@dataclass(frozen=True, repr=False)
class FittedAvatar:
    method: Avatar
    real: Table
    guarded: Table
    plan: Plan
    trees: _Trees
    aims: list[Aim]
    covariances: Covariances | None
    notes: tuple[Note, ...]
    progress: Progress

    def sample(self, rows: int, rng: np.random.Generator) -> Synthetic:
        self.progress("Drawing", 0, 1)
        sources, draft = self.trees.draft(rows, rng)
        plan, model = self.plan.within_reach(draft.values), self.trees.model
        forbidden = forbidden_rows(self.real, self.guarded, plan.complete(draft.values), rng)

        def as_table(drawn: Floats) -> Table:
            return Table(self.guarded.columns, plan.complete(drawn))

        def faults(drawn: Floats) -> Bools:
            values = plan.filled(drawn)
            return plan.blame(values) | is_among(row_keys(values[: plan.width]), forbidden)

        weights = [j for j, column in enumerate(self.real.columns) if column.is_survey_weight]

        def faults_of_weights(values: Floats) -> Bools:
            return plan.breaks(values, weights) | is_among(row_keys(values), forbidden)

        more = partial(self.trees.draft, rng=rng)
        notes = self.notes
        if make_sound(model, draft, sources, more, faults, rng):
            notes += (REPEATED,)
        if self.covariances:
            steer_covariances(model, plan, draft, self.covariances, faults, rng)
        steer(
            model, draft, self.aims, Finishing(as_table, lambda v: faults(v).sum(axis=0) > 0), rng
        )
        unweighed = as_table(draft.values)
        table = reweigh(self.real, unweighed, self.method.k, faults_of_weights, rng)
        notes += repeat_notes(unweighed, table)
        return Synthetic(table, sources if self.method.pairs_rows else None, notes)


def _notes(guarded: Guarded, model: Model, more: list[Note]) -> tuple[Note, ...]:
    """In the order of the columns. A difference that is drawn in a column's place has none."""
    of_curves = (note for column in model.columns if column.curve for note in column.curve.notes)
    places = {column.owner: j for j, column in enumerate(guarded.table.columns)}
    notes = [note for note in (*guarded.notes, *of_curves, *more) if note.column in places]
    return tuple(sorted(dict.fromkeys(notes), key=lambda note: places[note.column or ""]))
