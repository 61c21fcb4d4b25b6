"""`sosie survey compliance`."""

from typing import Annotated

from typer import Option

from sosie.cli import flags
from sosie.cli.output import show_notes
from sosie.cli.reading import Reading, reads_tables
from sosie.cli.survey.arguments import Reports, SurveyFile


@reads_tables
def compliance(
    survey: SurveyFile,
    reports: Reports,
    question: Annotated[str, Option(metavar="NAME", help="A yes/no question with two arms.")],
    report: flags.Report = None,
    json: flags.Json = None,
    seed: flags.Seed = None,
    read: Reading = None,
) -> None:
    """Test whether respondents followed the instructions, and correct for those who did not.

    \b
    Example:
      sosie survey compliance survey.toml reports.csv --question cheated
    """
    from sosie.api.surveying import read_survey
    from sosie.outputs import check_outputs, write_outputs

    check_outputs([report, json], [survey, reports])
    result = read_survey(survey).compliance(reports, question, seed=seed, read=read)
    write_outputs(result.documents(json, report))
    show_notes(result.notes)
    print(result.summary())
