"""What sets the files of SPSS, Stata and SAS apart: signatures, calendars and names."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sosie.errors import require_extra
from sosie.table.columns.schema import DAY


@dataclass(frozen=True)
class Package:
    """`epoch` is in seconds since 1970, and `day` and `tick` are the seconds in a unit of a date
    and of a time. The next four are patterns that match display formats.
    """

    name: str
    epoch: float
    day: float
    tick: float
    clocks: str
    moments: str
    months: str
    dates: str


SPSS = Package(
    "SPSS",
    -141_428 * DAY,
    1,
    1,
    clocks=r"[DM]?TIME",
    moments=r"DATETIME|YMDHMS",
    months=r"MOYR",
    dates=r"[AEJS]?DATE|QYR|WKYR",
)
STATA = Package(
    "Stata",
    -3_653 * DAY,
    DAY,
    0.001,
    clocks=r"%-?t[cC][Hh][HhMmSsAa:._]*$",
    moments=r"%-?t[cC]",
    months=r"%-?tm",
    dates=r"%-?t?d",
)
SAS = Package(
    "SAS",
    -3_653 * DAY,
    DAY,
    1,
    clocks=r"TIME|TOD|HHMM|MMSS|([BE]|IS)8601TM",
    moments=r"DATETIME|DATEAMPM|MDYAMPM|NLDATM|DT(DATE|MONYY)|([BE]|IS)8601D[TNZ]",
    months=r"(?!)",
    dates=r"DATE|DDMMYY|MMDDYY|YYMM|MMYY|YYMON|YYQ|MONYY|WEEKDAT|WORDDAT|JULIAN|NLDATE|EURDFD[DE]"
    r"|([BE]|IS)8601DA",
)

RENAMED = re.compile(r'Named "(.*)"', re.DOTALL)
"""The variable label that keeps a column's name where the package cannot."""

_SIGNATURES = {
    b"$FL2": (SPSS, "read_sav"),
    b"$FL3": (SPSS, "read_sav"),
    b"<stata_dta>": (STATA, "read_dta"),
    bytes(12) + b"\xc2\xea\x81\x60": (SAS, "read_sas7bdat"),
    b"HEADER RECORD*******LIB": (SAS, "read_xport"),
}


def recognise(content: bytes, path: Path) -> tuple[Package, str] | None:
    """The package that wrote the file, and the name of pyreadstat's function for it."""
    # Before Stata 13, a file starts with nothing but its version and byte order.
    if path.suffix.lower() == ".dta" and content[1:2] in (b"\x01", b"\x02"):
        return STATA, "read_dta"
    return next((found for start, found in _SIGNATURES.items() if content.startswith(start)), None)


def library(package: Package) -> Any:
    require_extra("stats-formats", f"The {package.name} format")
    import pyreadstat

    return pyreadstat
