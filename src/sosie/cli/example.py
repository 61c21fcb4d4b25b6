"""The command that writes the example files."""

from importlib.resources import files
from pathlib import Path

from sosie.errors import InputError
from sosie.outputs import Output, write_in_folder

FOLDER = Path("examples")


def example() -> None:
    """Write a made-up table, trial and survey to the folder examples, to try sosie on.

    \b
    Example:
      sosie example
    """
    from sosie.example.clinic import clinic_csv
    from sosie.example.trial import trial_csvs

    table, survey = FOLDER / "clinic.csv", FOLDER / "survey.toml"
    contents = {table: clinic_csv(), survey: (files("sosie.example") / survey.name).read_bytes()}
    trial = {FOLDER / name: content for name, content in trial_csvs().items()}
    contents |= trial
    for path, content in contents.items():
        if _holds_other(path, content):
            raise InputError(f"{str(path)!r} is there already, and differs. Move it away first.")
    write_in_folder(FOLDER, [Output(path, content) for path, content in contents.items()])
    print(
        f"Wrote {table}, a table of made-up patients, three tables of a trial, and {survey}. Try:\n"
        f"  sosie synthesize {table} -o synthetic.csv --report audit.html\n"
        f"  sosie synthesize {' '.join(map(str, trial))} -o release\n"
        f"  sosie survey plan {survey}"
    )


def _holds_other(path: Path, content: bytes) -> bool:
    try:
        return path.read_bytes() != content
    except FileNotFoundError:
        return False
    except OSError as error:
        raise InputError(f"Cannot write {str(path)!r}: {error.strerror}. Move it away.") from None
