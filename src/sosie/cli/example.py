"""The command that writes the example files."""

from importlib.resources import files
from pathlib import Path

from sosie.errors import InputError
from sosie.outputs import Output, write_in_folder

FOLDER = Path("examples")


def example() -> None:
    """Write a made-up table and survey to the folder examples, to try sosie on.

    \b
    Example:
      sosie example
    """
    from sosie.example.clinic import clinic_csv

    table, survey = FOLDER / "clinic.csv", FOLDER / "survey.toml"
    contents = {table: clinic_csv(), survey: (files("sosie.example") / survey.name).read_bytes()}
    for path, content in contents.items():
        if _holds_other(path, content):
            raise InputError(f"{str(path)!r} is there already, and differs. Move it away first.")
    write_in_folder(FOLDER, [Output(path, content) for path, content in contents.items()])
    print(
        f"Wrote {table}, a table of made-up patients, and {survey}. Try:\n"
        f"  sosie synthesize {table} -o synthetic.csv --report audit.html\n"
        f"  sosie survey plan {survey}"
    )


def _holds_other(path: Path, content: bytes) -> bool:
    try:
        return path.read_bytes() != content
    except FileNotFoundError:
        return False
    except OSError as error:
        raise InputError(f"Cannot write {str(path)!r}: {error.strerror}. Move it away.") from None
