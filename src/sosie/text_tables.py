"""Tables as lines of text, for a terminal."""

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
