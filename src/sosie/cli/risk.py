"""`sosie risk`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import sosie
from sosie.cli import flags
from sosie.cli.flags import Reading, reads_tables
from sosie.cli.output import progress_bar, show_notes
from sosie.options import Model


@reads_tables
def risk(
    source: Annotated[Path, Argument(metavar="SAMPLE", help="The table, one row per person.")],
    population: Annotated[str, flags.POPULATION],
    known: flags.Known = None,
    model: Annotated[
        Model, Option("--model", case_sensitive=False, help="The copula is a baseline.")
    ] = Model.CHAIN,
    person: Annotated[
        str | None, Option(metavar="age=46,sex=F", help="Score one described person.")
    ] = None,
    scores: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Write each row's chances. Never share it.")
    ] = None,
    schema: flags.Schema = None,
    report: flags.Report = None,
    json: flags.Json = None,
    seed: flags.Seed = None,
    read: Reading = None,
) -> None:
    """Estimate how many people can be re-identified, from a sample.

    \b
    Example:
      sosie risk survey.csv --known age,sex,postcode --population 5,000,000
    """
    from sosie.outputs import Output, check_outputs, write_outputs

    check_outputs([scores, report, json], [source, schema])
    with progress_bar() as progress:
        result = sosie.risk(
            source,
            population=population,
            known=known,
            model=model,
            person=person,
            seed=seed,
            schema=schema,
            read=read,
            progress=progress,
        )
    files = result.documents(json, report)
    if scores:
        files.append(Output(scores, result.scores.write_csv().encode(), private=True))
    write_outputs(files)
    show_notes(result.notes)
    print(result.summary())
