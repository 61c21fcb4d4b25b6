"""The options for reading a table: its encoding, date order, decimal mark and declared kinds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from sosie.errors import InputError
from sosie.table.columns.schema import Kind

if TYPE_CHECKING:
    from sosie.table.columns.form import ColumnForm

DateOrder = Literal["day-first", "month-first"]
DecimalMark = Literal[".", ","]
EVERY_SHEET = "*"


@dataclass(frozen=True)
class ReadOptions:
    """`None` leaves the choice to the file. Cells may hold the marks of `within_cells` unquoted.

    `parts` is false for the columns that a schema keeps whole. The rest is set by sosie: `like`
    holds the forms of another table, in whose terms this one is read; `lenient` turns what is
    wrong with a column into a note; and without `takes_apart`, words among numbers are refused.
    """

    encoding: str | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    sheet: str | None = None
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    within_cells: str = ""
    parts: Mapping[str, bool] = field(default_factory=dict)
    like: Mapping[str, "ColumnForm"] = field(default_factory=dict, repr=False)
    lenient: bool = False
    takes_apart: bool = True

    def __post_init__(self) -> None:
        if self.date_order not in (None, "day-first", "month-first"):
            raise InputError("Unknown date order. Give --date-order day-first or month-first.")
        if self.decimal not in (None, ".", ","):
            raise InputError("Unknown decimal mark. Give --decimal . or --decimal ,")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(
                f"Unknown encoding {self.encoding!r}. Give --encoding a name such as cp1250."
            ) from None
