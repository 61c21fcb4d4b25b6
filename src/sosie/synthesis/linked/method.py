"""The method for people with several rows. It takes and gives `Profiles`, one for each person."""

from dataclasses import dataclass, field, replace

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.errors import InputError
from sosie.notes import Note
from sosie.options import MethodName, Progress, silent
from sosie.rules import Rule
from sosie.stats.levels import holders, is_among, row_keys
from sosie.synthesis.avatar import FULL_STEERING_K, Avatar, Trees
from sosie.synthesis.copies import forbidden_rows
from sosie.synthesis.linked.blanks import has_blanks, with_blanks
from sosie.synthesis.linked.guards import trim
from sosie.synthesis.linked.hazard import Hazard, fit_hazard
from sosie.synthesis.linked.lengths import Lengths, fit_lengths, last_times
from sosie.synthesis.linked.offers import choose_offers, plan_offers
from sosie.synthesis.linked.rows import Drawn, RowModel, context_of, fit_rows, room_of
from sosie.synthesis.linked.undated import has_ties, ties, with_stand_ins
from sosie.synthesis.method import Fitted, Method, Synthetic
from sosie.synthesis.totals import TableTotals
from sosie.table.columns.schema import Table
from sosie.table.linked.profiles import Profiles, make_profiles, with_counts
from sosie.table.linked.study import Level, Place, Study

MOST_ROWS = 400_000
"""The rows of a larger study are learnt from a random part of its people."""
ROUNDS = 3
MOST_REPLACED = 0.2
"""A rule that more of the people still break is given up, lest the others be a biased few."""


@dataclass(frozen=True)
class Linked(Method):
    """`rules` and `keep` are about the people, and `row_rules` has those of each further level."""

    name = MethodName.AVATAR
    pairs_rows = False
    # Less steering of the people is no remedy for what their rows give away.
    steers = False

    row_rules: tuple[tuple[Rule, ...], ...] = field(default=(), kw_only=True)

    def flat(self) -> Method:
        return Avatar(self.k, self.keep, self.rules, self.steering)

    def fit(
        self,
        real: Table,
        rng: np.random.Generator,
        progress: Progress = silent,
        totals: TableTotals | None = None,
    ) -> "FittedLinked":
        assert isinstance(real, Profiles)
        k = min(self.k, real.rows - 1)
        study, notes = trim(real.study, k)
        people = self.flat().fit(with_counts(study, 0), rng, progress)
        counted = with_counts(study, 0).names[-1]
        is_kept = any(counted in formula.text for formula in self.keep)
        lengths = None if is_kept else fit_lengths(study, self.rules, k, rng)
        if study.rows > MOST_ROWS:
            chosen = rng.permutation(study.people)[: study.people * MOST_ROWS // study.rows]
            study, more = trim(study.take(chosen), k)
            notes += more
        hazard = fit_hazard(study, k, self.steering * min(1, FULL_STEERING_K / k), rng)
        models: list[RowModel | None] = []
        for i, rules in enumerate(self.row_rules, start=1):
            progress("Fitting histories", i - 1, len(self.row_rules))
            model = None
            if study.levels[i].table.rows:
                timed = with_stand_ins(study, i, k, rng)
                last = last_times(timed, i) if lengths else None
                model, study = fit_rows(study, i, real.measures, rules, k, rng, timed, last)
                notes += model.notes
            models.append(model)
        needs = [_needs(real.study, study, i) for i in range(1, len(study.levels))]
        return FittedLinked(real, k, people, lengths, hazard, models, needs, tuple(notes), progress)


class LinkedTrees(Linked):
    name = MethodName.TREES

    def flat(self) -> Method:
        return Trees(self.k, self.keep, self.rules, self.steering)


@dataclass(frozen=True, repr=False)
class _Needs:
    """What a real row of a level always has: these columns `known` above it. And whether each row
    of the parent level has one, or `has_blanks` in its place; and whether an owner's
    rows may have one time."""

    known: list[Place]
    is_always: bool
    has_blanks: bool
    has_ties: bool


def _needs(whole: Study, study: Study, i: int) -> _Needs:
    """`study` is what was learnt from. Whoever lost all rows there would not be in one table."""
    parent, has_rows = study.levels[i].parent, study.counts(i) > 0
    missing = {place: np.isnan(study.values(place, parent)) for place in study.places(parent)}
    known = [place for place, own in missing.items() if own.any() and (own != has_rows).all()]
    is_always, blanks = has_rows.all() or whole.counts(i).all(), has_blanks(whole, i)
    return _Needs(
        known, bool(is_always and has_rows.any() and not blanks), blanks, has_ties(study, i)
    )


@dataclass(frozen=True, repr=False)
class FittedLinked:
    real: Profiles
    k: int
    people: Fitted
    lengths: Lengths | None
    hazard: Hazard | None
    models: list[RowModel | None]
    needs: list[_Needs]
    notes: tuple[Note, ...]
    progress: Progress

    def sample(self, rows: int, rng: np.random.Generator) -> Synthetic:
        """So many people. One who breaks a rule or is a real person's copy gives way to another."""
        made, faults, notes = self._draw(rows, rng)
        hopeless = {text for text, own in faults.items() if text and own.mean() > MOST_REPLACED}
        notes += tuple(
            Note("rule_broken", f"Could not keep the rule {text!r} in every row.")
            for text in sorted(hopeless)
        )
        forbidden = forbidden_rows(self.real, self.real, made.values, rng)

        def sound(people: Profiles, faults: dict[str, Bools]) -> Profiles:
            found = [own for text, own in faults.items() if text not in hopeless]
            return people.take(~np.any([is_among(row_keys(people.values), forbidden), *found], 0))

        made = sound(made, faults)
        for _ in range(ROUNDS):
            if made.rows < rows:
                spare = sound(*self._draw(2 * (rows - made.rows) + 20, rng)[:2])
                made = made.followed_by(spare.take(rng.permutation(spare.rows)[: rows - made.rows]))
        if not made.rows:
            raise InputError(
                "Every history that can be drawn is a real person's or breaks a rule. "
                "Add people, or remove rules in the schema."
            )
        made = made.take(np.resize(rng.permutation(made.rows), rows))
        return Synthetic(made, None, tuple(dict.fromkeys((*notes, *self.notes))))

    def _draw(
        self, people: int, rng: np.random.Generator
    ) -> tuple[Profiles, dict[str, Bools], tuple[Note, ...]]:
        """New people; who of them breaks each rule, by its text; and the flat method's notes."""
        drawn, last = self.people.sample(people, rng), None
        table = drawn.table
        if self.lengths:
            table, last = self.lengths.dealt_again(table, rng)
        study, faults = self._histories(table, last, rng)
        if len(whose := plan_offers(study, self.k, is_steered=bool(self.hazard))):
            # Drawn apart, so that the first histories use their leaves' donors evenly.
            offered, more = self._histories(
                table.take(whose), None if last is None else last[whose], rng
            )
            study = study.followed_by(offered)
            faults = {text: np.r_[own, more[text]] for text, own in faults.items()}
            is_sound = ~np.any([*faults.values()], axis=0)
            chosen = choose_offers(study, whose, is_sound, self.real.measures, self.hazard)
            study, faults = study.take(chosen), {text: own[chosen] for text, own in faults.items()}
        for i, needs in enumerate(self.needs, start=1):
            study = with_blanks(study, i) if needs.has_blanks else study
        notes = tuple(note for note in drawn.notes if note.column in study.levels[0].table.names)
        return make_profiles(study, self.real.measures), faults, notes

    def _histories(
        self, table: Table, last: Floats | None, rng: np.random.Generator
    ) -> tuple[Study, dict[str, Bools]]:
        """These people with rows, and who of them breaks each rule."""
        real, people = self.real.study, table.rows
        wide, faults = [table], {"": np.zeros(people, bool)}
        study = Study((_own(real.levels[0], table, np.arange(people)), *real.levels[1:]))
        for i, (model, needs) in enumerate(zip(self.models, self.needs, strict=True), start=1):
            self.progress("Drawing histories", i - 1, len(self.models))
            level = real.levels[i]
            parent = level.parent
            place = len(real.levels[parent].table.columns) + real.children(parent).index(i)
            counts = np.nan_to_num(wide[parent].values[place]).clip(0).astype(np.int64)
            for known in needs.known:
                counts[np.isnan(study.values(known, parent))] = 0
            rows = Drawn(with_counts(real, i).take(counts[:0]), counts[:0], np.empty((0, 0), bool))
            if model:
                context = context_of(study, i, wide, self.real.measures).values
                room = room_of(study, parent, model.walk.timeline, last)
                rows = model.sample(context, study.joined(parent).values, room, counts, rng)
            wide.append(rows.table)
            study = study.with_level(i, _own(level, rows.table, rows.owner))
            faults[""][study.above(parent)[needs.is_always & (study.counts(i) == 0)]] = True
            faults[""][study.above(i)[_numbered_twice(study.levels[i])]] = True
            if model and model.marks and not needs.has_ties:
                faults[""][study.above(i)[ties(study.levels[i])]] = True
            for rule, broken in zip(model.rules.checks if model else (), rows.broken, strict=True):
                faults.setdefault(rule.text, np.zeros(people, bool))[study.above(i)[broken]] = True
        return study, faults


def _numbered_twice(level: Level) -> Bools:
    """The rows that a table below could not tell from another of the same owner."""
    if not level.numbered_by or not level.table.rows:
        return np.zeros(level.table.rows, bool)
    numbers = level.table.values[list(level.numbered_by)]
    return np.asarray(holders(row_keys(np.vstack([level.owner, numbers]))) > 1)


def _own(level: Level, wide: Table, owner: Ints) -> Level:
    """A level like this one, with new rows, less their counts."""
    return replace(level, table=wide.select(range(len(level.table.columns))), owner=owner)
