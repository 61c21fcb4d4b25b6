"""`sosie.inspect` and its result."""

import html
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sosie.api.result import Result
from sosie.table import ReadOptions
from sosie.table.choices import SchemaInput, read_choices
from sosie.table.files import Output, check_outputs, write_outputs
from sosie.table.identifiers.persons import too_many_repeats
from sosie.table.rules import Rule, find_rules
from sosie.table.schema_file import Description, describe, schema_text
from sosie.table.source import load_every_row, one_row_each
from sosie.text_tables import aligned, printable


@dataclass(frozen=True, repr=False, eq=False)
class Inspection(Result):
    """How sosie understands a table. `refused` is true if its people repeat too much to go on."""

    columns: tuple[Description, ...]
    rules: tuple[Rule, ...]
    refused: bool
    notes: tuple[str, ...]
    _input: Path | None

    def to_toml(self) -> str:
        """The file that `--schema` takes back."""
        return schema_text(self.columns, self.rules)

    def save(self, path: str | os.PathLike[str]) -> None:
        check_outputs([Path(path)], [self._input])
        write_outputs([Output(Path(path), self.to_toml().encode())])

    def to_dict(self) -> dict[str, Any]:
        return {
            "columns": [asdict(column) for column in self.columns],
            "rules": [{"text": rule.text, "meaning": rule.meaning} for rule in self.rules],
            "refused": self.refused,
        }

    def to_html(self) -> str:
        return f'<!doctype html><meta charset="utf-8"><pre>{html.escape(self.summary())}</pre>'

    def summary(self) -> str:
        rows = [["column", "kind", "role", "gaps", ""]]
        rows += [[printable(c.name), c.kind, c.role, c.gaps, c.remark] for c in self.columns]
        lines = aligned(rows)
        lines += ["", "Rules:" if self.rules else "No rules."]
        lines += [printable(f"  {rule.text}  ({rule.meaning})") for rule in self.rules]
        if self.refused:
            lines.append(
                "People repeat too much to synthesize. Give one row per person or, if the column "
                "does not identify people, set person = false for it in the schema."
            )
        return "\n".join(lines)


def inspect(
    table: object, *, schema: SchemaInput = None, read: ReadOptions | None = None
) -> Inspection:
    """Show each column's kind, role and gaps, and the rules, as `synthesize` would take them."""
    choices = read_choices(schema)
    whole = load_every_row(table, read or ReadOptions(), choices)
    people = one_row_each(whole)
    return Inspection(
        describe(people, [name for name, c in choices.columns.items() if c.person is False]),
        find_rules(people.table, choices.rules),
        too_many_repeats(whole.first),
        whole.notes,
        Path(table).resolve() if isinstance(table, str | os.PathLike) else None,
    )
