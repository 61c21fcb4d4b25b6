"""Ask a site's analyses of a table, without a site."""

from sosie.disclosure.noise import Noise
from sosie.site.analysis import Asked, parse_request, person_keys, read_thresholds
from sosie.site.analysis.ledger import consult_ledger
from sosie.site.analysis.subjects import find_subjects
from sosie.table import Source, load

LIMITS = read_thresholds({})


def request(**keys):
    return parse_request({"table": "t", "analysis": "table"} | keys)


def where(column, op, value):
    return [{"column": column, "op": op, "value": value}]


def asked(table, limits=LIMITS, secret=0, **keys):
    source = table if isinstance(table, Source) else load(table)
    noise = Noise(str(secret).encode())
    return Asked(request(**keys), source.table, person_keys(source), limits, noise)


def findings(new, *earlier):
    """The earlier requests are named by their place: "0", "1" and so on."""
    subjects = {str(i): found for i, old in enumerate(earlier) if (found := find_subjects(old))}
    return consult_ledger(find_subjects(new), subjects)
