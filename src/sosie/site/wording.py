"""Check the names and texts that people give."""

import re

from sosie.site.refusals import RefusedError

MAX_TEXT = 2000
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
    if not 0 < len(text) <= MAX_TEXT:
        raise RefusedError(f"Give the {what}, in 1 to {MAX_TEXT:,} characters.")
    return text.encode(errors="replace").decode()
