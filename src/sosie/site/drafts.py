"""Drafts: results that are computed on the real table, and kept until the steward decides."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from typing import Any

from sosie.disclosure.noise import Noise
from sosie.disclosure.sums import FINE_SHARE, USUAL_SHARE
from sosie.errors import InputError
from sosie.site import signing
from sosie.site.analysis import Asked, Request, Thresholds, analyse
from sosie.site.analysis.asked import METHOD
from sosie.site.analysis.qualifier_checks import check_qualifiers
from sosie.site.certificates import software
from sosie.site.folder import draft_file
from sosie.site.refusals import FolderError
from sosie.site.submissions import Submission
from sosie.site.tables import Tables, Version


@dataclass(frozen=True)
class Answer:
    """The result with this `share` of a standard error as noise, and what that costs."""

    share: float
    result: dict[str, Any] = field(repr=False)
    costs: dict[str, float] = field(repr=False)


@dataclass(frozen=True)
class Draft:
    """The budget decides which of the `answers` is released. The last has the usual noise.

    `terms` are the software, thresholds and method that made them, as a certificate gives them.
    """

    answers: list[Answer]
    flags: list[str] = field(repr=False)
    terms: dict[str, Any]


def ask(tables: Tables, version: Version, request: Request, thresholds: Thresholds) -> Asked:
    """The request on the real table. Each version has draws of its own."""
    noise = Noise(signing.derive_secret(tables.folder.key, f"noise {METHOD}"))
    real, standin = _real(tables, version)[0], tables.standin(version)
    return Asked(request, real, standin, thresholds, noise.worded(version.fingerprint))


_real = lru_cache(maxsize=4)(Tables.real)


def current_draft(tables: Tables, submission: Submission) -> Draft:
    """The stored one, unless that was made with other checks or software."""
    folder, name, request = tables.folder, draft_file(submission.id), submission.request
    thresholds = folder.thresholds()
    terms = {"software": software(), "thresholds": thresholds.model_dump(), "method": METHOD}
    with suppress(FolderError, ValueError, TypeError, KeyError):
        stored = json.loads(folder.read(name))
        if stored["terms"] == terms:
            return Draft([Answer(**each) for each in stored["answers"]], stored["flags"], terms)
    asked = ask(tables, tables.version(request.table, submission.version), request, thresholds)
    # A table holds no estimate, so its noise has one size.
    shares = (USUAL_SHARE,) if request.analysis == "table" else (FINE_SHARE, USUAL_SHARE)
    found = {share: analyse(replace(asked, share=share)) for share in shares}
    answers = [Answer(share, each.result, dict(each.costs)) for share, each in found.items()]
    draft = Draft(answers, [*_misreadings(asked), *found[USUAL_SHARE].flags], terms)
    folder.write(name, signing.readable(asdict(draft)))
    return draft


def _misreadings(asked: Asked) -> Iterator[str]:
    """A request may have waited since before the site refused such ones."""
    try:
        check_qualifiers(asked.request, asked.standin)
    except InputError as error:
        yield f"Its figures would mislead, so reject it and pass this on. {error}"
