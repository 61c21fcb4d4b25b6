"""`sosie survey regress`."""

from typing import Annotated

from typer import Option

from sosie.cli import flags
from sosie.cli.output import progress_bar, show_notes
from sosie.cli.reading import Reading, reads_tables
from sosie.cli.survey.arguments import Reports, SurveyFile


@reads_tables
def regress(
    survey: SurveyFile,
    reports: Reports,
    formula: Annotated[
        str, Option("--formula", metavar="FORMULA", help="A yes/no question ~ plain columns.")
    ],
    bayes: Annotated[
        bool, Option("--bayes", help="Posterior means, for small surveys and rare traits.")
    ] = False,
    report: flags.Report = None,
    json: flags.Json = None,
    seed: flags.Seed = None,
    read: Reading = None,
) -> None:
    """Explain a true yes/no answer by plain columns, in a logistic regression.

    \b
    Example:
      sosie survey regress survey.toml reports.csv --formula "cheated ~ year + region"
    """
    from sosie.api.surveying import read_survey
    from sosie.outputs import check_outputs, write_outputs

    check_outputs([report, json], [survey, reports])
    with progress_bar() as progress:
        result = read_survey(survey).regress(
            reports, formula, bayes=bayes, seed=seed, read=read, progress=progress
        )
    write_outputs(result.documents(json, report))
    show_notes(result.notes)
    print(result.summary())
