"""`sosie survey serve`."""

from sosie.cli import listening
from sosie.cli.survey.arguments import Store, SurveyFile


def serve(
    survey: SurveyFile,
    store: Store = None,
    port: listening.Port = listening.PORT,
    host: listening.Host = listening.HOST,
    certificate: listening.Certificate = None,
    key: listening.Key = None,
) -> None:
    """Serve the respondents' page, and collect their reports.

    \b
    Example:
      sosie survey serve survey.toml
    """
    from sosie.api import collecting

    collecting.serve_survey(
        survey, store=store, host=host, port=port, certificate=certificate, key=key
    )
