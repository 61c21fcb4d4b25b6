"""Read the TOML files that users write: schemas, surveys and requests."""

import tomllib
from pathlib import Path
from typing import Any

from sosie.errors import InputError

MAX_BYTES = 2_000_000
"""Far more than anybody writes by hand, so a table that is given by mistake is refused at once."""


def read_toml(path: Path, what: str) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) <= MAX_BYTES:
            return tomllib.loads(content.decode("utf-8-sig"))
        cause = f"it is larger than {MAX_BYTES:,} bytes"
    except OSError as error:
        cause = f"{error.strerror}"
    except UnicodeDecodeError:
        cause = "it is not in UTF-8"
    except RecursionError:
        cause = "it is nested too deeply"
    except ValueError as error:
        cause = str(error)
    raise InputError(f"Cannot read the {what} {str(path)!r}: {cause}. Give a TOML file.")
