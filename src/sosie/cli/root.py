"""The tree of commands, and how a refusal is shown."""

import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from sosie import __version__
from sosie.cli import request, site, survey
from sosie.cli.example import example
from sosie.cli.output import StdoutError, guarded_streams
from sosie.cli.tables import audit, inspect, risk, synthesize, tune
from sosie.cli.workbench import workbench
from sosie.errors import SosieError
from sosie.system.temporary import remove_abandoned

_HELP = {"help_option_names": ["-h", "--help"]}

# Pretty tracebacks would print local variables, which hold people's values.
app = typer.Typer(pretty_exceptions_enable=False, rich_markup_mode=None, context_settings=_HELP)


def _add_commands(to: typer.Typer, commands: Sequence[Callable[..., None]]) -> None:
    for command in commands:
        # The list of commands would otherwise cut the sentence off at the end of the line.
        sentence = (command.__doc__ or "").partition(".")[0] + "."
        to.command("list" if command is request.list_requests else None, short_help=sentence)(
            command
        )


def _add_group(
    name: str, commands: Sequence[Callable[..., None]], purpose: str, usage: str
) -> None:
    """Called without a command, a group shows its help."""
    group = typer.Typer(rich_markup_mode=None)
    _add_commands(group, commands)

    @group.callback(invoke_without_command=True, help=f"{purpose}\n\n\b\nExample:\n  {usage}")
    def show_help(context: typer.Context) -> None:
        if context.invoked_subcommand is None:
            typer.echo(context.get_help())

    app.add_typer(group, name=name)


_add_commands(app, (workbench, example, inspect, synthesize, audit, tune, risk))
_add_group(
    "survey",
    survey.COMMANDS,
    "Ask sensitive questions, with randomised answers.",
    "sosie survey plan survey.toml --people 2000",
)
_add_group(
    "site",
    site.COMMANDS,
    "Let researchers analyse a table that stays on this machine.",
    "sosie site init hospital",
)
_add_group(
    "request",
    request.COMMANDS,
    "Have a site run an analysis on its real table. Your token goes in SOSIE_TOKEN.",
    "sosie request submit request.toml --site https://site.example",
)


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
    remove_abandoned()


def run(arguments: Sequence[str] | None) -> int:
    try:
        with guarded_streams():
            return _exit_code(arguments)
    except StdoutError as error:
        if cause := str(error):
            print(f"sosie: Cannot print the result: {cause}. Send it elsewhere.", file=sys.stderr)
        return 1


def _exit_code(arguments: Sequence[str] | None) -> int:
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
