"""`sosie survey export`."""

from sosie.cli.survey.arguments import ReportsOut, Store, SurveyFile


def export(survey: SurveyFile, output: ReportsOut, store: Store = None) -> None:
    """Write the collected reports, shuffled.

    \b
    Example:
      sosie survey export survey.toml -o reports.csv
    """
    from sosie.api import collecting

    people = len(collecting.export_survey(survey, output, store=store))
    print(f"Wrote the reports of {people:,} {'person' if people == 1 else 'people'} to {output}.")
