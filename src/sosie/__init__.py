"""Learn from personal data without exposing the persons."""

from importlib import import_module
from typing import TYPE_CHECKING

from sosie.errors import InputError as InputError
from sosie.errors import SosieError as SosieError
from sosie.errors import WithheldError as WithheldError

if TYPE_CHECKING:
    from sosie.api.inference import mixture_test as mixture_test
    from sosie.api.inference import unbiased_hmc as unbiased_hmc
    from sosie.api.inspection import inspect as inspect
    from sosie.api.release import audit as audit
    from sosie.api.release import synthesize as synthesize
    from sosie.api.release import synthesize_file as synthesize_file
    from sosie.api.release import tune as tune
    from sosie.api.risk import risk as risk
    from sosie.api.site import connect as connect
    from sosie.api.site import create_site as create_site
    from sosie.api.site import open_site as open_site
    from sosie.api.site import rehearse as rehearse
    from sosie.api.site import verify_result as verify_result
    from sosie.api.survey import export_survey as export_survey
    from sosie.api.survey import read_survey as read_survey
    from sosie.api.survey import serve_survey as serve_survey
    from sosie.release.result import AuditFailedError as AuditFailedError
    from sosie.release.result import Release as Release
    from sosie.stats.mixture import Candidate as Candidate
    from sosie.table import ReadOptions as ReadOptions

__version__ = "0.2.0"

# Loaded on first use, so that the command line starts without NumPy or polars.
_NAMES = {
    "api.inference": "mixture_test unbiased_hmc",
    "api.inspection": "inspect",
    "api.release": "audit synthesize synthesize_file tune",
    "api.risk": "risk",
    "api.site": "connect create_site open_site rehearse verify_result",
    "api.survey": "export_survey read_survey serve_survey",
    "release.result": "AuditFailedError Release",
    "stats.mixture": "Candidate",
    "table": "ReadOptions",
}
_HOMES = {name: f"sosie.{home}" for home, names in _NAMES.items() for name in names.split()}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'sosie' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted([*_HOMES, "InputError", "SosieError", "WithheldError", "__version__"])
