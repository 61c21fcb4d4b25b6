"""`sosie survey export`."""

from pathlib import Path
from typing import Annotated

import typer

from sosie.cli.survey.serve import Store


def export(
    survey: Annotated[Path, typer.Argument(help="The survey file, in TOML.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write the reports.")
    ],
    store: Store = None,
) -> None:
    """Write the collected reports, shuffled.

    \b
    Example:
      sosie survey export survey.toml -o reports.csv
    """
    from sosie.api import collecting

    people = len(collecting.export_survey(survey, output, store=store))
    print(f"Wrote the reports of {people:,} {'person' if people == 1 else 'people'} to {output}.")
