"""`sosie site admit` and `revoke`."""

from typing import Annotated

from typer import Option

import sosie
from sosie.cli.site.arguments import Folder, Who


def admit(
    folder: Folder,
    researcher: Who,
    tables: Annotated[list[str], Option(metavar="A,B", help="The tables that they may analyse.")],
    until: Annotated[str, Option(metavar="YYYY-MM-DD", help="The last day of access, in UTC.")],
    purpose: Annotated[str, Option(metavar="TEXT", help="What the analyses are for.")],
) -> None:
    """Admit a researcher, and print their token. It replaces any earlier one.

    \b
    Example:
      sosie site admit hospital researcher-1 --tables trial --until 2030-01-31 --purpose Relapse
    """
    site = sosie.open_site(folder)
    print(site.admit(researcher, tables=",".join(tables), until=until, purpose=purpose))


def revoke(folder: Folder, researcher: Who) -> None:
    """End a researcher's access at once, also on a running server.

    \b
    Example:
      sosie site revoke hospital researcher-1
    """
    sosie.open_site(folder).revoke(researcher)
    print(f"Revoked {researcher}.")
