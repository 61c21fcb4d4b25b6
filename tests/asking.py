"""Ask a site's analyses of a table, without a site."""

from sosie.disclosure.noise import Noise
from sosie.site.analysis import Asked, parse_request, read_thresholds
from sosie.table import Source, load

LIMITS = read_thresholds({})


def request(**keys):
    return parse_request({"table": "t", "analysis": "table"} | keys)


def where(column, op, value):
    return [{"column": column, "op": op, "value": value}]


def asked(table, limits=LIMITS, secret=0, standin=None, **keys):
    """Unless a `standin` is given, the table is its own."""
    real, public = (
        (each if isinstance(each, Source) else load(each)).table
        for each in (table, table if standin is None else standin)
    )
    return Asked(request(**keys), real, public, limits, Noise(str(secret).encode()))
