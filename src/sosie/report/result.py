"""The base class of the public results, which gives each its JSON, its text and its page."""

import html
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, ClassVar

from sosie.outputs import Output
from sosie.report.pages import render


class Result(ABC):
    """Figures that are safe to share. They print as text, and display as HTML in a notebook."""

    template: ClassVar[str]

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The figures of `--json`."""

    @abstractmethod
    def summary(self) -> str:
        """What the command prints."""

    def to_html(self) -> str:
        """The page of `--report`: the class's `template`, which is handed the result's fields."""
        return render(self.template, result=self, **vars(self))

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False, allow_nan=False) + "\n"

    def documents(self, json: Path | None, report: Path | None) -> list[Output]:
        """The files of `--json` and `--report`, for those that were asked for."""
        forms = ((json, self.to_json), (report, self.to_html))
        return [Output(path, text().encode()) for path, text in forms if path]

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return framed(self.to_html())


def framed(page: str) -> str:
    """The page in a sandbox, so that its style and the notebook's leave each other alone."""
    return (
        '<iframe sandbox="" title="sosie report" style="width:100%;height:44rem;border:0" '
        f'srcdoc="{html.escape(page)}"></iframe>'
    )


def plain(value: Any) -> Any:
    """The value as JSON holds it: dataclasses become dicts and tuples lists, at any depth."""
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return [*map(plain, value)] if isinstance(value, tuple | list) else value
