"""Load a table as the methods see it: one row for each person, and no identifiers.

Each column gets a role here: it is kept, left out, a survey weight, or replaced by made-up
identifiers, which `with_invented` puts back into the synthetic table.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np
import polars as pl

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.notes import Note
from sosie.phrases import listed
from sosie.table.columns import headings
from sosie.table.columns.choices import Choice, Choices, Role
from sosie.table.columns.codes import with_codes
from sosie.table.columns.composite.parts import check_part_names, showable_parts
from sosie.table.columns.form import ColumnForm, Form, Reading
from sosie.table.columns.identifiers.details import find_details
from sosie.table.columns.identifiers.references import Key, find_references
from sosie.table.columns.identifiers.signs import OnePerson, Sign, find_sign, still_holds
from sosie.table.columns.options import ReadOptions
from sosie.table.columns.people.histories import Histories
from sosie.table.columns.people.persons import (
    BY_VALUES,
    SHARED,
    Persons,
    find_persons,
    refuse_many_repeats,
)
from sosie.table.columns.schema import Column, Kind, Schema, Table
from sosie.table.columns.thresholds import NEARLY_ALL
from sosie.table.columns.weights import check_survey_weight, looks_like_survey_weight, suggestion
from sosie.table.files.read import Input, read_input

MIN_ROWS = 2 * FLOORS.leaf
"""With fewer people, no tree could split them into two leaves."""
_OWN_KEY = Sign("named like a key, and each value is one person's", OnePerson.NEVER)
_DEFAULTS = ReadOptions()
_NO_CHOICES = Choices()


@dataclass(frozen=True, eq=False)
class Source:
    """An input once read. `table` holds the kept columns of `schema`; `notes` are for the user.

    `positions` gives the place in the input of each row of `table`. `left_out` holds the other
    columns, and `first` the position of each person's first row, both for every row of the input.
    A value of a column in `persons` is one person; those in `repeated` show somebody twice.
    `histories` is set if it took the values to show that people repeat.
    """

    schema: Schema
    table: Table
    form: Form = field(repr=False)
    notes: tuple[Note, ...]
    left_out: tuple[Reading, ...] = field(repr=False)
    roles: Mapping[str, Role]
    identifiers: tuple[str, ...]
    persons: tuple[str, ...]
    repeated: tuple[str, ...]
    positions: Ints = field(repr=False)
    first: Ints = field(repr=False)
    histories: Histories | None = None

    @property
    def identifying(self) -> tuple[str, ...]:
        """The identifiers, and the kept columns of which a few cells name somebody."""
        return (*self.identifiers, *(c.name for c in self.schema.kept if c.reason))

    @property
    def keys(self) -> list[Key]:
        """The values of each identifier that is left out."""
        real = (r for r in self.left_out if r.column.name in self.identifiers)
        return [Key.of(r.column, r.values) for r in real]

    @property
    def sources(self) -> tuple["Source", ...]:
        """One for each of the user's tables about people."""
        return (self,)

    @property
    def file_names(self) -> dict[str, bool]:
        """Of several tables, the file that each is written to, and whether it is public."""
        return {}

    @property
    def names_in_study(self) -> list[tuple[str, str]]:
        """The user's name of each kept column, and its name in `table.study`."""
        return [(column.owner, column.owner) for column in self.table.columns]

    @property
    def repeated_by(self) -> tuple[str, ...]:
        """The columns by which several rows of the first table were taken for one person."""
        return self.repeated

    def one_row_per_person(
        self, people: Table, rng: np.random.Generator
    ) -> list[tuple[str | None, Table, Form]]:
        """Real or synthetic people in each of the user's tables, with one row of each at random,
        so that counts are of people. A table has a name only if it is one of several."""
        return [(None, people, self.form)]


def load(
    source: object, options: ReadOptions = _DEFAULTS, choices: Choices = _NO_CHOICES
) -> Source:
    """Read a file, or a pandas, polars or Arrow table, as one row per person."""
    whole = load_every_row(source, options, choices)
    refuse_many_repeats(whole.first, whole.repeated)
    return one_row_each(whole)


def load_synthetic(source: object) -> Source:
    """Read a table of nobody, in which rows that look like one person's are none."""
    return assign_roles(read_input(source, _DEFAULTS), _NO_CHOICES, search=False)


def load_every_row(source: object, options: ReadOptions, choices: Choices) -> Source:
    """Read a table without dropping or refusing the people who repeat."""
    whole = assign_roles(read_input(source, choices.applied_to(options)), choices)
    return whole if options.lenient else require_columns(whole)


def require_columns(source: Source) -> Source:
    if not source.table.columns:
        names = ", ".join(repr(column.name) for column in source.schema.columns[:5])
        raise InputError(
            f"Nothing is left once the identifiers ({names}) are out. "
            "Give a table with columns that describe people."
        )
    return source


def assign_roles(given: Input, choices: Choices, *, search: bool = True) -> Source:
    """Without `search`, people who repeat are found by their identifiers alone."""
    check_part_names(given.readings)
    choices.check_names([reading.column.name for reading in given.readings])
    weights = [name for name, c in choices.columns.items() if c.role is Role.SURVEY_WEIGHT]
    # A measure that could not be read would pass for a different text in each row.
    read = (r for r in given.readings if all(note.code != "unreadable" for note in r.notes))
    signs = _find_signs(r for r in read if r.column.name not in weights)
    declared = {name: c.person for name, c in choices.columns.items() if c.person is not None}
    persons = find_persons(given.readings, signs, declared, search=search)
    signs |= dict.fromkeys(persons.shared, SHARED)
    for name in persons.keys.keys() - signs.keys():
        signs[name] = (
            replace(BY_VALUES, reason="declared as one") if name in declared else BY_VALUES
        )
    return _assemble(given, choices, signs, persons)


def _find_signs(readings: Iterable[Reading]) -> dict[str, Sign]:
    return {r.column.name: sign for r in readings if (sign := find_sign(r.column, r.values))}


def assign_roles_by(given: Input, choices: Choices, keys: Iterable[str], person: Ints) -> Source:
    """For one of several linked tables, whose `keys` have shown each row's person."""
    check_part_names(given.readings)
    linking = dict.fromkeys(keys, replace(BY_VALUES, reason="it links the tables"))
    own = {r.column.name: _OWN_KEY for r in given.readings if _is_own_key(r, person)}
    persons = Persons(dict.fromkeys(linking, person.astype(np.float64)), (), None)
    return _assemble(given, choices, own | _find_signs(given.readings) | linking, persons)


def _is_own_key(reading: Reading, person: Ints) -> bool:
    """Whether it numbers stays or samples, say, whose table is not given, on however many rows."""
    if not headings.named(reading.column.name, headings.KEY):
        return False
    rows = pl.DataFrame({"key": reading.values, "person": person}).drop_nans().unique()
    alone = rows["key"].is_unique()
    return alone.sum() >= max(FLOORS.show, NEARLY_ALL * len(rows))


def one_row_each(whole: Source) -> Source:
    if not whole.repeated:
        return whole
    positions = np.unique(whole.first)
    table = whole.table.take(positions).tidied()
    kept = dict(zip(table.names, table.columns, strict=True))
    schema = replace(whole.schema, columns=tuple(kept.get(c.name, c) for c in whole.schema.columns))
    note = repeats_note(whole.repeated, whole.table.rows - table.rows, count_repeaters(whole.first))
    return replace(
        whole, schema=schema, table=table, positions=positions, notes=(*whole.notes, note)
    )


def count_repeaters(first: Ints) -> int:
    return int(np.sum(np.bincount(first) > 1))


def repeats_note(names: Iterable[str], dropped: int, repeaters: int) -> Note:
    """The rows are counted only if ten people have them, or that would be somebody's visits."""
    rows = f"{dropped:,} rows" if repeaters >= FLOORS.show else "their other rows"
    said = (
        f"People repeat, by {listed(map(repr, names))}: kept at most one row of each, "
        f"and dropped {rows}. If they are different people,"
    )
    way = "set person = false for a column named here in a schema."
    return Note("people_repeat", f"{said} {way}", on_page=f"{said} say so under Columns.")


def require_rows(table: Table, role: str = "table") -> None:
    if table.rows < MIN_ROWS:
        raise InputError(
            f"The {role} has {table.rows} {table.unit}, which is too few. Give at least {MIN_ROWS}."
        )


def _assemble(
    given: Input, choices: Choices, signs: Mapping[str, Sign], persons: Persons
) -> Source:
    columns, kept, left_out, roles, notes = [], [], [], {}, [*given.notes]
    first = persons.first(len(given.readings[0].values))
    own = {r.column.name: r.values for r in given.readings}
    # Without a key or an age, the rows that share a name may be one person's, and not show it.
    if persons.keys or any(headings.named(name, headings.AGE, headings.BIRTH) for name in own):
        signs = {name: sign for name, sign in signs.items() if still_holds(sign, own[name], first)}
    for reading in given.readings:
        name = reading.column.name
        choice, sign = choices.columns.get(name, Choice()), signs.get(name)
        roles[name] = role = choice.role or (Role.DROP if sign else Role.KEEP)
        if role in (Role.DROP, Role.INVENT):
            reason = _reason(role, sign)
            columns.append(Column(name, Kind.IDENTIFIER, reading.column.has_missing, reason=reason))
            left_out.append(reading)
        else:
            parts = _kept_parts(reading, choice, given.readings, first)
            columns += [part.column for part in parts]
            kept += parts
        notes += _notes(name, role, sign)
        if choice.role is None and looks_like_survey_weight(reading):
            notes.append(suggestion(name))
    values = np.array([r.values for r in kept]).reshape(len(kept), len(first))
    table = Table(tuple(r.column for r in kept), values)
    source = Source(
        Schema(tuple(columns), choices.rules),
        table,
        Form({r.column.name: r.form for r in kept}, given.separator, given.origin),
        (*notes, *(note for r in kept for note in r.notes)),
        tuple(left_out),
        roles,
        tuple(name for name, role in roles.items() if name in signs or role is Role.INVENT),
        tuple(persons.keys),
        persons.repeated,
        np.arange(table.rows),
        first,
        persons.histories,
    )
    source = leave_out(source, find_details(table, source.form), choices)
    return leave_out(source, find_references(source.table, source.keys), choices)


def _kept_parts(
    reading: Reading, choice: Choice, others: Sequence[Reading], person: Ints
) -> list[Reading]:
    if choice.role is Role.SURVEY_WEIGHT:
        check_survey_weight(reading)
        parts = [replace(reading, column=replace(reading.column, is_survey_weight=True))]
    else:
        read = reading if choice.kind else with_codes(reading, others, person)
        parts = showable_parts(read, person)
    return [replace(part, column=replace(part.column, weight=choice.weight)) for part in parts]


def without_references(sources: Sequence[Source], choices: Sequence[Choices]) -> list[Source]:
    """Linked tables, less the columns that hold the values of another table's identifier."""
    keys = [source.keys for source in sources]
    found = []
    for i, source in enumerate(sources):
        others = [key for own in (*keys[:i], *keys[i + 1 :]) for key in own]
        found.append(leave_out(source, find_references(source.table, others), choices[i]))
    return found


def leave_out(source: Source, signs: Mapping[str, Sign], choices: Choices) -> Source:
    """Act on signs that only the whole table shows, unless the schema gives the column a role."""
    for name, sign in signs.items():
        if name in source.identifiers:
            continue
        asked = choices.columns.get(name, Choice()).role
        notes = [n for n in source.notes if (n.column, n.code) != (name, "role")]
        if sign.is_stray:
            said = f"Kept {name!r}, but found {sign.reason}, which are too rare to be shown."
            source = _with_reason(source, name, sign.reason)
            source = replace(source, notes=(*notes, Note("role", said, name)))
            continue
        source = _with_reason(source, name, "") if asked else _without(source, name, sign.reason)
        notes = notes if asked else [note for note in notes if note.column != name]
        source = replace(
            source,
            notes=(*notes, *_notes(name, asked or Role.DROP, sign)),
            identifiers=(*source.identifiers, name),
        )
    return source


def set_aside(source: Source, name: str, reason: str) -> Source:
    """Without a column that is handed over all the same, since it is computed at the end."""
    return replace(_without(source, name, reason), roles=source.roles)


def _with_reason(source: Source, name: str, reason: str) -> Source:
    columns = (replace(c, reason=reason) if c.name == name else c for c in source.schema.columns)
    return replace(source, schema=replace(source.schema, columns=tuple(columns)))


def _without(source: Source, name: str, reason: str) -> Source:
    table, forms = source.table, dict(source.form.columns)
    main, *parts = (
        Reading(column, values, forms.pop(column.name))
        for column, values in zip(table.columns, table.values, strict=True)
        if column.owner == name
    )
    gone = Column(name, Kind.IDENTIFIER, main.column.has_missing, reason=reason)
    columns = (gone if c.name == name else c for c in source.schema.columns if c.part_of != name)
    return replace(
        source,
        schema=replace(source.schema, columns=tuple(columns)),
        table=table.select([j for j, column in enumerate(table.columns) if column.owner != name]),
        form=replace(source.form, columns=forms),
        left_out=(*source.left_out, replace(main, parts=tuple(parts))),
        roles={**source.roles, name: Role.DROP},
    )


def _reason(role: Role, sign: Sign | None) -> str:
    reason = sign.reason if sign else "as the schema asks"
    return f"{reason}; replaced by made-up values" if role is Role.INVENT else reason


def _notes(name: str, role: Role, sign: Sign | None) -> list[Note]:
    asked = "as the schema asks"
    if role is Role.INVENT:
        return [Note("role", f"Replaced {name!r} by made-up identifiers, {asked}.", name)]
    if sign is None:
        return [Note("role", f"Left out {name!r}, {asked}.", name)] if role is Role.DROP else []
    why = f"an identifier: {sign.reason}"
    if role is not Role.DROP:
        return [Note("role", f"Kept {name!r}, {asked}, but it may be {why}.", name)]
    note = Note("role", f"Left out {name!r}, {why}.", name)
    note.kind = "identifier"
    return [note]


def with_invented(
    made: Table,
    source: Source,
    keys: Mapping[str, Ints] | None = None,
    numbers: Mapping[str, Floats] | None = None,
) -> tuple[Table, Form]:
    """The table to hand over, and its form. Synthetic rows are numbered in their own order.

    `keys` has each row's number, from 0, in the columns whose values several rows share, or -1
    for an empty cell. `numbers` has the values of the columns that are computed at the end.
    """
    form, keys, numbers = source.form, keys or {}, numbers or {}
    asked = {name for name, role in source.roles.items() if role is Role.INVENT} | keys.keys()
    if not (asked or numbers):
        return made, form
    columns = {c.name: (c, values) for c, values in zip(made.columns, made.values, strict=True)}
    forms, types = dict(form.columns), dict(form.origin.columns)
    real = {reading.column.name: reading for reading in source.left_out}
    for name, values in numbers.items():
        columns[name] = Column(name, Kind.WHOLE, bool(np.isnan(values).any())), values
        forms[name] = forms.get(name) or real[name].form
    for column in (reading.column for name, reading in real.items() if name in asked):
        own = keys.get(column.name, np.arange(made.rows))
        serial = pl.int_range(1, own.max(initial=0) + 2, eager=True).cast(pl.String).str.zfill(6)
        labels = tuple((_unused_prefix(column) + serial).to_list())
        invented = Column(column.name, Kind.LABEL, bool((own < 0).any()), labels=labels)
        columns[column.name] = invented, np.where(own < 0, np.nan, own)
        forms[column.name] = ColumnForm(pl.String())
        if column.name in types:
            # The real column's type may list its categories, which are the real identifiers.
            types[column.name] = types[column.name][0], None
    ordered = [columns[c.name] for c in source.schema.columns if c.name in columns]
    table = Table(tuple(c for c, _ in ordered), np.stack([values for _, values in ordered]))
    return table, replace(form, columns=forms, origin=replace(form.origin, columns=types))


def has_invented_keys(source: Source) -> bool:
    """Whether an identifier holds nothing but the numbers that sosie invents."""
    columns = (reading.column for reading in source.left_out if reading.column.labels)
    return any(pl.Series(c.labels).str.contains(r"^SYN\d*-\d{6,}$").all() for c in columns)


def _unused_prefix(real: Column) -> str:
    texts = pl.Series(real.labels, dtype=pl.String).str.to_uppercase()
    prefixes = (f"SYN{n if n > 1 else ''}-" for n in count(1))
    return next(prefix for prefix in prefixes if not texts.str.starts_with(prefix).any())
