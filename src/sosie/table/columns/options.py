"""What a user can say about a file that does not speak for itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from sosie.errors import InputError
from sosie.table.columns.schema import Kind

DateOrder = Literal["day-first", "month-first"]
DecimalMark = Literal[".", ","]


@dataclass(frozen=True)
class ReadOptions:
    """`None` leaves the choice to the file. Cells may hold the marks of `within_cells` unquoted."""

    encoding: str | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    sheet: str | None = None
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    within_cells: str = ""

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
