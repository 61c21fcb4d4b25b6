"""What every public result can do."""

import json
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from sosie.outputs import Output


class Result(ABC):
    """Figures that are safe to share. They print as text, and display as HTML in a notebook."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The figures of `--json`."""

    @abstractmethod
    def to_html(self) -> str:
        """The page of `--report`."""

    @abstractmethod
    def summary(self) -> str:
        """What the command prints."""

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False, allow_nan=False) + "\n"

    def documents(self, json: Path | None, report: Path | None) -> list[Output]:
        """The files of `--json` and `--report`, for those that were asked for."""
        forms = ((json, self.to_json), (report, self.to_html))
        return [Output(path, text().encode()) for path, text in forms if path]

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from sosie.report.pages import framed

        return framed(self.to_html())
