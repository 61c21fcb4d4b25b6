"""The tree of commands, and how a refusal is shown."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from sosie import __version__
from sosie.cli import request, site, survey
from sosie.cli.audit import audit
from sosie.cli.inspect import inspect
from sosie.cli.risk import risk
from sosie.cli.synthesize import synthesize
from sosie.cli.tune import tune
from sosie.errors import SosieError

_HELP = {"help_option_names": ["-h", "--help"]}

# Pretty tracebacks would print local variables, which hold people's values.
app = typer.Typer(pretty_exceptions_enable=False, rich_markup_mode=None, context_settings=_HELP)
for command in (synthesize, inspect, audit, tune, risk):
    app.command()(command)
app.add_typer(survey.app, name="survey")
app.add_typer(site.app, name="site")
app.add_typer(request.app, name="request")


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Learn from personal data without exposing the persons.

    \b
    Example:
      sosie synthesize patients.csv -o synthetic.csv
    """
    if version or context.invoked_subcommand is None:
        typer.echo(f"sosie {__version__}" if version else context.get_help())
        raise typer.Exit


def run(arguments: Sequence[str] | None) -> int:
    try:
        return int(app(arguments, prog_name="sosie", standalone_mode=False) or 0)
    except SosieError as error:
        print(f"sosie: {error}", file=sys.stderr)
        return error.exit_code
    except typer.TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", "sosie")
        message = " ".join(error.format_message().split()).removesuffix(".")
        print(f"sosie: {message}. See {command} --help.".replace("?.", "?"), file=sys.stderr)
        return 2
