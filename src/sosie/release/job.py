"""What the user asked for, with every conflict between options refused before any work.

What only some jobs need is imported where it is used, since a small run mostly waits for imports.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from sosie.attacks.findings import Verdict
from sosie.disclosure.floors import DEFAULT_K, FLOORS
from sosie.errors import InputError
from sosie.notes import Note
from sosie.options import (
    Context,
    MethodName,
    Options,
    Progress,
    SynthesisOptions,
    Texts,
    Words,
    as_tuple,
    choose,
    read_population,
    silent,
)
from sosie.outputs import check_folder, check_outputs
from sosie.release.shares import MOST_SHARES, reweighted, split_share
from sosie.report.stamp import Stamp
from sosie.rules import Rule
from sosie.stats.formulas import Formula
from sosie.stats.named_models import model_notes, read_models
from sosie.stats.safe_coefficients import fit_safely
from sosie.synthesis.avatar import Avatar, Trees
from sosie.synthesis.classic import Classic
from sosie.synthesis.linked.row_rules import find_study_rules
from sosie.synthesis.method import Method
from sosie.synthesis.private.budget import DEFAULT_DELTA, Budget
from sosie.table import ReadOptions, Source, Table, check_writable
from sosie.table.columns.choices import Choices, read_choices
from sosie.table.linked.inputs import are_several, paths_in, several_tables
from sosie.table.linked.source import load_people
from sosie.table.source import require_rows

if TYPE_CHECKING:
    from sosie.fidelity.usefulness import Usefulness

MOST_SYNTHESES = 50
"""With so many, the noise of synthesis is a fiftieth of one table's, so more would gain nothing."""
METHODS: dict[str, type[Method]] = {m.name: m for m in (Avatar, Trees, Classic)}


@dataclass(frozen=True, repr=False)
class Job(SynthesisOptions):
    """A table and the options of `synthesize`, `tune` or `audit`, as the user gave them."""

    table: object

    @classmethod
    def of(cls, table: object, options: Options) -> Self:
        known = cls.declared()
        return cls(table, **{name: value for name, value in vars(options).items() if name in known})

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.budget:
            why = "--epsilon has a method of its own, in which noise takes the place of k"
            self._refuse("method k", why, "--epsilon")
            why = "--epsilon has no audit, and its proof holds whatever an attacker knows"
            self._refuse("attacker_knows", why, "--epsilon")
            why = "{} needs the real rows without noise, which would void the guarantee"
            self._refuse("keep check share known population require_pass", why, "--epsilon")
            if self.has_several_tables:
                raise InputError("--epsilon takes one table. Give the table of people, or drop it.")
        if not self.method_type.steers:
            method = f"the {self.method_type.name} method"
            self._refuse("keep share", f"{{}} steers the rows, which {method} cannot", "--method")
            if self.tables > 1:
                why = f"The rule for combining syntheses does not hold for {method}"
                self._refuse("syntheses", why, "--epsilon" if self.budget else "--method")
        if not self.audit:
            self._refuse("require_pass attacker_knows", "{} is for the audit", "--no-audit")
        if self.tables > MOST_SYNTHESES:
            raise InputError(f"Ask for at most {MOST_SYNTHESES} syntheses. More gain nothing.")
        if len([*map(split_share, self.shares)]) > MOST_SHARES:
            raise InputError(f"Give at most {MOST_SHARES} shares.")
        if (self.known is None) != (self.population is None):
            raise InputError("The risk of the real rows needs --known and --population. Give both.")
        if self.population is not None:
            read_population(self.population)

    def _refuse(self, names: str, why: str, other: str) -> None:
        """Refuse any of these options beside the `other`. Its flag goes into the gap in `why`."""
        for name in names.split():
            option, value = self.declared()[name], getattr(self, name)
            if value is not None if option.default is None else value:
                flag = option.flag(name)
                raise InputError(f"{why.format(flag)}. Drop {flag}, or drop {other}.")

    @property
    def budget(self) -> Budget | None:
        if self.epsilon is not None:
            return Budget(self.epsilon, DEFAULT_DELTA if self.delta is None else self.delta)
        if self.delta is not None:
            raise InputError("--delta belongs to --epsilon. Give both, or neither.")
        return None

    @property
    def method_type(self) -> type[Method]:
        if self.budget:
            from sosie.synthesis.private.method import Private

            return Private
        return METHODS[choose(MethodName, self.method or MethodName.TREES)]

    @property
    def tables(self) -> int:
        return int(self.syntheses or 1)

    @property
    def shares(self) -> tuple[str, ...]:
        return as_tuple(self.share)

    @property
    def choices(self) -> Choices:
        return read_choices(self.schema).with_person(self.person)

    @property
    def recipients(self) -> Context:
        return choose(Context, self.context)

    @property
    def inputs(self) -> list[Path]:
        """The files that no output may replace."""
        schema = [Path(self.schema)] if isinstance(self.schema, str | os.PathLike) else []
        return [file.resolve() for file in (*paths_in(self.table), *schema)]

    @property
    def files(self) -> Words:
        """The table, as a command names it."""
        return tuple(paths_in(self.table)) or ("IN",)

    def command(self, output: Path | str) -> Words:
        return "synthesize", *self.files, "-o", output

    @property
    def has_several_tables(self) -> bool:
        return are_several(self.table, self.read)

    @property
    def stamp(self) -> Stamp:
        return Stamp.of(self.table)

    def withholds(self, verdict: Verdict) -> bool:
        return verdict is not Verdict.PASS if self.require_pass else verdict is Verdict.FAIL

    def load(self, progress: Progress = silent) -> Source:
        """With a budget, this spends it, and gives made-up people in the place of the real ones."""
        if budget := self.budget:
            from sosie.release.private import load_privately

            return load_privately(self, budget, progress)
        return load_people(self.table, self.read or ReadOptions(), self.choices)

    def formulas(self, real: Table) -> tuple[Formula, ...]:
        """The analyses to keep. Any to keep or check that the real table cannot fit is refused."""
        keep = _parsed(self.keep, real)
        for formula in (*keep, *_parsed(self.check, real)):
            fit_safely(formula, real)
        return keep

    def model_notes(self, source: Source) -> tuple[Note, ...]:
        """What each analysis is weighted by, and which terms and columns it leaves out."""
        real, unused = source.table, [column.name for column in source.schema.left_out]
        return (
            *model_notes(_parsed(self.keep, real), real, unused, are_kept=True),
            *model_notes(_parsed(self.check, real), real, unused, are_kept=False),
        )

    def usefulness(self, real: Table, made: Table, method: Method | None) -> "Usefulness":
        """The verdict on a table that this method made or, for None, another tool."""
        from sosie.fidelity.usefulness import judge_usefulness

        keeps_rules = method is not None and method.keeps_rules
        return judge_usefulness(
            self.to_compare(real, method),
            method.first_synthesis(made) if method else made,
            k=method.k if method else None,
            steers=method.steers if method else True,
            rules=() if keeps_rules else self._rules(real)[0],
            keep=_parsed(self.keep, real),
            check=_parsed(self.check, real),
        )

    def to_compare(self, real: Table, method: Method | None) -> Table:
        """The real people, in the shares that the method gives to their groups."""
        if not (method and method.groups):
            return real
        models = (*_parsed(self.keep, real), *_parsed(self.check, real))
        return reweighted(real, method.groups, models)

    def _rules(self, real: Table) -> list[tuple[Rule, ...]]:
        """Those of the people, then of each level of their rows."""
        return find_study_rules(real.study, self.choices.rules, self.seed)

    def first_method(self, source: Source) -> Method:
        """The method with the settings that are tried first on these people."""
        real, kind = source.table, self.method_type
        require_rows(real)
        # A small table needs a few groups of k to keep any shape; ten is the least that hides.
        k = self.k or min(DEFAULT_K, max(FLOORS.show, real.rows // 4))
        if k > real.rows:
            raise InputError(
                f"k is {k}, but the table has {real.rows} {real.unit}. Choose 2 to {real.rows}."
            )
        if not (real.is_flat or kind.is_guarded):
            raise InputError(f"The {self.method} method needs one row per person. Drop --method.")
        rules, *row_rules = self._rules(real) if kind.keeps_rules else [()]
        is_bounded = self.choices.rules != ()
        k, keep = min(int(k), real.rows - 1), self.formulas(real)
        if real.is_flat:
            return kind(k, keep, rules, is_bounded=is_bounded)
        from sosie.synthesis.linked.method import Linked, LinkedAvatar

        linked = LinkedAvatar if kind is Avatar else Linked
        return linked(k, keep, rules, is_bounded=is_bounded, row_rules=tuple(row_rules))


def _parsed(texts: Texts, real: Table) -> tuple[Formula, ...]:
    return tuple(formula for text in as_tuple(texts) for formula in read_models(text, real))


@dataclass(frozen=True)
class Files:
    """Where a release is written."""

    table: Path
    report: Path | None = None
    json: Path | None = None
    pairs: Path | None = None
    codebook: Path | None = None

    def check_places(self, names: list[str], inputs: list[Path]) -> None:
        """Several tables go into a folder, under these `names`."""
        tables = [self.table]
        if names:
            check_folder(self.table, names, inputs)
            tables = [self.table / name for name in names if self.table.is_dir()]
        check_outputs([*tables, self.report, self.json, self.pairs, self.codebook], inputs)

    def check(self, job: Job) -> None:
        given = several_tables(job.table, job.read or ReadOptions())
        self.check_places([each.file_name for each in given.values()], job.inputs)
        if not given:
            check_writable(self.table, (job.rows or 0) * job.tables)
        if self.pairs and not job.method_type.pairs_rows:
            kind = job.method_type
            way = "use another --method" if kind.reads_rows else "drop --epsilon"
            raise InputError(f"The {kind.name} method pairs no rows. Drop --pairs, or {way}.")
        if self.pairs and job.shares:
            raise InputError("With shares, no rows are paired. Drop --pairs, or drop --share.")
        if self.report and not job.audit and job.method_type.reads_rows:
            raise InputError(
                "The report is the audit's. Drop --report, or drop --no-audit (audit=True)."
            )
