"""The tree of commands, and parsing a command line without running it."""

from typer.main import get_command

from sosie.cli.root import app


def _walk(command, *path):
    yield " ".join(path), command
    for name, child in getattr(command, "commands", {}).items():
        yield from _walk(child, *path, name)


COMMANDS = dict(_walk(get_command(app)))


def parse(words: list[str]) -> None:
    """Raise on an unknown command or option, a missing argument or a value of the wrong type."""
    command = COMMANDS[""]
    while hasattr(command, "commands") and not words[0].startswith("-"):
        command, words = command.commands[words[0]], words[1:]
    if hasattr(command, "commands"):
        # Parsing would act on these, and install completion.
        assert set(words) <= {"--help", *(flag for p in command.params for flag in p.opts)}
    else:
        command.make_context(command.name, list(words))
