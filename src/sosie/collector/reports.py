"""What the survey's page and its server exchange: each question's randomising design one way, and
the randomised answers (reports) the other. No message repeats a report."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sosie.errors import InputError
from sosie.survey.designs import Design, Subset, Wave
from sosie.survey.questions import Question, Survey


class OtherSurveyError(InputError):
    """The reports were drawn for another answers file, or by other designs."""


@dataclass(frozen=True)
class SentReports:
    """`key` is a hash of the browser's id, and `reports` JSON in one fixed spelling.

    So nothing of the sender's own making is stored, and keys fall in no meaningful order.
    """

    key: bytes = field(repr=False)
    reports: str = field(repr=False)


def read_submission(body: bytes, survey: Survey, collection: str) -> SentReports:
    try:
        sent = json.loads(body)
    except (ValueError, RecursionError):
        raise InputError("The body is not JSON.") from None
    if not isinstance(sent, dict) or sent.keys() != {"collection", "id", "reports"}:
        raise InputError("Send exactly the keys collection, id and reports.")
    if sent["collection"] != collection:
        raise OtherSurveyError("The survey has changed. Load its page again.")
    if not isinstance(sent["id"], str) or not re.fullmatch("[0-9a-f]{32}", sent["id"]):
        raise InputError("The id must be 32 hexadecimal digits, in lower case.")
    reports, designs = sent["reports"], {q.name: q.design for q in survey.questions}
    if not isinstance(reports, dict) or not reports or not reports.keys() <= designs.keys():
        raise InputError("The reports must name one or more of the survey's questions.")
    for name, report in reports.items():
        if not _producible(designs[name], report):
            raise InputError(f"The design of question {name!r} cannot produce this report.")
    key = hashlib.sha256(sent["id"].encode()).digest()[:16]
    return SentReports(key, json.dumps(reports, sort_keys=True, separators=(",", ":")))


def _producible(design: Design, report: object) -> bool:
    codes, size = (report, design.size) if isinstance(design, Subset) else ([report], 1)
    return (
        isinstance(codes, list)
        and len(codes) == size
        and all(type(code) is int and 0 <= code < 2**31 for code in codes)
        and bool(design.can_produce(np.array([report]))[0])
    )


def rule(question: Question) -> dict[str, Any]:
    """A design as JSON. The page draws from it, and the answers file stores it to detect a change.

    Weights are texts, since JavaScript's numbers lose digits.
    """
    design = question.design
    if isinstance(design, Subset):
        weights = _texts(design.odds[0], sum(design.odds))
        return {"type": "subset", "labels": design.labels, "size": design.size, "own": weights}
    if isinstance(design, Wave):
        assert question.grid is not None
        return {
            "type": "wave",
            "low": float(question.grid.low),
            "step": float(question.grid.step),
            "points": design.points,
            "reach": design.reach,
            "near": _texts(design.window * design.inside, design.total),
        }
    arms = [[_texts(*p.as_integer_ratio()) for p in arm.yes] for arm in question.binaries]
    return {"type": "binary", "arms": arms}


def _texts(favourable: int, total: int) -> list[str]:
    return [str(favourable), str(total)]
