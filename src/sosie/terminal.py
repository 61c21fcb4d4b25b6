"""Text for a terminal: aligned tables, and lines that cannot act on it."""

import re
from collections.abc import Sequence

# Control codes but the tab and the line feed, and the marks that reorder or break a line.
_ACTIVE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def aligned(rows: Sequence[Sequence[str]], *, left: int | None = None) -> list[str]:
    """The first `left` columns, by default all, are flush left and the others flush right.

    >>> aligned([["term", "n"], ["age", "120"]], left=1)
    ['term    n', 'age   120']
    """
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def padded(j: int, cell: str) -> str:
        return cell.ljust(widths[j]) if left is None or j < left else cell.rjust(widths[j])

    return ["  ".join(padded(j, cell) for j, cell in enumerate(row)).rstrip() for row in rows]


def printable(text: str) -> str:
    r"""One line that cannot move a terminal's cursor or reverse its text.

    >>> print(printable("ok\x1b[2K\nné"))
    ok\x1b[2K\nné
    """
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def inert(text: str) -> str:
    r"""Any number of lines, with the codes that a terminal would act on spelt out.

    >>> inert("a\x1b[2J\nb\xa0?")
    'a\\x1b[2J\nb\xa0?'
    """
    return _ACTIVE.sub(lambda code: printable(code[0]), text)
