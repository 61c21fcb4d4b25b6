"""`sosie survey`: one module for each of its commands."""

import typer

from sosie.cli.survey.compliance import compliance
from sosie.cli.survey.estimate import estimate
from sosie.cli.survey.export import export
from sosie.cli.survey.plan import plan
from sosie.cli.survey.randomise import randomise
from sosie.cli.survey.regress import regress
from sosie.cli.survey.serve import serve

app = typer.Typer(pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (plan, serve, export, randomise, estimate, regress, compliance):
    app.command()(command)


@app.callback(invoke_without_command=True)
def _root(context: typer.Context) -> None:
    """Ask sensitive questions, with answers randomised on the respondent's device.

    \b
    Example:
      sosie survey plan survey.toml --people 2000
    """
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())
        raise typer.Exit
