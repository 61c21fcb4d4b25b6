"""`sosie site init`, `add` and `reset-secret`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import sosie
from sosie.cli import flags
from sosie.cli.output import progress_bar, show_notes
from sosie.cli.reading import Reading, reads_tables
from sosie.cli.site.arguments import Folder
from sosie.options import Context

_ONCE = "The steward's secret, for the web page. It is shown only this once:"


def init(folder: Folder) -> None:
    """Create a site, and print the steward's secret.

    \b
    Example:
      sosie site init hospital
    """
    secret = sosie.create_site(folder)
    checks, key = folder / "checks.toml", folder / "site.pub"
    show_notes([f"The output checks are in {checks}. Publish {key}: it verifies certificates."])
    show_notes([_ONCE])
    print(secret)


def reset_secret(folder: Folder) -> None:
    """Replace the steward's secret, and print the new one.

    \b
    Example:
      sosie site reset-secret hospital
    """
    secret = sosie.open_site(folder).reset_secret()
    show_notes([_ONCE])
    print(secret)


@reads_tables
def add(
    folder: Folder,
    name: Annotated[str, Argument(metavar="NAME", help="What requests call the table.")],
    table: Annotated[Path, Argument(metavar="TABLE", help="The real table, one row per person.")],
    context: flags.For = Context.PARTNER,
    schema: flags.Schema = None,
    report: flags.Report = None,
    json: flags.Json = None,
    read: Reading = None,
) -> None:
    """Store a table, or its next version, and make its audited stand-in.

    \b
    Example:
      sosie site add hospital trial trial.csv
    """
    from sosie.outputs import check_outputs, write_outputs

    site = sosie.open_site(folder)
    check_outputs([report, json], [table, schema, *folder.iterdir()])
    try:
        with progress_bar() as progress:
            added = site.add(
                name, table, context=context, schema=schema, read=read, progress=progress
            )
    except sosie.AuditFailedError as failure:
        write_outputs(failure.audit.documents(json, report))
        show_notes(failure.audit.notes)
        raise
    write_outputs(added.documents(json, report))
    show_notes(added.notes)
    print(added.summary())
