"""What a user can say about a file that does not speak for itself."""

from dataclasses import dataclass
from typing import Literal

from sosie.errors import InputError

DateOrder = Literal["day-first", "month-first"]
DecimalMark = Literal[".", ","]


@dataclass(frozen=True)
class ReadOptions:
    """`None` leaves the choice to the file."""

    encoding: str | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None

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
