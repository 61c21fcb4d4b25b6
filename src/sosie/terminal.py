"""Text for a terminal: aligned tables, and lines that cannot act on it."""

from collections.abc import Sequence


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
