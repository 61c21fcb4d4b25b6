"""The public function that shows how a table is understood."""

import os
from dataclasses import replace
from pathlib import Path

from sosie.options import whole_number
from sosie.report.inspection import FAULTS, Inspection, describe
from sosie.rules import find_rules
from sosie.table import ReadOptions
from sosie.table.columns.choices import SchemaInput, read_choices
from sosie.table.columns.histories import too_many_repeats
from sosie.table.source import load_every_row, one_row_each


def inspect(
    table: object,
    *,
    schema: SchemaInput = None,
    read: ReadOptions | None = None,
    seed: int | None = None,
) -> Inspection:
    """Show each column's kind, role and missing values, and the rules between columns.

    The rules' thresholds are drawn; `seed` draws those that `synthesize` would with that seed.
    """
    whole_number("seed", seed, 0)
    choices = read_choices(schema)
    whole = load_every_row(table, replace(read or ReadOptions(), lenient=True), choices)
    # Declared rules may rest on a column that could not be read.
    declared = None if any(note.code in FAULTS for note in whole.notes) else choices.rules
    people = one_row_each(whole)
    return Inspection(
        describe(people, choices.not_persons, choices.kept_whole),
        find_rules(people.table, declared, seed) if people.table.columns else (),
        too_many_repeats(whole.first),
        whole.notes,
        Path(table).resolve() if isinstance(table, str | os.PathLike) else None,
        choices.columns,
    )
