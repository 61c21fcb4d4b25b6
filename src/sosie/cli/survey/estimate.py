"""`sosie survey estimate`."""

from typing import Annotated

from typer import Option

from sosie.cli import flags
from sosie.cli.output import show_notes
from sosie.cli.reading import Reading, reads_tables
from sosie.cli.survey.arguments import Reports, SurveyFile, read_share


@reads_tables
def estimate(
    survey: SurveyFile,
    reports: Reports,
    by: Annotated[
        str | None, Option("--by", metavar="COLUMN", help="Also by the groups of a plain column.")
    ] = None,
    liars: Annotated[
        str | None,
        Option("--liars", metavar="SHARE", help="How many might always say no.  [default: 0.1]"),
    ] = None,
    assume: Annotated[
        list[str] | None,
        Option("--assume", metavar="NAME=LIE", help="Correct for a lie: age=-2. Repeatable."),
    ] = None,
    report: flags.Report = None,
    json: flags.Json = None,
    seed: flags.Seed = None,
    read: Reading = None,
) -> None:
    """Recover shares, means, distributions and correlations from reports.

    \b
    Example:
      sosie survey estimate survey.toml reports.csv --by region --report survey.html
    """
    from sosie.api.surveying import read_survey
    from sosie.outputs import check_outputs, write_outputs

    check_outputs([report, json], [survey, reports])
    result = read_survey(survey).estimate(
        reports,
        by=by,
        liars=read_share("--liars", liars),
        assume=assume or (),
        seed=seed,
        read=read,
    )
    write_outputs(result.documents(json, report))
    show_notes(result.notes)
    print(result.summary())
