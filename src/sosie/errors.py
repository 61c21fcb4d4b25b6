"""The errors that sosie raises on purpose. Their text never quotes a confidential value."""


class SosieError(Exception):
    """Base of every deliberate error; `exit_code` is what the command line returns for it."""

    exit_code = 1


class InputError(SosieError, ValueError):
    """The input is refused. The message is one line: the cause, then the way out."""

    exit_code = 2


class WithheldError(SosieError):
    """The work was done, but its result must not be released."""

    exit_code = 3
