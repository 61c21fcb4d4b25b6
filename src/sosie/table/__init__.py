"""Read, describe and write tables."""

from sosie.table.data import Table
from sosie.table.form import Form
from sosie.table.options import ReadOptions
from sosie.table.schema import FEW_PEOPLE, Column, Kind, Schema
from sosie.table.source import Source, load
from sosie.table.write import check_writable, encode, to_frame

__all__ = [
    "FEW_PEOPLE",
    "Column",
    "Form",
    "Kind",
    "ReadOptions",
    "Schema",
    "Source",
    "Table",
    "check_writable",
    "encode",
    "load",
    "to_frame",
]
