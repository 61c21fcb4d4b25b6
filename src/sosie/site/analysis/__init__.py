"""What a researcher may ask, how it is computed, and the checks on what comes out.

The same code runs on the stand-in and on the real table.
"""

from sosie.site.analysis.answering import analyse, check_request
from sosie.site.analysis.asked import Asked
from sosie.site.analysis.requests import Request, parse_request
from sosie.site.analysis.results import Analysis, describe_costs, result_lines
from sosie.site.analysis.thresholds import Thresholds, read_thresholds

__all__ = [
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
]
