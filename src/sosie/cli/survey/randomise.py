"""`sosie survey randomise`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sosie.cli.output import show_notes
from sosie.cli.reading import Reading, reads_tables
from sosie.cli.survey.arguments import ReportsOut, SurveyFile


@reads_tables
def randomise(
    survey: SurveyFile,
    source: Annotated[Path, Argument(metavar="TRUE", help="True answers, one row per person.")],
    output: ReportsOut,
    seed: Annotated[
        int | None,
        Option("--seed", metavar="N", help="For simulations only: it lets the noise be undone."),
    ] = None,
    read: Reading = None,
) -> None:
    """Turn true answers into reports. Other columns are never copied.

    \b
    Example:
      sosie survey randomise survey.toml answers.csv -o reports.csv
    """
    from sosie.api.surveying import read_survey
    from sosie.outputs import Output, check_outputs, write_outputs
    from sosie.table import check_writable

    check_outputs([output], [survey, source])
    check_writable(output)
    reports = read_survey(survey).randomise(source, seed=seed, read=read)
    write_outputs([Output(output, reports.encode(output))])
    show_notes(reports.notes)
    print(f"Wrote {reports.people:,} rows of reports to {output}, in the order of the input.")
