"""Write a table to a file, and read a file's cells as text."""

from sosie.table import ReadOptions, encode
from sosie.table.columns.typed import write_text
from sosie.table.files.read import read_input


def saved(table, form, path):
    path.write_bytes(encode(table, form, path))
    return path


def texts(path, **options):
    readings = read_input(path, ReadOptions(**options)).readings
    return {r.column.name: write_text(r.column, r.values, r.form).to_list() for r in readings}
