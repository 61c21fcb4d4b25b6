"""Drafts: results that are computed on the real table, and kept until the steward decides."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any

from sosie.disclosure.noise import Noise
from sosie.disclosure.sums import FINE_SHARE, USUAL_SHARE
from sosie.errors import InputError
from sosie.site import signing
from sosie.site.analysis import Analysis, Asked, Request, Thresholds, analyse
from sosie.site.analysis.asked import METHOD
from sosie.site.analysis.qualifier_checks import check_qualifiers
from sosie.site.certificates import software
from sosie.site.folder import draft_file
from sosie.site.refusals import FolderError
from sosie.site.submissions import Submission
from sosie.site.tables import Tables, Version


@dataclass(frozen=True, repr=False)
class Draft:
    """`terms` are the software, thresholds, method and noise, as a certificate gives them."""

    analysis: Analysis
    terms: dict[str, Any]


def ask(tables: Tables, version: Version, request: Request, thresholds: Thresholds) -> Asked:
    """The request on the real table. Each version has draws of its own."""
    noise = Noise(signing.derive_secret(tables.folder.key, f"noise {METHOD}"))
    real, standin = _real(tables, version)[0], tables.standin(version)
    return Asked(request, real, standin, thresholds, noise.worded(version.fingerprint))


_real = lru_cache(maxsize=4)(Tables.real)


def current_drafts(tables: Tables, submission: Submission) -> list[Draft]:
    """One for each size of noise, the usual one last. The budget decides which is released.

    The stored ones serve, unless they were made with other checks or software.
    """
    folder, name, request = tables.folder, draft_file(submission.id), submission.request
    thresholds = folder.thresholds()
    # A table holds no estimate, so its noise has one size.
    shares = (USUAL_SHARE,) if request.analysis == "table" else (FINE_SHARE, USUAL_SHARE)
    common = {"software": software(), "thresholds": thresholds.model_dump(), "method": METHOD}
    terms: list[dict[str, Any]] = [common | {"noise_share": share} for share in shares]
    with suppress(FolderError, ValueError, TypeError, KeyError):
        stored = json.loads(folder.read(name))
        if [each["terms"] for each in stored] == terms:
            return [Draft(Analysis(**each["analysis"]), each["terms"]) for each in stored]
    asked = ask(tables, tables.version(request.table, submission.version), request, thresholds)
    drafts = []
    for own in terms:
        found = analyse(replace(asked, share=own["noise_share"]))
        drafts.append(Draft(replace(found, flags=[*_misreadings(asked), *found.flags]), own))
    folder.write(name, signing.readable([*map(asdict, drafts)]))
    return drafts


def _misreadings(asked: Asked) -> Iterator[str]:
    """A request may have waited since before the site refused such ones."""
    try:
        check_qualifiers(asked.request, asked.standin)
    except InputError as error:
        yield f"Its figures would mislead, so reject it and pass this on. {error}"
