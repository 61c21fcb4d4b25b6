"""`sosie site rerun`, `check` and `log`."""

from json import dumps
from pathlib import Path
from typing import Annotated

from typer import Argument

import sosie
from sosie.cli.site.arguments import Folder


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
    print(
        f"Reproduced {done.certificate['id']} {how}, "
        f"from version {table['version']} of {table['name']}."
    )
    for name, then in done.certificate["software"].items():
        if (now := done.software.get(name)) != then:
            print(f"It was certified with {name} {then}, and rerun with {now}.")


def check(
    folder: Folder,
    certificates: Annotated[
        list[Path] | None,
        Argument(metavar="[CERTIFICATE]...", help="Kept elsewhere; the log must still hold them."),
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
