"""The site's errors, which of them a researcher may be shown, and its checks on names and texts."""

import re
import sys

from sosie.errors import InputError, SosieError, WithheldError


class RefusedError(InputError):
    """Fit for whoever asked: it tells nothing about real data or the host. `status` is HTTP's."""

    status = 400


class NotAdmittedError(RefusedError):
    status = 401

    def __init__(self) -> None:
        super().__init__("The token is missing, wrong, expired or revoked. Ask the steward.")


class NotFoundError(RefusedError):
    """Says the same about what does not exist and what is somebody else's."""

    status = 404


class TooManyError(RefusedError):
    status = 429


class FolderError(SosieError):
    """The site's folder is unusable. The text names files, so it is for the steward alone."""

    exit_code = 2


def told_to_caller(error: Exception) -> tuple[int, str]:
    """The HTTP status and the text for an error of sosie's own."""
    if isinstance(error, RefusedError):
        return error.status, str(error)
    if isinstance(error, WithheldError):
        return 409, str(error)
    # Its text may name the host's files.
    print(f"sosie: {error}", file=sys.stderr)
    return 503, "The site cannot answer. The steward can read why in its terminal."


MAX_PROSE = 2000
"""The characters of a purpose or a reason: about a page."""
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}")


def check_name(name: str, what: str) -> str:
    if not _NAME.fullmatch(name):
        raise RefusedError(
            f"The {what}'s name is not allowed. Use up to 64 letters, digits and _ . @ -, "
            "starting with a letter or a digit."
        )
    return name


def check_text(text: str, what: str) -> str:
    text = text.strip()
    if not 0 < len(text) <= MAX_PROSE:
        raise RefusedError(f"Give the {what}, in 1 to {MAX_PROSE:,} characters.")
    return text.encode(errors="replace").decode()
