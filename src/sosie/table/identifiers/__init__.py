"""Tell the columns that point at a person from those that describe one."""

from sosie.table.identifiers.headings import named_as_identifier
from sosie.table.identifiers.shapes import EMAIL
from sosie.table.identifiers.signs import Points, Sign, find_sign

__all__ = ["EMAIL", "Points", "Sign", "find_sign", "named_as_identifier"]
