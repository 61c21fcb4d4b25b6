"""Options that several commands take, so that each has one name and one meaning."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from sosie.options import Context, Method

if TYPE_CHECKING:
    from sosie.table import ReadOptions

Seed = Annotated[
    int | None, Option("--seed", metavar="N", help="Make the run repeatable. Keep the seed secret.")
]
Json = Annotated[Path | None, Option("--json", metavar="FILE", help="Write the figures as JSON.")]
Report = Annotated[
    Path | None, Option("--report", metavar="FILE.html", help="Write a report, in one file.")
]
For = Annotated[
    Context,
    Option("--context", case_sensitive=False, help="Who gets it: anyone, a partner, colleagues."),
]
How = Annotated[Method, Option("--method", case_sensitive=False, help="How rows are made.")]
Keep = Annotated[
    list[str] | None,
    Option("--keep", metavar="FORMULA", help="An analysis that must come out alike. Repeatable."),
]
Real = Annotated[Path, Argument(metavar="IN", help="The real table, one row per person.")]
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
