"""`sosie survey`: the commands of whoever runs a survey."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import sosie
from sosie.cli import flags
from sosie.cli.flags import Reading, reads_tables
from sosie.cli.output import finish, progress_bar, show_notes
from sosie.errors import InputError
from sosie.outputs import Output, check_outputs, write_outputs

SurveyFile = Annotated[Path, Argument(metavar="SURVEY.toml", help="The questions and designs.")]
Reports = Annotated[
    Path, Argument(metavar="REPORTS", help="The randomised reports, one row per person.")
]
ReportsOut = Annotated[Path, Option("-o", "--output", metavar="OUT", help="The reports to write.")]
Store = Annotated[
    Path | None,
    Option("--store", metavar="FILE", help="The answers file.  [default: SURVEY.answers.sqlite]"),
]


def read_share(flag: str, text: str | None) -> float | None:
    """
    >>> [read_share("--liars", text) for text in ("0.05", "0,05", "5%", None)]
    [0.05, 0.05, 0.05, None]
    """
    if text is None:
        return None
    number = text.strip().replace(",", ".")
    try:
        return float(number[:-1]) / 100 if number.endswith("%") else float(number)
    except ValueError:
        raise InputError(f"Cannot read {flag} {text!r}. Give a share such as 0.05 or 5%.") from None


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

    For a survey file to start from, run sosie example.

    \b
    Example:
      sosie survey plan survey.toml --people 2000 --precision 3%
    """
    check_outputs([report, json], [survey])
    result = sosie.read_survey(survey).plan(
        people=people, precision=read_share("--precision", precision)
    )
    finish(result, json, report)


def serve(
    survey: SurveyFile,
    store: Store = None,
    port: flags.Port = flags.PORT,
    host: flags.Host = flags.HOST,
    certificate: flags.Certificate = None,
    key: flags.Key = None,
) -> None:
    """Serve the respondents' page, and collect their reports.

    \b
    Example:
      sosie survey serve survey.toml
    """
    sosie.serve_survey(survey, store=store, host=host, port=port, certificate=certificate, key=key)


def export(survey: SurveyFile, output: ReportsOut, store: Store = None) -> None:
    """Write the collected reports, shuffled.

    \b
    Example:
      sosie survey export survey.toml -o reports.csv
    """
    people = len(sosie.export_survey(survey, output, store=store))
    print(f"Wrote the reports of {people:,} {'person' if people == 1 else 'people'} to {output}.")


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
    from sosie.table import check_writable

    check_outputs([output], [survey, source])
    check_writable(output)
    reports = sosie.read_survey(survey).randomise(source, seed=seed, read=read)
    write_outputs([Output(output, reports.encode(output))])
    show_notes(reports.notes)
    print(f"Wrote {reports.people:,} rows of reports to {output}, in the order of the input.")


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
    check_outputs([report, json], [survey, reports])
    result = sosie.read_survey(survey).estimate(
        reports,
        by=by,
        liars=read_share("--liars", liars),
        assume=assume or (),
        seed=seed,
        read=read,
    )
    finish(result, json, report)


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
    check_outputs([report, json], [survey, reports])
    with progress_bar() as progress:
        result = sosie.read_survey(survey).regress(
            reports, formula, bayes=bayes, seed=seed, read=read, progress=progress
        )
    finish(result, json, report)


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
      sosie survey compliance survey.toml reports.csv --question drugs
    """
    check_outputs([report, json], [survey, reports])
    result = sosie.read_survey(survey).compliance(reports, question, seed=seed, read=read)
    finish(result, json, report)


COMMANDS = (plan, serve, export, randomise, estimate, regress, compliance)
