"""Options that several commands take, so that each has one name and one meaning."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from sosie.table import ReadOptions

Seed = Annotated[
    int | None, Option("--seed", metavar="N", help="Make the run repeatable. Keep the seed secret.")
]
Json = Annotated[Path | None, Option("--json", metavar="FILE", help="Write the figures as JSON.")]
Encoding = Annotated[
    str | None, Option("--encoding", metavar="NAME", help="For CSV in neither UTF nor cp1252.")
]
DateOrder = Annotated[
    str | None,
    Option("--date-order", metavar="day-first|month-first", help="If the dates do not tell."),
]
Decimal = Annotated[
    str | None, Option("--decimal", metavar=".|,", help="The decimal mark, if numbers do not tell.")
]


def reading(encoding: str | None, date_order: Any, decimal: Any) -> "ReadOptions":
    from sosie.table import ReadOptions

    return ReadOptions(encoding, date_order, decimal)
