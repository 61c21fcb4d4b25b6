"""`sosie.synthesize` and the release that it returns."""

import html
import os
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from sosie.arrays import Ints
from sosie.options import Method, choose
from sosie.progress import Progress, silent
from sosie.release.making import Audit, Outcome, make_release
from sosie.release.settings import Settings
from sosie.table import ReadOptions, Source, encode, load, to_frame
from sosie.table.files import Output, check_outputs, write_outputs


@dataclass(frozen=True, repr=False)
class Release:
    """A synthetic table, and what is known about it."""

    _source: Source
    _outcome: Outcome
    _input: Path | None

    @cached_property
    def table(self) -> Any:
        """The synthetic rows, in the kind of table that was given (polars for a path)."""
        return to_frame(self._outcome.synthetic.table, self._source.form)

    @property
    def audit(self) -> Audit | None:
        return self._outcome.audit

    @property
    def k(self) -> int:
        return self._outcome.recipe.k

    @property
    def notes(self) -> tuple[str, ...]:
        """What was left out, pooled or assumed."""
        return self._outcome.notes

    @property
    def pairs(self) -> Ints | None:
        """The position of the real row behind each synthetic one. Never share it."""
        return self._outcome.synthetic.sources

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table, in the format that the suffix names and the input's own dialect."""
        check_outputs([Path(path)], [self._input])
        write_outputs([self.as_file(Path(path))])

    def as_file(self, path: Path) -> Output:
        return Output(path, encode(self._outcome.synthetic.table, self._source.form, path))

    def to_dict(self) -> dict[str, Any]:
        figures: dict[str, Any] = asdict(self._outcome.recipe)
        figures["left_out"] = {c.name: c.reason for c in self._source.schema.left_out}
        if self.audit:
            figures["utility"] = asdict(self.audit.shapes)
            figures["closeness"] = {"copies": self.audit.copies}
        return figures

    def summary(self) -> str:
        recipe = self._outcome.recipe
        lines = [f"Made {recipe.rows:,} synthetic rows (method {recipe.method}, k = {recipe.k})."]
        if self.audit:
            shapes = self.audit.shapes
            lines.append(f"Columns kept: {1 - shapes.columns:.1%}")
            if shapes.pairs is not None:
                lines.append(f"Pairs of columns kept: {1 - shapes.pairs:.1%}")
            lines.append(f"Copies of unique real rows: {self.audit.copies:,}")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return "\n".join((*self.notes, self.summary()))

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def synthesize(
    table: object,
    *,
    k: int | None = None,
    method: str = Method.AVATAR,
    rows: int | None = None,
    seed: int | None = None,
    audit: bool = True,
    read: ReadOptions | None = None,
    progress: Progress = silent,
) -> Release:
    """Make a synthetic version of a file, or of a pandas, polars or Arrow table.

    `k` real people stand behind each value (20 by default). Keep `seed` secret: whoever has
    it knows more about the release. Bad input raises `InputError`.
    """
    settings = Settings(choose(Method, method), k, rows, audit, seed)
    source = load(table, read or ReadOptions())
    path = Path(table).resolve() if isinstance(table, str | os.PathLike) else None
    return Release(source, make_release(source, settings, progress), path)
