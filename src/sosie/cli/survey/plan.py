"""`sosie survey plan`."""

from typing import Annotated

from typer import Option

from sosie.cli import flags
from sosie.cli.survey.arguments import SurveyFile, read_share


def plan(
    survey: SurveyFile,
    people: Annotated[
        int | None, Option("--people", metavar="N", help="How many will answer.  [default: 1000]")
    ] = None,
    precision: Annotated[
        str | None,
        Option(
            "--precision",
            metavar="SHARE",
            help="The wanted margin; for a mean, as a share of the range.  [default: 0.05]",
        ),
    ] = None,
    report: flags.Report = None,
    json: flags.Json = None,
) -> None:
    """Show each question's protection, and how many people it needs.

    \b
    Example:
      sosie survey plan survey.toml --people 2000 --precision 3%
    """
    from sosie.api.surveying import read_survey
    from sosie.outputs import check_outputs, write_outputs

    check_outputs([report, json], [survey])
    result = read_survey(survey).plan(people=people, precision=read_share("--precision", precision))
    write_outputs(result.documents(json, report))
    print(result.summary())
