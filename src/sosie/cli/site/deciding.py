"""`sosie site queue`, `approve` and `reject`."""

from collections.abc import Iterator
from json import dumps
from typing import TYPE_CHECKING, Annotated

from typer import Option

import sosie
from sosie.cli import flags
from sosie.cli.site.arguments import Folder, Id
from sosie.terminal import printable

if TYPE_CHECKING:
    from sosie.site.review import Entry


def queue(folder: Folder, json: flags.Json = None) -> None:
    """Show each waiting request with its purpose, its result and its flags.

    \b
    Example:
      sosie site queue hospital
    """
    from sosie.outputs import Output, check_outputs, write_outputs

    site = sosie.open_site(folder)
    check_outputs([json], folder.iterdir())
    entries = site.queue()
    if json:
        text = dumps([entry.to_dict() for entry in entries], indent=2) + "\n"
        write_outputs([Output(json, text.encode(), private=True)])
    blocks = ("\n  ".join(map(printable, _lines(entry))) for entry in entries)
    print("\n\n".join(blocks) or "Nothing is waiting.")


def approve(
    folder: Folder,
    request: Id,
    why: Annotated[
        str, Option(metavar="TEXT", help="Your reason, for the log. A flagged result needs one.")
    ] = "",
) -> None:
    """Release a result, with its certificate.

    \b
    Example:
      sosie site approve hospital 3f9c2a7d1b0e8c44
    """
    sosie.open_site(folder).approve(request, why)
    print(f"Approved {request}.")


def reject(
    folder: Folder,
    request: Id,
    why: Annotated[
        str, Option(metavar="TEXT", help="The researcher reads this: say nothing about the data.")
    ],
) -> None:
    """Refuse a request.

    \b
    Example:
      sosie site reject hospital 3f9c2a7d1b0e8c44 --why "Outside the stated purpose."
    """
    sosie.open_site(folder).reject(request, why)
    print(f"Rejected {request}.")


def _lines(entry: "Entry") -> Iterator[str]:
    from sosie.site.analysis import result_lines

    asked = entry.submission
    yield f"{asked.id}  from {asked.researcher}, {asked.submitted}"
    yield f"Purpose: {asked.purpose}"
    yield f"Request: {asked.request.describe()}"
    yield f"Table: {asked.request.table}, version {asked.version}"
    if entry.result is not None:
        yield from (f"  {line}" for line in result_lines(entry.result))
    yield from [f"Flag: {flag}" for flag in entry.flags] or ["No flags."]
