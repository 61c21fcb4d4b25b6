"""The arguments that the researcher's commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

RequestFile = Annotated[Path, Argument(metavar="REQUEST.toml", help="The analysis to run.")]
Url = Annotated[
    str, Option("--site", metavar="URL", help="The site's address. The token is in SOSIE_TOKEN.")
]
