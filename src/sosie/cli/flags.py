"""Options that several commands take, so that each has one name and one meaning."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sosie.options import Context, Method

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
Schema = Annotated[
    Path | None,
    Option("--schema", metavar="FILE.toml", help="Your corrections to what sosie inspect shows."),
]
Known = Annotated[
    str | None, Option("--known", metavar="A,B,C", help="The columns that an outsider could know.")
]
POPULATION = Option("--population", metavar="N", help="How many people the table was drawn from.")
