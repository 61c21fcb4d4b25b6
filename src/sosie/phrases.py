"""Lists within a sentence."""

from collections.abc import Iterable, Sequence

MOST_NAMED = 12
"""Twelve names of columns fill about two lines of a terminal. A longer list goes unread."""


def listed(items: Iterable[str], word: str = "and") -> str:
    """
    >>> listed(["a"]), listed(["a", "b", "c"], "or")
    ('a', 'a, b or c')
    """
    every = [*items]
    return f" {word} ".join(filter(None, [", ".join(every[:-1]), *every[-1:]]))


def quoted(names: Sequence[str], most: int | None = None) -> str:
    """Names in quotes, between commas. Those beyond the first `most` are only counted.

    >>> quoted("abc"), quoted("abcd", 2)
    ("'a', 'b', 'c'", "'a', 'b' and 2 more")
    """
    rest = len(names) - len(shown := names[:most])
    return ", ".join(map(repr, shown)) + f" and {rest} more" * bool(rest)


def several(names: Sequence[str]) -> str:
    """Names in quotes, as a list in a sentence. Of many, the first are named and the rest counted.

    >>> several("abc")
    "'a', 'b' and 'c'"
    """
    return quoted(names, MOST_NAMED) if len(names) > MOST_NAMED else listed(map(repr, names))
