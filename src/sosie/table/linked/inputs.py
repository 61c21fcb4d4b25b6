"""The ways to give several tables: a dict, a list of files, or the sheets of a workbook."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from sosie.errors import InputError, Question
from sosie.phrases import MOST_NAMED, quoted
from sosie.table.columns.choices import Choices, TableChoice
from sosie.table.columns.options import EVERY_SHEET, ReadOptions
from sosie.table.files.formats import find_format, read_file
from sosie.table.files.read import Input, read_input
from sosie.table.files.workbook_read import sheet_names
from sosie.table.files.write import SUFFIXES, USUAL_SUFFIXES

WORKBOOKS = (".xlsx", ".xls", ".xlsb", ".ods")
_READ_ONLY = (".sas7bdat", ".xpt", ".zsav")
"""The other formats that cannot be written. Such a table comes back as CSV."""


@dataclass(frozen=True)
class Given:
    """One of several tables. `file_name` is what its synthetic version is called in a folder."""

    name: str
    table: object = field(repr=False)
    options: ReadOptions
    file_name: str
    title: str

    @staticmethod
    def of(table: object, options: ReadOptions, name: str | None = None) -> "Given":
        if not isinstance(table, str | os.PathLike):
            return Given(str(name), table, options, f"{name}.csv", repr(name))
        path = Path(table)
        name, suffix = name or path.stem, path.suffix
        if suffix.lower() not in SUFFIXES:
            suffix = ".xlsx" if suffix.lower() in WORKBOOKS else ".csv"
        return Given(name, table, options, name + suffix, repr(path.name))

    def options_under(self, choices: Choices) -> ReadOptions:
        sheet = choices.tables.get(self.name, TableChoice()).sheet or self.options.sheet
        return choices.of(self.name).applied_to(replace(self.options, sheet=sheet))

    def read(self, choices: Choices) -> Input:
        try:
            return read_input(self.table, self.options_under(choices))
        except InputError as error:
            if error.question and error.question.option == "sheet":
                raise self._which_sheet(error.question) from None
            raise error.within(self.title) from None

    def _which_sheet(self, question: Question) -> InputError:
        """Among several files, each workbook holds one table."""
        sheets = {name: name for name in question.answers if name != EVERY_SHEET}
        return InputError(
            f"The workbook {self.title} has several sheets ({quoted([*sheets], MOST_NAMED)}). "
            "Choose one with --sheet or, if the workbooks need different ones, with "
            'sheet = "NAME" for each under [tables.NAME] in a --schema file.',
            question=Question(
                f"Which sheet of {self.title} holds its table?", "sheet", sheets, self.name
            ),
        )


def are_several(source: object, options: ReadOptions | None) -> bool:
    if isinstance(source, list | tuple):
        return bool(source) and all(isinstance(each, str | os.PathLike) for each in source)
    if isinstance(source, Mapping):
        return bool(source) and all(map(_is_table, source.values()))
    return options is not None and options.sheet == EVERY_SHEET


def several_tables(source: object, options: ReadOptions) -> dict[str, Given]:
    """By name; empty if the source is a single table."""
    if not are_several(source, options):
        return {}
    plain = replace(options, sheet=None) if options.sheet == EVERY_SHEET else options
    if isinstance(source, Mapping):
        found = [Given.of(table, plain, str(name)) for name, table in source.items()]
    elif isinstance(source, list | tuple):
        found = [Given.of(path, plain) for path in source]
    else:
        found = [
            Given(name, source, replace(options, sheet=name), f"{name}.xlsx", f"sheet {name!r}")
            for name in _sheets(source)
        ]
    seen = set()
    for each in found:
        if each.name.casefold() in seen or Path(each.file_name).name != each.file_name:
            raise InputError(
                f"The name of {each.title} is used twice, or is no name for a file. Rename it."
            )
        seen.add(each.name.casefold())
    return {each.name: each for each in found}


def paths_in(source: object) -> list[Path]:
    """The files that a source names."""
    if isinstance(source, Mapping):
        source = list(source.values())
    given = source if isinstance(source, list | tuple) else [source]
    return [Path(each) for each in given if isinstance(each, str | os.PathLike)]


def _is_table(value: object) -> bool:
    return isinstance(value, str | os.PathLike) or hasattr(value, "columns")


def _sheets(source: object) -> list[str]:
    if isinstance(source, str | os.PathLike):
        content = read_file(Path(source))
        if find_format(content, Path(source)) == "workbook":
            return sheet_names(content)
    raise InputError(
        "A folder is written for several tables, or for the sheets of a workbook. For one table, "
        f"end the output's name with {USUAL_SUFFIXES}."
    )


def expand_folder(source: object) -> object:
    """The files in a folder, or else the source as it is."""
    if not (isinstance(source, str | os.PathLike) and os.path.isdir(source)):  # noqa: PTH112
        return source
    known, folder = (*SUFFIXES, *WORKBOOKS, *_READ_ONLY), Path(source)
    files = [p for p in folder.iterdir() if p.suffix.lower() in known and p.name[0] not in ".~"]
    if not files:
        raise InputError(f"The folder {str(folder)!r} holds no table. Give one that does.")
    return sorted(files)
