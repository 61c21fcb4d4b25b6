"""Attack a synthesis that has no holdout, by repeated cross-validation with a sequential stop.

A trial leaves one fold of the people out, synthesizes from the others, and tests whether an
attacker can tell the two apart.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from sosie.arrays import Bools
from sosie.attacks.counts import LEVEL
from sosie.attacks.evidence import POOLED, Evidence, GameScores, attack, pool
from sosie.attacks.findings import LIMITS, Measure, Privacy, Verdict
from sosie.attacks.game import Population, start_game
from sosie.attacks.verdict import judge
from sosie.options import Context, Progress
from sosie.stats.folds import deal
from sosie.stats.parallel import in_threads
from sosie.synthesis.blocks import fit_whole
from sosie.synthesis.method import Group, Method
from sosie.table import Table

MAX_TRIALS = 120
"""It trades the time that a small table takes for a narrower interval of its attacks."""
MAX_FOLDS = 5
"""A trial then learns from four fifths of the people. More folds would come nearer to the whole
table, at one more synthesis for each."""
MAX_COLUMN_TRIALS = 2_000
"""A wide table has fewer trials, so that their number times its columns stays within this."""
BUDGET = 60_000
"""About how many rows are synthesized in all, which bounds the time of an audit."""
LARGE = 30_000
"""With so many cells, one repeat of the folds may show enough. A smaller table has two at least."""
WORTH_THREADS = 5_000
"""The trials of fewer rows spend their time in Python, where threads only wait for each other."""
LEANING = 0.1
"""A search with a smaller p-value may yet fail once it has more trials."""
PATIENCE = 1 / 3
"""Where a higher k can be tried instead, a pass must come within this share of the trials."""


@dataclass(repr=False)
class CrossValidation:
    """One method's trials, which go on from where they stopped when more evidence is wanted.

    Each of the groups in `alone` is also attacked as if the tables held nobody else.
    """

    population: Population
    alone: list[tuple[Group, Population]]
    method: Method
    rows: int
    rng: np.random.Generator
    progress: Progress
    _repeats: list[list[list[GameScores]]] = field(default_factory=list)
    _found: list[Evidence] = field(default_factory=list)

    def __post_init__(self) -> None:
        real = self.population.people
        # A table leaks more for being small, so halves would overstate the risk of a small one.
        # A large one is halved, which is quicker and errs on the safe side.
        self._folds = folds = min(MAX_FOLDS, max(2, BUDGET // real.effort))
        trials = min(MAX_TRIALS, MAX_COLUMN_TRIALS // len(real.columns))
        self._most = max(1, min(trials // folds, round(BUDGET / (real.effort * (folds - 1)))))
        self._least = 1 if real.effort * len(real.columns) >= LARGE else 2

    @property
    def trials(self) -> int:
        return self._folds * len(self._repeats)

    def evidence(self, is_enough: Callable[[Evidence, float], bool]) -> list[Evidence]:
        """On everybody, then on each group. The repeats grow by half until it is enough for all,
        given the share of the trials that is done."""
        while not (
            (done := len(self._repeats)) == self._most
            or (done and all(is_enough(own, done / self._most) for own in self._found))
        ):
            self._repeat(min(max(done // 2, 1) if done else self._least, self._most - done))
            self._found = [
                pool([[trial[i] for trial in trials] for trials in self._repeats])
                for i in range(1 + len(self.alone))
            ]
        return self._found

    def _repeat(self, times: int) -> None:
        """In a repeat each person is once a control and else a member. Its attackers share a seed,
        so the luck of their reference samples falls on both sides alike, and cancels."""
        real, folds = self.population.people, self._folds
        stage, jobs, found = f"Cross-validating at k = {self.method.k}", [], []
        for _ in range(times):
            fold_of, seed = deal(real.rows, folds, self.rng), int(self.rng.integers(2**63))
            jobs += [(fold_of != fold, rng, seed) for fold, rng in enumerate(self.rng.spawn(folds))]
        self.progress(stage, self.trials, folds * self._most)
        for trial in in_threads(self._trial, jobs, 1 if real.effort < WORTH_THREADS else None):
            found.append(trial)
            self.progress(stage, self.trials + len(found), folds * self._most)
        self._repeats += [found[i : i + folds] for i in range(0, len(found), folds)]

    def _trial(self, job: tuple[Bools, np.random.Generator, int]) -> list[GameScores]:
        (is_member, rng, seed), real = job, self.population.people
        members = real.take(is_member)
        rows = math.ceil(self.rows * members.rows / real.rows)
        made: Table = fit_whole(self.method, members, rng).sample(rows, rng).table
        staged = [start_game(self.population, is_member, made, rng)]
        for group, people in self.alone:
            own = made.take(group.holds(made))
            staged.append(start_game(people, is_member[group.holds(real)], own, rng))
        return [attack(trial, np.random.default_rng(seed)) for trial in staged]


def is_enough(
    contexts: list[Context], needed: Context | None, evidence: Evidence, done: float
) -> bool:
    """Whether to stop, with that share of the trials `done`. The verdict for the `needed` context
    must be sure; the others are given up once they cannot pass. The first sure pass settles it."""
    for context in contexts:
        privacy = judge([evidence], context, 0)
        if privacy.verdict is Verdict.PASS and evidence.assumption:
            # The table must also hold for colleagues against one who knows every column.
            whole = judge([replace(evidence, assumption=None)], Context.INTERNAL, 0)
            return is_sure(privacy) and is_sure(whole)
        if privacy.verdict is Verdict.PASS:
            return is_sure(privacy)
        if not (is_sure(privacy) or (context is not needed and _cannot_pass(privacy, done))):
            return False
    return True


def is_sure(privacy: Privacy) -> bool:
    """Whether the verdict holds with half a margin of error to spare, which is three standard
    errors in all. To stop at a bare pass would favour luck, but looks at that level hardly add
    to the errors of the last one (Haybittle 1971)."""
    found = [(f, (f.estimate.high - f.estimate.value) / 2) for f in privacy.attacks.values() if f]
    figures = [privacy.checks[name].decided_by for name in POOLED]
    chance = min((x.value for x in figures if x.measure is Measure.CHANCE), default=1)
    if privacy.verdict is Verdict.PASS:
        is_clear = chance > LEANING and not _may_yet_fail(privacy)
        return is_clear and all(f.estimate.high + spare <= f.limit for f, spare in found)
    return chance < LEVEL**2 or any(
        f.verdict is Verdict.FAIL and f.estimate.value - spare > f.limit for f, spare in found
    )


def _may_yet_fail(privacy: Privacy) -> bool:
    """Whether a figure that fails by its lower end is over its limit, and that end halfway."""
    found = [(f.risk, f.limit) for f in privacy.attacks.values() if f]
    found.append((privacy.checks["near_copies"].excess, LIMITS[privacy.context].near_copies))
    return any(x and x.low > limit / 2 and x.value > limit for x, limit in found)


def _cannot_pass(privacy: Privacy, done: float) -> bool:
    """Whether to give up a table that does not pass yet: it fails, patience has run out, or the
    AUC's margin would then still reach past its limit, even if the estimate fell by what the trials
    until then could well change. The other attacks are too noisy to tell so early."""
    found, done = privacy.attacks["membership"], done / PATIENCE
    if privacy.verdict is Verdict.FAIL or done >= 1 or not found:
        return True
    auc, left = found.estimate, math.sqrt(done) - math.sqrt(1 - done) / 2
    return auc.value + left * (auc.high - auc.value) > found.limit
