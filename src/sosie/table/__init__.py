"""Read, describe and write tables."""

from sosie.table.columns.form import Form
from sosie.table.columns.options import ReadOptions
from sosie.table.columns.schema import Column, Kind, Schema, Table
from sosie.table.files.write import SYNTHETIC, check_writable, encode, to_frame
from sosie.table.source import Source, load

__all__ = [
    "SYNTHETIC",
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
