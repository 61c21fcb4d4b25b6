"""The public function that shows how a table is understood."""

import os
from pathlib import Path

from sosie.report.inspection import Inspection, describe
from sosie.rules import find_rules
from sosie.table import ReadOptions
from sosie.table.columns.choices import SchemaInput, read_choices
from sosie.table.columns.histories import too_many_repeats
from sosie.table.source import load_every_row, one_row_each


def inspect(
    table: object, *, schema: SchemaInput = None, read: ReadOptions | None = None
) -> Inspection:
    """Show each column's kind, role and missing values, and the rules between columns."""
    choices = read_choices(schema)
    whole = load_every_row(table, read or ReadOptions(), choices)
    people = one_row_each(whole)
    return Inspection(
        describe(people, choices.not_persons),
        find_rules(people.table, choices.rules),
        too_many_repeats(whole.first),
        whole.notes,
        Path(table).resolve() if isinstance(table, str | os.PathLike) else None,
    )
