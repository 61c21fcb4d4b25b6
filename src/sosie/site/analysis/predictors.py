"""Read a request's predictors, such as `age`, `log(crp mg/L)` or `sex:arm`, as formula terms."""

import re
from collections.abc import Sequence

from sosie.errors import InputError, did_you_mean
from sosie.site.analysis.requests import Request
from sosie.site.analysis.selection import find_column
from sosie.stats.formulas import spell_name
from sosie.table import Table

_NAME = r"(`(?:[^`]|``)+`|[^\W\d][\w.]*)"
_FACTOR = rf"(?:(?:log|C)\s*\(\s*{_NAME}\s*\)|{_NAME})"
_JOINS = r"\s*[:*+]\s*"


def as_formula(term: str, names: Sequence[str]) -> str:
    """With back quotes around each name that needs them.

    >>> as_formula("log(crp mg/L):`CD4+`:age", ["age", "crp mg/L", "CD4+"])
    'log(`crp mg/L`):`CD4+`:age'
    """
    if term in names:
        return spell_name(term)
    # A name that also reads as a term of other columns keeps that meaning.
    own = (n for n in names if not all(p in names and p != n for p in re.split(_JOINS, n)))
    known = "|".join(map(re.escape, sorted(own, key=len, reverse=True)))
    pattern = rf"`[^`]*`|(?<![^(:*+\s])(?!(?:log|C)\()({known})(?![^):*+\s])"
    return re.sub(pattern, lambda found: spell_name(found[1]) if found[1] else found[0], term)


def check_terms(request: Request, table: Table) -> None:
    """In the words of one who chose an outcome and predictors, and wrote no formula."""
    for text in request.predictors:
        term = as_formula(text, table.names)
        if not re.fullmatch(rf"\s*{_FACTOR}(?:{_JOINS}{_FACTOR})*\s*", term):
            hint = did_you_mean(text, table.names, "") if " " in text else ""
            raise InputError(
                f"The term {text!r} cannot be fitted. A term is a column, log(x), C(x) for numbers "
                "as categories, or an interaction a:b or a*b. For a curve, use log(x), or a "
                f"summary by bands. {hint}".strip()
            )
        for found in re.finditer(_FACTOR, term):
            name = next(filter(None, found.groups()))
            name = name[1:-1].replace("``", "`") if name[0] == "`" else name
            find_column(table, name)
            if name in (request.outcome, request.event):
                raise InputError(
                    f"Column {name!r} is what the model explains. Take it out of the predictors."
                )
