"""What a researcher may ask, how it is computed, and the checks on what comes out.

The same code runs on the stand-in and on the real table.
"""

from sosie.disclosure.suppression import Thresholds
from sosie.site.analysis.asked import Asked
from sosie.site.analysis.requests import Request, parse_request
from sosie.site.analysis.results import Analysis, describe_costs, result_lines, same_result
from sosie.site.analysis.running import analyse, check_request
from sosie.site.analysis.thresholds import DEFAULT_CHECKS, read_thresholds

__all__ = [
    "DEFAULT_CHECKS",
    "Analysis",
    "Asked",
    "Request",
    "Thresholds",
    "analyse",
    "check_request",
    "describe_costs",
    "parse_request",
    "read_thresholds",
    "result_lines",
    "same_result",
]
