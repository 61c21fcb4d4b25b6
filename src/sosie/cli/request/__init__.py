"""`sosie request`: the researcher's commands."""

import typer

from sosie.cli.request.offline import rehearse, verify
from sosie.cli.request.online import fetch, list_requests, standin, submit

app = typer.Typer(pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (standin, rehearse, submit, fetch, verify):
    app.command()(command)
app.command("list")(list_requests)


@app.callback(invoke_without_command=True)
def _root(context: typer.Context) -> None:
    """Have a site run an analysis on its real table. Your token goes in SOSIE_TOKEN.

    \b
    Example:
      sosie request submit request.toml --site https://site.example
    """
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())
        raise typer.Exit
