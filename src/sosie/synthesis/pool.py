"""Draw a pool of people, throw away those who fail a check, and choose the release from the rest.

Nobody is edited after the checks, so every rule still holds and every history stays whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.notes import Note
from sosie.options import Progress
from sosie.stats.levels import Keys
from sosie.synthesis.calibration.targets import Calibration
from sosie.synthesis.checks.copies import forbidden_rows, surplus_copies
from sosie.synthesis.checks.soundness import Drawn, admitted, shortfall
from sosie.synthesis.generator.blend import choose_sources
from sosie.synthesis.generator.plan import Plan
from sosie.synthesis.method import Group, Synthetic
from sosie.table import Table

LEAST_POOL = 1_000
"""Fewer people take hardly less time to draw."""
SPARE = 2
"""The extra people drawn for each one wanted. Seven gain only 3% on regressions."""
MOST_SPARE = 12_000
"""More than these gain nothing measurable, and cost time."""
LONG_SPARE = 0.3
"""A long table needs only a small tilt, so beyond `MOST_SPARE` this share is enough."""
ROUNDS = 3
"""How often more people are drawn, if the checks have left a cell with too few to choose from."""

REPEATED = Note(
    "repeated",
    "Repeated some synthetic rows, as too few could be drawn that keep the rules and are no real "
    "person's. Add rows, or remove rules in the schema.",
)


class Generator(Protocol):
    """Makes up people. It knows nothing of how they are chosen."""

    @property
    def notes(self) -> tuple[Note, ...]: ...

    @property
    def rules(self) -> Sequence[str]:
        """The text of each rule that may give way; none for a bound that nobody was told of."""

    @property
    def originals(self) -> Sequence[tuple[Table, Table]]:
        """Real tables, before and after their guards, that the first columns must not copy."""

    def draw(self, sources: Ints, rng: np.random.Generator) -> Drawn:
        """One person for each of `sources`, near that real person if the method pairs rows."""

    def within(self, group: Group | None) -> "Generator":
        """One that draws the group's members alone, and so can copy no others."""

    def compared(self, rng: np.random.Generator) -> tuple[Table, Table]:
        """The real people that it learnt from, and the same with each number as it may be shown."""

    @property
    def plan(self) -> Plan:
        """How a person's own columns are drawn or computed."""

    def unmended(self) -> "Generator":
        """One that leaves a value as it was first drawn, even if it breaks a rule."""

    def released(self, people: Table) -> Table:
        """Without the columns that were added to draw them."""


@dataclass(frozen=True, repr=False)
class Calibrated:
    generator: Generator
    calibration: Calibration
    pairs_rows: bool
    progress: Progress
    syntheses: int
    most_spare: int

    def sample(self, rows: int, rng: np.random.Generator) -> Synthetic:
        """Each synthesis is chosen from its own part of the pool, but copies are judged on all:
        rows that chance would hardly match in one table must not be missing from twenty."""
        self.progress("Drawing", 0, 2)
        size = max(
            LEAST_POOL, rows + min(SPARE * rows, max(self.most_spare, int(LONG_SPARE * rows)))
        )
        tables = np.arange(self.syntheses)
        sources = np.hstack([choose_sources(self.calibration.people, rows, rng) for _ in tables])
        places = np.add.outer(np.arange(size) % rows, rows * tables).ravel()
        pool, shares, places = self._sound_pool(sources, places, rng)
        self.progress("Drawing", 1, 2)
        # Where rows are paired, each of the sources gets one of their own candidates.
        groups = places % rows * self.pairs_rows
        quotas = np.ones(rows, np.int64) if self.pairs_rows else np.array([rows])
        parts, choices = [np.flatnonzero(places // rows == n) for n in tables], []
        for own in parts:
            people = pool.people if self.syntheses == 1 else pool.people.take(own)
            choice, spent = self.calibration.choose(people, shares, groups[own], quotas, rng)
            choices.append(choice)
        picked = [own[choice.chosen] for own, choice in zip(parts, choices, strict=True)]
        # The tilt leans towards the real people, and so matches more of them than the draw did.
        surplus = self._surplus_copies(pool.people, np.hstack(picked), rng)
        for n, own in enumerate(parts):
            if surplus[picked[n]].any() and len(others := np.flatnonzero(~surplus[own])):
                picked[n] = own[others][choices[n].among(others).landed(rng).chosen]
        notes = self.generator.notes + (REPEATED,) * (min(map(len, picked)) < rows)
        chosen = np.hstack([np.resize(rng.permutation(own), rows) for own in picked])
        texts = np.array(self.generator.rules, str)[pool.broken[:, chosen].any(axis=1)]
        notes += tuple(
            Note("rule_broken", f"Could not keep the rule {text!r} in every row.")
            for text in sorted(set(texts.tolist()) - {""})
        )
        table = self.generator.released(pool.people.take(chosen))
        return Synthetic(table, sources[places[chosen]] if self.pairs_rows else None, notes, spent)

    def _sound_pool(
        self, sources: Ints, places: Ints, rng: np.random.Generator
    ) -> tuple[Drawn, Floats, Ints]:
        """The people who may be released, each cell's share, and each one's place in `sources`."""
        cells, rows, turns = self.calibration.cells, len(sources), places
        pool = self.generator.draw(sources[places], rng)
        # A draw as large as the release shows how often chance repeats a row.
        forbidden = self._forbidden(pool.people.values[:, :rows], rng)
        pool, held, drawn = pool.barring(forbidden), cells.of(pool.people), len(places)
        shares = self.calibration.shares(held)
        # A history costs as much to draw as all its rows.
        most = max(drawn, MOST_SPARE * pool.people.rows // max(pool.people.effort, drawn))
        for round_ in range(ROUNDS + 1):
            short, lacking = shortfall(pool, cells, held, shares, rows, self.calibration.needed)
            generator, size = self.generator, max(2 * short.max() * drawn, LEAST_POOL)
            if is_last := short.max() <= 0 or round_ == ROUNDS:
                # Drawing a value again may be what empties its group, and no rule could give way.
                generator, size = generator.unmended(), len(turns)
                short = np.where(shares * self.calibration.people >= FLOORS.keep, lacking, 0.0)
            if short.max() > 0:
                own = np.resize(rng.permutation(turns), int(min(size, most)))
                more = generator.draw(sources[own], rng)
                inside, drawn = cells.of(more.people), drawn + len(own)
                useful = np.flatnonzero((short > 0)[inside].any(axis=0))
                pool = pool.followed_by(more.take(useful).barring(forbidden))
                held, places = np.hstack([held, inside[:, useful]]), np.r_[places, own[useful]]
            if is_last:
                break
        kept = np.flatnonzero(admitted(pool, cells, held, shares, rows))
        if len(np.unique(places[kept] * self.syntheses // rows)) < self.syntheses:
            raise InputError(
                "Every row that can be drawn is a real person's or breaks a rule. "
                "Add rows, or remove rules in the schema."
            )
        return pool.take(kept), shares, places[kept]

    def _forbidden(self, drawn: Floats, rng: np.random.Generator) -> list[tuple[int, Keys]]:
        widths = [len(real.columns) for real, _ in self.generator.originals]
        originals = zip(widths, self.generator.originals, strict=True)
        return [(width, forbidden_rows(*real, drawn[:width], rng)) for width, real in originals]

    def _surplus_copies(self, pool: Table, chosen: Ints, rng: np.random.Generator) -> Bools:
        """Those whose release would match more unique people than chance does."""
        surplus = np.zeros(pool.rows, bool)
        for real, guarded in self.generator.originals:
            surplus |= surplus_copies(real, guarded, pool.values[: len(real.columns)], chosen, rng)
        return surplus
