"""The data dictionary for a synthetic table's recipient: its columns, what was pooled or cut, the
rules that it keeps, and how much to widen confidence intervals."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sosie.attacks.findings import Privacy
from sosie.fidelity.contents import Contents, list_contents, widening
from sosie.fidelity.display_bins import unticked
from sosie.fidelity.usefulness import Usefulness
from sosie.notes import Note
from sosie.report.pages import render
from sosie.report.stamp import Stamp
from sosie.rules import Rule
from sosie.synthesis.method import Group
from sosie.table import Source, Table
from sosie.table.syntheses import Syntheses


@dataclass(frozen=True, repr=False, eq=False)
class Codebook:
    """The codebook of a table with a number of synthetic `rows`, made from real `people`.

    `sample` holds the rows, or a random part of them. `changes` say what was pooled or cut, and
    `rules` what was forced. `name` is that of the file, once there is one. `shares` say what
    was asked for these `groups`. Of several `syntheses`, `sample` and `rows` are the first's.
    """

    source: Source
    sample: Table
    rows: int
    people: int
    changes: tuple[Note, ...] = ()
    rules: tuple[Rule, ...] = ()
    is_guarded: bool = True
    name: str | None = None
    groups: tuple[Group, ...] = ()
    shares: tuple[Note, ...] = ()
    syntheses: Syntheses | None = None

    @property
    def widening(self) -> float:
        """The factor for a standard error. With shares, it is that of the most enriched group."""
        sizes = [(round(self.rows * group.share), group.people) for group in self.groups]
        count = self.syntheses.count if self.syntheses else 1
        return max(widening(*size, count) for size in sizes or [(self.rows, self.people)])

    @property
    def passed_through(self) -> list[str]:
        """The files of the tables that were declared public, and so are real."""
        return [name for name, is_public in self.source.file_names.items() if is_public]

    @cached_property
    def columns(self) -> tuple[Contents, ...]:
        found, source, rng = [], self.source, np.random.default_rng(0)
        tables = (source.one_row_per_person(each, rng) for each in (source.table, self.sample))
        for (name, real, form), (_, made, _) in zip(*tables, strict=True):
            prefix = f"{name}: " if name else ""
            listed = list_contents(real, made, form) if made.rows else ()
            found += [replace(column, name=prefix + column.name) for column in listed]
        return tuple(found)

    @property
    def forced(self) -> list[Rule]:
        """The rules between the user's columns; not those among the parts of one."""
        columns, hidden = self.sample.columns, unticked(self.sample)
        return [
            rule
            for rule in self.rules
            if hidden.isdisjoint(columns[j].name for j in rule.columns)
            and (len(rule.columns) == 1 or len({columns[j].owner for j in rule.columns}) > 1)
        ]

    def to_html(self, usefulness: Usefulness, privacy: Privacy | None) -> str:
        found = {"usefulness": usefulness, "privacy": privacy}
        return render("codebook.html", codebook=self, stamp=Stamp(), **found)
