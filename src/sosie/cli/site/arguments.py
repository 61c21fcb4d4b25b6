"""The arguments that the steward's commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument

Folder = Annotated[Path, Argument(metavar="DIR", help="The site's folder.")]
Id = Annotated[str, Argument(metavar="ID", help="The request, as the queue shows it.")]
Who = Annotated[str, Argument(metavar="RESEARCHER", help="The researcher's name, without spaces.")]
