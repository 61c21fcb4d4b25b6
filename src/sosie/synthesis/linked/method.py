"""The method for people with several rows. It takes and gives `Profiles`, one for each person."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from sosie.arrays import Bools, Ints
from sosie.disclosure.floors import FLOORS
from sosie.notes import Note
from sosie.options import Progress
from sosie.rules import Rule
from sosie.stats.levels import holders, row_keys
from sosie.synthesis.avatar import Avatar, Trees
from sosie.synthesis.calibration.measuring import Statistic
from sosie.synthesis.checks.combinations import is_thin
from sosie.synthesis.checks.soundness import Drawn
from sosie.synthesis.generator.drawing import FlatGenerator, without_extremes
from sosie.synthesis.generator.plan import Plan
from sosie.synthesis.linked.hazard import hazard
from sosie.synthesis.linked.row_model import RowModel, context_of, fit_rows
from sosie.synthesis.linked.statistics import row_statistics
from sosie.synthesis.linked.transitions import EXPECTED
from sosie.synthesis.linked.trimming import has_blanks, trim, with_blanks, with_table
from sosie.synthesis.method import Group
from sosie.synthesis.totals import TableTotals
from sosie.table.columns.schema import Table
from sosie.table.linked.profiles import Profiles, make_profiles, with_counts
from sosie.table.linked.study import Level, Place, Study, count_people

MOST_ROWS = 400_000
"""The rows of a larger study are learnt from a random part of its people, which bounds memory."""


@dataclass(frozen=True)
class Linked(Trees):
    """`rules` are about the people, and `row_rules` has those of each further level."""

    takes_blocks = False
    # More than for flat tables, since the generator of histories is further off.
    most_spare = 40_000

    row_rules: tuple[tuple[Rule, ...], ...] = field(default=(), kw_only=True)

    def generator(
        self, real: Table, rng: np.random.Generator, progress: Progress, totals: TableTotals | None
    ) -> "HistoryGenerator":
        assert isinstance(real, Profiles)
        k = min(self.k, real.rows - 1)
        whole, notes = trim(real.study, k)
        people, study = self.flat_generator(with_counts(whole, 0), rng, progress, None), whole
        notes[:0] = [note for note in people.notes if note.column in whole.levels[0].table.names]
        if study.rows > MOST_ROWS:
            chosen = rng.permutation(study.people)[: study.people * MOST_ROWS // study.rows]
            study, more = trim(study.take(chosen), k)
            notes += more
        models: list[RowModel | None] = [None] * len(self.row_rules)
        for i, rules in enumerate(self.row_rules, start=1):
            progress("Fitting histories", i - 1, len(self.row_rules))
            if with_counts(study, i).values.size:
                models[i - 1], study, more = fit_rows(study, i, real.measures, rules, k, rng)
                notes += more
        needs = [_needs(real.study, study, i, k, rng) for i in range(1, len(study.levels))]
        learnt = study if study.people == whole.people else whole
        return HistoryGenerator(real, learnt, people, models, needs, tuple(dict.fromkeys(notes)))

    def statistics(self, real: Table) -> Iterator[Statistic]:
        assert isinstance(real, Profiles)
        yield from (*row_statistics(real.study, real.measures), *hazard(real.study, self.k))


class LinkedAvatar(Linked, Avatar):
    pairs_rows = False


class _Needs(NamedTuple):
    """What a real row of a level always has: these columns `known` above it. And whether each row
    of the parent level has one, or `has_blanks` in its place."""

    known: list[Place]
    is_always: bool
    has_blanks: bool


def _needs(whole: Study, study: Study, i: int, k: int, rng: np.random.Generator) -> _Needs:
    """`study` is the part of the `whole` that was learnt from. A few exceptions undo no need, or a
    release would show that there are some."""
    parent, has_rows, blanks = study.levels[i].parent, study.counts(i) > 0, has_blanks(whole, i)

    def is_excluded(missing: Bools) -> bool:
        people = np.array([count_people(study.above(parent), missing & has_rows)])
        expected = np.array([missing.sum() * has_rows.mean()])
        return bool(is_thin(people, expected, EXPECTED, FLOORS.at(k), rng)[0])

    known = [p for p in study.places(parent) if is_excluded(np.isnan(study.values(p, parent)))]
    without = min(count_people(own.above(parent), own.counts(i) == 0) for own in (study, whole))
    is_always = without < FLOORS.at(k).draw_one(rng) and has_rows.any() and not blanks
    return _Needs(known, bool(is_always), blanks)


@dataclass(frozen=True, repr=False)
class HistoryGenerator:
    """Draws people with their numbers of rows as a flat table, and then each level of rows.
    `learnt` is the `real` study behind its guards."""

    real: Profiles
    learnt: Study
    people: FlatGenerator
    models: list[RowModel | None]
    needs: list[_Needs]
    notes: tuple[Note, ...]

    @property
    def rules(self) -> list[str]:
        of_rows = ([*(r.text for r in model.rules.checks), ""] for model in self.models if model)
        return sum(of_rows, self.people.rules)

    @property
    def originals(self) -> list[tuple[Table, Table]]:
        return [*self.people.originals, (self.real, self.real)]

    @property
    def plan(self) -> Plan:
        return self.people.plan

    def within(self, group: Group | None) -> "HistoryGenerator":
        real = self.real.take(group.holds(self.real)) if group else self.real
        return replace(self, real=real, people=self.people.within(group))

    def compared(self, rng: np.random.Generator) -> tuple[Table, Table]:
        whole, shown = map(self.people.released, self.people.compared(rng))
        own = whole.select(range(len(self.learnt.levels[0].table.columns)))
        rows = without_extremes(real := self._profiles(with_table(self.learnt, 0, own)), rng)
        rows.values[: len(shown.columns)] = shown.values
        return real, rows

    def unmended(self) -> "HistoryGenerator":
        models = [model and replace(model, tries=0) for model in self.models]
        return replace(self, people=self.people.unmended(), models=models)

    def released(self, people: Table) -> Table:
        return people

    def draw(self, sources: Ints, rng: np.random.Generator) -> Drawn:
        drawn = self.people.draw(sources, rng)
        study, broken, barred = self._histories(self.people.released(drawn.people), rng)
        return Drawn(
            self._profiles(study), np.vstack([drawn.broken, *broken]), drawn.barred | barred
        )

    def _profiles(self, study: Study) -> Profiles:
        for i, needs in enumerate(self.needs, start=1):
            study = with_blanks(study, i) if needs.has_blanks else study
        return make_profiles(study, self.real.measures)

    def _histories(
        self, table: Table, rng: np.random.Generator
    ) -> tuple[Study, list[Bools], Bools]:
        """These people with rows; who of them breaks each rule; and whose history cannot be."""
        real, people = self.real.study, table.rows
        wide, broken, barred = [table], [], np.zeros(people, bool)
        study = Study((_own(real.levels[0], table, np.arange(people)), *real.levels[1:]))
        for i, (model, needs) in enumerate(zip(self.models, self.needs, strict=True), start=1):
            level = real.levels[i]
            parent = level.parent
            place = len(real.levels[parent].table.columns) + real.children(parent).index(i)
            counts = np.nan_to_num(wide[parent].values[place]).clip(0).astype(np.int64)
            for known in needs.known:
                counts[np.isnan(study.values(known, parent))] = 0
            if model:
                context = context_of(study, i, wide, self.real.measures).values
                rows, owner, faults = model.sample(
                    context, study.joined(parent).values, counts, rng
                )
                broken += [
                    np.bincount(study.above(parent)[owner], own, people) > 0 for own in faults
                ]
            else:
                # Rows that hold nothing but their keys, or none at all.
                columns = with_counts(real, i).columns
                owner = np.arange(len(counts)).repeat(counts * (not columns))
                rows = Table(columns, np.empty((len(columns), len(owner))))
            wide.append(rows)
            study = study.with_level(i, _own(level, rows, owner))
            barred[study.above(parent)[needs.is_always & (study.counts(i) == 0)]] = True
            barred[study.above(i)[_numbered_twice(study.levels[i])]] = True
        return study, broken, barred


def _numbered_twice(level: Level) -> Bools:
    """The rows that a table below could not tell from another of the same owner."""
    if not level.numbered_by or not level.table.rows:
        return np.zeros(level.table.rows, bool)
    numbers = level.table.values[list(level.numbered_by)]
    return np.asarray(holders(row_keys(np.vstack([level.owner, numbers]))) > 1)


def _own(level: Level, wide: Table, owner: Ints) -> Level:
    """A level like this one, with new rows, less their counts."""
    return replace(level, table=wide.select(range(len(level.table.columns))), owner=owner)
