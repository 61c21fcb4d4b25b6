"""Tell a file's format from its first bytes, and say what sets SPSS, Stata and SAS apart."""

import io
import lzma
import re
import zlib
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from sosie.errors import InputError, require_extra
from sosie.table.columns.limits import check_unpacked_size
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

Format = Literal["text", "workbook", "parquet", "r", "sav", "dta", "sas7bdat", "xport"]
PACKAGES = {"sav": SPSS, "dta": STATA, "sas7bdat": SAS, "xport": SAS}
SIGNATURE_BYTES = 4_096
"""One page of a disk. Every signature below is far shorter."""
PACKINGS = {
    re.compile(rb"\x1f\x8b"): "gzip",
    re.compile(rb"BZh[1-9]1AY&SY"): "bz2",
    re.compile(rb"\xfd7zXZ\0"): "lzma",
}
"""How a compressed file starts, and the module that unpacks it."""
_R_OBJECT = rb"X\n\0\0\0[\2\3]"
_SIGNATURES: dict[Format, bytes] = {
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "parquet": rb"(?s)PAR1(?![\t\r\n -~]).*\0",
    # R compresses its files by default, and they are the only compressed tables that are read.
    "r": b"|".join([_R_OBJECT, *(packing.pattern for packing in PACKINGS)]),
    "sav": rb"\$FL[23]",
    # Before Stata 13, a file starts with nothing but its version, byte order and type.
    "dta": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_SAVE = "Save the table as CSV or Parquet"
_UNREAD = {
    rb"\x28\xb5\x2f\xfd": f"compressed with zstd. {_SAVE}",
    rb"\0{12}\xc2\xea\x81\x63": f"a SAS catalog, which holds only labels. {_SAVE}",
    rb"%PDF": f"a PDF document. {_SAVE}",
    rb"RD[ABX][23]\r?\n[ABX]\r?\n": "an R workspace (.RData), which may hold many objects. "
    'Load it in R, and save the table alone with saveRDS(table, "table.rds")',
    rb"A\r?\n[23]\r?\n\d{6}\r?\n(?:131840|197888)\r?\n|B\n[\2\3]\0\0\0": "an R file in an "
    "unusual form. Save it with saveRDS, without ascii = TRUE",
}
"""How the files start that are known and not read, what they are, and the way out."""


def read_file(path: Path, size: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise InputError(
            f"Cannot read {str(path)!r}: {error.strerror}. Give the path of a table."
        ) from None


def find_format(content: bytes, path: Path | None) -> Format:
    """The format of a file that starts with these bytes. Its path serves only in messages."""
    start, name = content[:SIGNATURE_BYTES], repr(str(path)) if path else "The file"
    if not start:
        raise InputError(f"{name} is empty. Give a table with a header and rows.")
    for signature, what in _UNREAD.items():
        if re.match(signature, start):
            raise InputError(f"{name} is {what}.")
    return next((kind for kind, begins in _SIGNATURES.items() if re.match(begins, start)), "text")


def unpack_r(content: bytes) -> bytes:
    """The object that `saveRDS` saved, uncompressed. Other compressed files are refused."""
    packing = next((name for start, name in PACKINGS.items() if start.match(content)), None)
    packed = io.BytesIO(content)
    try:
        with import_module(packing).open(packed) if packing else packed as file:
            unpacked = bytearray(file.read(SIGNATURE_BYTES))
            # A workspace is compressed too, and gets its own refusal.
            find_format(bytes(unpacked), None)
            if not re.match(_R_OBJECT, unpacked):
                raise InputError("The file is compressed. Unpack it, or save it as CSV or Parquet.")
            while part := file.read(2**20):
                unpacked += part
                check_unpacked_size(len(unpacked))
    except (OSError, EOFError, zlib.error, lzma.LZMAError):
        raise InputError("The compressed file is damaged or cut short. Save it again.") from None
    return bytes(unpacked)


def library(package: Package) -> Any:
    require_extra("stats-formats", f"The {package.name} format")
    import pyreadstat

    return pyreadstat
