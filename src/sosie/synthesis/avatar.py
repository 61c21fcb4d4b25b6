"""The default method, and `trees`, which is the same without neighbours."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.options import MethodName, Progress, silent
from sosie.stats.levels import is_among, row_keys
from sosie.stats.projection import fit_projection
from sosie.synthesis.blend import blend_places, choose_sources
from sosie.synthesis.copies import forbidden_rows
from sosie.synthesis.drawing import Draft, draw, mend
from sosie.synthesis.guards import Pooling, on_common_grid, pool_rare
from sosie.synthesis.method import Method, Synthetic, TableTotals
from sosie.synthesis.model import Model, fit_model
from sosie.synthesis.plan import Plan, make_plan
from sosie.synthesis.steering import Finishing, steer
from sosie.synthesis.steering_goals import Aim, take_aims
from sosie.synthesis.survey_weights import reweigh
from sosie.table import Table


class Avatar(Method):
    name = MethodName.AVATAR

    def fit(
        self,
        real: Table,
        rng: np.random.Generator,
        progress: Progress = silent,
        totals: TableTotals | None = None,
    ) -> "FittedAvatar":
        floor = min(self.k, FEW_PEOPLE)
        counts = totals.counts if totals else None
        pooling = pool_rare(on_common_grid(real, floor), floor, rng, counts)
        plan = make_plan(pooling.table, self.rules, floor, rng.spawn(1)[0])
        trees = self.fit_trees(plan.whole.select(plan.drawn), rng, progress)
        # Taken once, or several samples would average the blur of the aims away. Their own
        # generator leaves all other draws as they are without steering.
        aims = take_aims(self.keep, real, rng.spawn(1)[0])
        return FittedAvatar(self, real, pooling, plan, trees, aims, totals, progress)

    def coordinates(self, people: Table) -> Floats:
        return fit_projection(people)(people)

    def fit_trees(self, people: Table, rng: np.random.Generator, progress: Progress) -> "_Trees":
        k, points = min(self.k, people.rows - 1), self.coordinates(people)
        return _Trees(fit_model(people, points, k, rng, progress), points, k)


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
    pooling: Pooling
    plan: Plan
    trees: _Trees
    aims: list[Aim]
    totals: TableTotals | None
    progress: Progress

    def sample(self, rows: int, rng: np.random.Generator) -> Synthetic:
        plan, model, pooled = self.plan, self.trees.model, self.pooling.table
        is_copy = self.totals.is_copy if self.totals else None
        self.progress("Drawing", 0, 1)
        sources, draft = self.trees.draft(rows, rng)

        def draw_from(people: Ints) -> Floats:
            trees = self.method.fit_trees(model.real.take(people), rng, self.progress)
            return plan.complete(trees.draft(rows, rng)[1].values)

        forbidden = forbidden_rows(self.real, pooled, plan.complete(draft.values), draw_from, rng)

        def as_table(drawn: Floats) -> Table:
            return Table(pooled.columns, plan.complete(drawn))

        def faults(drawn: Floats) -> Bools:
            return faults_of_rows(plan.complete(drawn))

        def faults_of_rows(values: Floats) -> Bools:
            keys = row_keys(values)
            elsewhere = is_copy(keys) if is_copy else False
            return plan.blame(drawn) | is_among(keys, forbidden) | elsewhere

        sound = mend(model, draft, faults, rng)
        draft = Draft(draft.codes.take(sound, axis=1), draft.values.take(sound, axis=1))
        steer(
            model, draft, self.aims, Finishing(as_table, lambda v: faults(v).sum(axis=0) > 0), rng
        )
        paired = sources[sound] if self.method.pairs_rows else None
        table = reweigh(self.real, as_table(draft.values), self.method.k, faults_of_rows, rng)
        return Synthetic(table, paired, self.pooling.touched)
