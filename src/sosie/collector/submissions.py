"""Check what a browser sends. No message repeats any of it."""

import hashlib
import json
import re
from dataclasses import dataclass, field

import numpy as np

from sosie.errors import InputError
from sosie.survey.designs import Design, Subset
from sosie.survey.questions import Survey


class OtherSurveyError(InputError):
    """The reports were drawn for another answers file, or by other designs."""


@dataclass(frozen=True)
class Submission:
    """`key` is a hash of the browser's id, and `reports` JSON in one fixed spelling.

    So nothing of the sender's own making is stored, and keys fall in no meaningful order.
    """

    key: bytes = field(repr=False)
    reports: str = field(repr=False)


def read_submission(body: bytes, survey: Survey, collection: str) -> Submission:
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
    return Submission(key, json.dumps(reports, sort_keys=True, separators=(",", ":")))


def _producible(design: Design, report: object) -> bool:
    codes, size = (report, design.size) if isinstance(design, Subset) else ([report], 1)
    return (
        isinstance(codes, list)
        and len(codes) == size
        and all(type(code) is int and 0 <= code < 2**31 for code in codes)
        and bool(design.can_produce(np.array([report]))[0])
    )
