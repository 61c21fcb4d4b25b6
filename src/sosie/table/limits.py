"""The sizes past which a table is refused at once."""

from sosie.errors import InputError

MAX_COLUMNS = 2_000
MAX_CELL_BYTES = 32_767


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep only those that you need."
        )


def check_cell_length(name: str, longest: int) -> None:
    if longest > MAX_CELL_BYTES:
        raise InputError(
            f"Column {name!r} has a cell of over {MAX_CELL_BYTES:,} bytes, which is the limit. "
            "Shorten it, or remove the column."
        )
