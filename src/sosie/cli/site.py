"""`sosie site`: the steward's commands."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import sosie
from sosie.cli import flags
from sosie.cli.flags import Reading, reads_tables
from sosie.cli.output import finish, progress_bar, show_notes
from sosie.options import Context
from sosie.outputs import Output, check_outputs, write_outputs
from sosie.terminal import printable

if TYPE_CHECKING:
    from sosie.site.review import QueueEntry
    from sosie.site.submissions import Submission

Folder = Annotated[Path, Argument(metavar="DIR", help="The site's folder.")]
Id = Annotated[str, Argument(metavar="ID", help="The request, as the queue shows it.")]
Who = Annotated[str, Argument(metavar="RESEARCHER", help="The researcher's name, without spaces.")]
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
    show_notes(["To put your institution on them, run sosie site name.", _ONCE])
    print(secret)


def name(
    folder: Folder,
    institution: Annotated[str, Argument(metavar="INSTITUTION", help="Who runs the site.")],
) -> None:
    """Name the institution that certificates give from now on.

    \b
    Example:
      sosie site name hospital "Northern General Hospital"
    """
    sosie.open_site(folder).name(institution)
    print(f"Certificates now name {printable(institution)}.")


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
    finish(added, json, report)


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


def serve(
    folder: Folder,
    port: flags.Port = flags.PORT,
    host: flags.Host = flags.HOST,
    certificate: flags.Certificate = None,
    key: flags.Key = None,
) -> None:
    """Take researchers' requests, and serve their page and the steward's.

    \b
    Example:
      sosie site serve hospital --port 8000
    """
    sosie.open_site(folder).serve(host=host, port=port, certificate=certificate, key=key)


def queue(folder: Folder, json: flags.Json = None) -> None:
    """Show each waiting request with its purpose, its result and its flags.

    \b
    Example:
      sosie site queue hospital
    """
    entries = sosie.open_site(folder).queue()
    _save([each.to_dict() for each in entries], json, folder)
    _show(map(_lines, entries), "Nothing is waiting.")


def budget(folder: Folder, json: flags.Json = None) -> None:
    """Show what is left of each column's budget.

    \b
    Example:
      sosie site budget hospital
    """
    statements = sosie.open_site(folder).budget()
    _save([asdict(each) for each in statements], json, folder)
    _show((each.lines() for each in statements), "The site has no table.")


def _save(content: object, json: Path | None, folder: Path) -> None:
    """For the steward's eyes only, and never over a file of the site."""
    if json:
        check_outputs([json], folder.iterdir())
        write_outputs([Output(json, (dumps(content, indent=2) + "\n").encode(), private=True)])


def _show(blocks: Iterable[Iterable[str]], if_none: str) -> None:
    print("\n\n".join("\n  ".join(map(printable, lines)) for lines in blocks) or if_none)


def history(
    folder: Folder,
    search: Annotated[
        str, Option(metavar="WORDS", help="A researcher, a status, or words that must occur.")
    ] = "",
) -> None:
    """Show what went to whom and why, newest first.

    \b
    Example:
      sosie site history hospital --search "researcher-1 approved"
    """
    site, blocks = sosie.open_site(folder), []
    for record in site.history(search):
        decision = f"{record.submission.status.capitalize()} {record.decided}".strip()
        lines = [*_heading(record.submission), f"{decision}. {record.why}".strip()]
        blocks.append(lines + [f"Flag: {flag}" for flag in record.flags])
    if downloads := site.downloads(search):
        blocks.append(["Downloads", *(f"{each}, last at {each.last}" for each in downloads)])
    _show(blocks, "Nothing was found.")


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
    record = sosie.open_site(folder).approve(request, why)
    print(printable(f"Approved {request}. {record.warning}".strip()))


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


def _heading(asked: "Submission") -> Iterator[str]:
    yield f"{asked.id}  from {asked.researcher}, {asked.submitted}"
    yield f"Purpose: {asked.purpose}"
    yield f"Request: {asked.request.describe()}"
    yield f"Table: {asked.request.table}, version {asked.version}"


def _lines(entry: "QueueEntry") -> Iterator[str]:
    from sosie.site.analysis import result_lines

    yield from _heading(entry.submission)
    if entry.result is not None:
        yield from (f"  {line}" for line in result_lines(entry.result))
    if entry.price:
        yield entry.price.describe()
    yield from [f"Flag: {flag}" for flag in entry.flags] or ["No flags."]


def rerun(
    folder: Folder,
    certificate: Annotated[Path, Argument(metavar="CERTIFICATE", help="A certificate.json.")],
) -> None:
    """Recompute a certified result from the stored table. Exits 3 if it differs.

    \b
    Example:
      sosie site rerun hospital result/certificate.json
    """
    done = sosie.open_site(folder).rerun(certificate)
    table, how = done.certificate["table"], "byte for byte" if done.exact else "within rounding"
    source = f"version {table['version']} of {table['name']}"
    print(f"Reproduced {done.certificate['id']} {how}, from {source}.")
    for name, then in done.certificate["software"].items():
        if (now := done.software.get(name)) != then:
            print(f"It was certified with {name} {then}, and rerun with {now}.")


def check(
    folder: Folder,
    certificates: Annotated[
        list[Path] | None,
        Argument(metavar="CERTIFICATE", help="Kept elsewhere; the log must still hold them."),
    ] = None,
) -> None:
    """Verify the log, the tables and the released results. Exits 3 if any was changed.

    \b
    Example:
      sosie site check hospital
    """
    entries = sosie.open_site(folder).check(certificates or ())
    print(f"Intact. The log has {len(entries):,} entries, and ends in {entries[-1]['hash']}.")


def log(folder: Folder) -> None:
    """Verify the log and print it, one JSON object on each line.

    \b
    Example:
      sosie site log hospital
    """
    for entry in sosie.open_site(folder).check():
        print(dumps({"time": entry["time"]} | entry))


COMMANDS = (
    init,
    name,
    add,
    admit,
    revoke,
    serve,
    queue,
    budget,
    approve,
    reject,
    history,
    rerun,
    check,
    log,
    reset_secret,
)
