"""The arguments that the survey commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sosie.errors import InputError

SurveyFile = Annotated[Path, Argument(metavar="SURVEY.toml", help="The questions and designs.")]
Reports = Annotated[
    Path, Argument(metavar="REPORTS", help="The randomised reports, one row per person.")
]
ReportsOut = Annotated[Path, Option("-o", "--output", metavar="OUT", help="The reports to write.")]
Store = Annotated[
    Path | None,
    Option("--store", metavar="FILE", help="The answers file.  [default: SURVEY.answers.sqlite]"),
]


def read_share(flag: str, text: str | None) -> float | None:
    """
    >>> [read_share("--liars", text) for text in ("0.05", "0,05", "5%", None)]
    [0.05, 0.05, 0.05, None]
    """
    if text is None:
        return None
    number = text.strip().replace(",", ".")
    try:
        return float(number[:-1]) / 100 if number.endswith("%") else float(number)
    except ValueError:
        raise InputError(f"Cannot read {flag} {text!r}. Give a share such as 0.05 or 5%.") from None
