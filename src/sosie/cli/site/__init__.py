"""`sosie site`: the steward's commands."""

import typer

from sosie.cli.site.deciding import approve, queue, reject
from sosie.cli.site.founding import add, init, reset_secret
from sosie.cli.site.people import admit, revoke
from sosie.cli.site.proving import check, log, rerun
from sosie.cli.site.serve import serve

app = typer.Typer(pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (init, add, admit, revoke, serve, queue, approve, reject, rerun, check, log):
    app.command()(command)
app.command("reset-secret")(reset_secret)


@app.callback(invoke_without_command=True)
def _root(context: typer.Context) -> None:
    """Let vetted researchers analyse a table that never leaves this machine.

    \b
    Example:
      sosie site init hospital
    """
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())
        raise typer.Exit
