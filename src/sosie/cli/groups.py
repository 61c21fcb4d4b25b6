"""Commands that only hold other commands."""

from collections.abc import Callable

import typer


def group(purpose: str, example: str, *commands: Callable[..., None]) -> typer.Typer:
    """Called without a command, a group shows its help."""
    app = typer.Typer(rich_markup_mode=None)
    for command in commands:
        app.command()(command)

    @app.callback(invoke_without_command=True, help=f"{purpose}\n\n\b\nExample:\n  {example}")
    def show_help(context: typer.Context) -> None:
        if context.invoked_subcommand is None:
            typer.echo(context.get_help())

    return app
