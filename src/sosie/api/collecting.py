"""Serve a survey's page, and export the reports that it collected."""

import sys
from os import PathLike
from pathlib import Path
from typing import Any

from sosie.collector.store import open_store, read_shuffled
from sosie.documents import read_toml
from sosie.errors import require_extra
from sosie.outputs import Output, check_outputs, write_outputs
from sosie.survey.definition import build_survey
from sosie.survey.questions import Survey
from sosie.survey.tables import reports_table
from sosie.table import encode, to_frame

File = str | PathLike[str]


def serve_survey(
    survey: File,
    *,
    store: File | None = None,
    host: str = "127.0.0.1",
    port: int = 8000,
    certificate: File | None = None,
    key: File | None = None,
) -> None:
    """Print the page's address, then collect reports until interrupted.

    They go to `store`: by default the survey file's path, ending in `.answers.sqlite`.
    With a `certificate` and its `key`, both PEM files, the page is served over HTTPS.
    """
    require_extra("servers", "Collecting answers")
    from sosie.collector.app import build_app
    from sosie.web.listening import listen, run

    definition, path = _read(survey, store)
    tls = (Path(file) if file else None for file in (certificate, key))
    with listen(host, port, *tls) as listener, open_store(path, definition) as answers:
        app = build_app(definition, answers)
        if listener.exposed:
            print(
                "Warning: without HTTPS, anyone on the network can read the reports, or alter "
                "the page to take true answers. Give a certificate and its key.",
                file=sys.stderr,
            )
        print(f"Serving {listener.url}\nAnswers go to {path}. Stop with Ctrl+C.", flush=True)
        run(app, listener)


def export_survey(survey: File, output: File | None = None, *, store: File | None = None) -> Any:
    """The reports as a polars table, in a new random order and without ids.

    They are also written to `output`, if given, for its owner alone to read.
    """
    definition, path = _read(survey, store)
    target = None if output is None else Path(output)
    check_outputs([target], [Path(survey), path])
    table, form = reports_table(definition, read_shuffled(path, definition))
    if target:
        write_outputs([Output(target, encode(table, form, target), private=True)])
    return to_frame(table, form)


def _read(survey: File, store: File | None) -> tuple[Survey, Path]:
    definition = build_survey(read_toml(Path(survey), "survey file"))
    return definition, Path(store) if store else Path(survey).with_suffix(".answers.sqlite")
