"""Decide what each column is for, from its name and the schema alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from sosie.errors import InputError
from sosie.table.columns import headings
from sosie.table.columns.choices import Choice, Choices, Role
from sosie.table.columns.form import Library
from sosie.table.columns.identifiers.signs import reads_as_a_person
from sosie.table.columns.schema import Kind

_KEYS = (headings.PERSON_ID, headings.PERSON_NUMBER, headings.PERSON, headings.BARE_KEY)


@dataclass(frozen=True)
class Header:
    """All that is public about the input. Every choice in `columns` has its role.

    Only one row is used for each value of the column `key`. `reasons` says why each column that
    is not kept is not. `is_numbered` says that the first row's texts were not used as names.
    """

    columns: dict[str, Choice]
    key: str | None
    reasons: dict[str, str]
    separator: str
    library: Library
    is_numbered: bool = False

    @property
    def kept(self) -> list[str]:
        return [name for name, choice in self.columns.items() if choice.role is Role.KEEP]

    @property
    def person(self) -> str | None:
        """The key, if the user said that it is each person's. A heading only suggests so."""
        return self.key if self.key and self.columns[self.key].person else None

    def renamed(self, names: Mapping[str, str]) -> "Header":
        return replace(
            self,
            columns={names[name]: choice for name, choice in self.columns.items()},
            key=self.key and names[self.key],
            reasons={names[name]: reason for name, reason in self.reasons.items()},
            is_numbered=True,
        )


def read_header(
    names: list[str], choices: Choices, kinds: Mapping[str, Kind], separator: str, library: Library
) -> Header:
    if not choices.columns and reads_as_a_person(pl.Series(names, dtype=pl.String)):
        raise InputError(
            "The first row looks like a person's values, and a header is released as it is. "
            "Add a header row or, if this is one, name any of its columns in a schema."
        )
    try:
        choices.check_names(names)
    except InputError as error:
        if choices.columns.keys() & names:
            raise
        raise InputError(f"{error} If a title stands above the header, remove that.") from None
    given = {name: choices.columns.get(name, Choice()) for name in names}
    given = {name: replace(c, kind=c.kind or kinds.get(name)) for name, c in given.items()}
    # A survey weight is a number like any other here: its totals would need noise of their own.
    given |= {
        n: replace(c, role=Role.KEEP) for n, c in given.items() if c.role is Role.SURVEY_WEIGHT
    }
    declared = [name for name in names if given[name].person]
    key = choices.person or next(iter(declared + named_keys(given)), None)
    columns, reasons = {}, {}
    for name, choice in given.items():
        reason = ""
        if name in declared:
            reason = "declared as a person's key"
        elif choice.kind is Kind.IDENTIFIER:
            reason = "declared as an identifier"
        elif name == key or _names_an_identifier(name):
            reason = "named like an identifier"
        role = choice.role or (Role.DROP if reason else Role.KEEP)
        is_code = headings.may_be_code(name) and choice.min is choice.max is None
        is_label = choice.kind is Kind.OPTIONS or (is_code and choice.kind is None)
        columns[name] = replace(choice, role=role, kind=Kind.LABEL if is_label else choice.kind)
        if role is not Role.KEEP:
            reasons[name] = "as the schema asks" if choice.role else reason
    if len(reasons) == len(names):
        raise InputError(
            "Nothing is left once the identifiers are out. "
            "Give a table with columns that describe people."
        )
    return Header(columns, key, reasons, separator, library)


def named_keys(columns: Mapping[str, Choice]) -> list[str]:
    """The columns whose names suggest a person's key, the likeliest first."""
    named = [
        name
        for pattern in _KEYS
        for name, choice in columns.items()
        if pattern.search(heading := headings.words(name))
        and not headings.QUANTITY.search(heading)
        and choice.person is None
        and choice.role is not Role.KEEP
    ]
    # One person may have several samples, cases or rows, so a key named after people comes first.
    return sorted(dict.fromkeys(named), key=_names_a_record)


def _names_an_identifier(name: str) -> bool:
    """Beside the key, a bare `student` or `member` is likelier to say what somebody is."""
    return headings.named_as_identifier(name) and not headings.PERSON.search(headings.words(name))


def _names_a_record(name: str) -> bool:
    heading = headings.words(name)
    return bool(headings.RECORD.search(heading) or headings.BARE_KEY.search(heading))
