"""Hand synthetic people back as the tables that the user gave."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sosie.arrays import Ints
from sosie.outputs import Output
from sosie.table.columns.form import Form
from sosie.table.columns.schema import Table
from sosie.table.files.read import Input, split_text
from sosie.table.files.write import SYNTHETIC, encode, to_frame
from sosie.table.linked.inputs import Given
from sosie.table.linked.keys import as_table
from sosie.table.linked.members import Member
from sosie.table.linked.sequences import numbers_of
from sosie.table.linked.source import LinkedSource
from sosie.table.linked.study import Place, Study
from sosie.table.source import Source, with_invented
from sosie.table.syntheses import Syntheses


def as_frames(made: Table, source: Source, syntheses: Syntheses | None = None) -> Any:
    """A pandas, polars or Arrow table, as was given; or a dict of them, for several."""
    if not isinstance(source, LinkedSource):
        return to_frame(*_flat(made, source, syntheses))
    frames = {member.name: to_frame(*_linked(made, member, syntheses)) for member in source.members}
    frames |= {name: to_frame(*_as_given(each)) for name, each in source.public.items()}
    return {name: frames[name] for name in source.given} or frames.popitem()[1]


def as_files(
    made: Table,
    source: Source,
    path: Path,
    remark: str = SYNTHETIC,
    syntheses: Syntheses | None = None,
) -> list[Output]:
    """The file at `path` or, for several tables, their files in that folder."""
    if not isinstance(source, LinkedSource):
        return [Output(path, encode(*_flat(made, source, syntheses), path, remark))]
    files = []
    for member in source.members:
        own = path / source.given[member.name].file_name if source.given else path
        files.append(Output(own, encode(*_linked(made, member, syntheses), own, remark)))
    for name, each in source.public.items():
        given, own = source.given[name], path / source.given[name].file_name
        files.append(Output(own, _passed_through(given, each, own)))
    return files


def _flat(made: Table, source: Source, syntheses: Syntheses | None) -> tuple[Table, Form]:
    own = with_invented(made, source)
    return syntheses.numbered(*own, np.arange(made.rows)) if syntheses else own


def _linked(made: Table, member: Member, syntheses: Syntheses | None) -> tuple[Table, Form]:
    """The table to hand over, with made-up keys and its rows numbered."""
    study, table = made.study, member.table(made.study)
    order = _in_order(member, study, table)
    table, person = table.take(order), member.above(study)[order]
    keys = {name: member.above(study, levels)[order] for name, levels in member.keys.items()}
    numbers = {
        each.name: numbers_of(each, table, person, member.above(study, each.within)[order])
        for each in member.sequences
    }
    own = with_invented(table, member.source, keys, numbers)
    return syntheses.numbered(*own, person) if syntheses else own


def _in_order(member: Member, study: Study, table: Table) -> Ints:
    """The rows of several parts are merged by person and time."""
    main, *others = member.parts
    if not others:
        return np.arange(table.rows)
    clock = study.levels[main.level].clock
    is_time = [bool(clock and place == Place(main.level, clock.time)) for place in main.places]
    return np.lexsort([*table.values[is_time], member.above(study)])


def _passed_through(given: Given, read: Input, path: Path) -> Path | bytes:
    """A public table: its very file, unless that may hold more than the table.

    Nobody checked titles and footnotes, other sheets, R's row names or the index of pandas.
    """
    file = Path(given.table) if isinstance(given.table, str | os.PathLike) else None
    if file and file.suffix == path.suffix:
        if file.suffix.lower() in (".dta", ".sav") or (read.lines is not None and not read.notes):
            return file
        if read.lines is not None:
            table, separator = split_text(file.read_bytes(), given.options)
            cells = pl.DataFrame(dict(zip(table.names, table.columns, strict=True)))
            return cells.select(pl.all().replace("", None)).write_csv(separator=separator).encode()
    return encode(*_as_given(read), path)


def _as_given(given: Input) -> tuple[Table, Form]:
    return as_table(given.readings, given.separator, given.origin)
