"""The respondent's page: one document, the same for everyone, in both languages."""

import math
import tomllib
from dataclasses import dataclass
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from sosie.collector.protocol import rule
from sosie.survey.definition import LANGUAGES
from sosie.survey.explanations import explain, gives_away
from sosie.survey.questions import Survey
from sosie.web.guard import page_policy, source_hash


@dataclass(frozen=True)
class Page:
    html: str
    script: str
    policy: str


def build_page(survey: Survey, collection: str) -> Page:
    script, style = _asset("survey.js"), _asset("survey.css")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    questions = [
        {
            "name": q.name,
            "whole": q.kind == "count",
            "decimals": q.grid.decimals if q.grid else 0,
            **rule(q),
        }
        for q in survey.questions
    ]
    html = environment.from_string(_asset("page.html")).render(
        survey=survey,
        data={"collection": collection, "language": survey.language, "questions": questions},
        languages=LANGUAGES,
        words=tomllib.loads(_asset("words.toml")),
        phrase=_phrase,
        explain=explain,
        gives_away=gives_away,
        epsilon=math.ceil(100 * survey.epsilon) / 100 if math.isfinite(survey.epsilon) else None,
        script=script,
        script_hash=source_hash(script),
        style=style,
    )
    return Page(html, script, page_policy(script, style))


def _asset(name: str) -> str:
    return (files("sosie.collector") / "assets" / name).read_text(encoding="utf-8")


def _phrase(wording: str, language: str, numbers: dict[str, str]) -> str:
    mark = "," if language == "fr" else "."
    return wording.format_map({key: n.replace(".", mark) for key, n in numbers.items()})
