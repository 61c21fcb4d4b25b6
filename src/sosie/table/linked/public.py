"""Let a table pass through unchanged only if it is about nobody, by its values as well as names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import bdtrc

from sosie.arrays import Floats
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.errors import InputError
from sosie.table.columns import headings, identifiers
from sosie.table.columns.choices import Choice, Choices, Role
from sosie.table.columns.form import Reading
from sosie.table.columns.schema import Kind
from sosie.table.columns.traits import find_traits
from sosie.table.linked.layout import Member
from sosie.table.linked.links import Keys, Link, declared_in, is_bare, links_to, share_among
from sosie.table.linked.person_keys import named_after_people

MOST = 0.9
"""The share of its values from which a column is made of another's, as for a link."""
BEYOND_CHANCE = 1e-6
"""Thousands of pairs of columns may be compared, and a refusal on this ground is final."""
PLAUSIBLE = 0.01
"""The chance down to which numbers may be a draw of keys. The schema can deny that they are."""

_PERSONAL = {
    "email addresses": identifiers.EMAIL,
    "national numbers": identifiers.NATIONAL_NUMBER,
    "IP addresses": identifiers.IP_ADDRESS,
    "street addresses": identifiers.STREET,
}
_LONG_NUMBERS = {"phone numbers": identifiers.PHONE, "account numbers": identifiers.ACCOUNT}


def codes_of_public(
    public: Mapping[str, Keys], keys: Mapping[str, Keys], choices: Choices
) -> dict[str, Choice]:
    """A column that refers to a public table is a label, and no key."""
    codes = {}
    for name, own in public.items():
        for link in (link for other in keys.values() for link in _look_ups(name, own, other)):
            said = choices.columns.get(column := link.columns[0], Choice())
            codes[column] = replace(
                said, kind=Kind.LABEL, role=said.role or Role.KEEP, person=False
            )
    return codes


def refuse_people(name: str, own: Keys, keys: Mapping[str, Keys], choices: Choices) -> None:
    """Refuse a public table that is linked to the others by name, or holds people of its own."""
    tied = [link.columns[0] for link in links_to(name, {name: own, **keys})]
    for column in own.readings:
        heading, said = headings.words(column), choices.columns.get(column, Choice())
        # An `id` that never repeats may number the table's own rows.
        is_tied = column in tied and (not is_bare(column) or own.repeats(column))
        if is_tied or said.person or headings.PERSON_ID.search(heading):
            raise _refusal(own, f"{column!r} ties its rows to people")
    for other in keys.values():
        for link in _look_ups(name, own, other):
            if link.columns[0] in (*named_after_people(other), *declared_in(other, choices)):
                cause = f"{link.keys[0]!r} is the key of the people in {other.title}"
                raise _refusal(own, cause)
    for column, reading in own.readings.items():
        if what := _personal(reading):
            raise _refusal(
                own, f"{column!r} holds {what}", "If it is about nobody, take that column out"
            )
    if traits := _traits_of_people(own):
        cause = f"{' and '.join(map(repr, traits))} show that its rows are people"
        raise _refusal(own, cause, "If they are not, take those columns out")


def refuse_references(
    name: str, own: Keys, members: Sequence[Member], keys: Mapping[str, Keys], choices: Choices
) -> None:
    """Refuse a public table that holds the keys of people or of their rows, under any name."""
    looked_up = {link.keys[0] for other in keys.values() for link in _look_ups(name, own, other)}
    is_list = bool(looked_up) or _lists_things(own) or _is_used(own, members, keys)
    for column in (column for column in own.readings if column not in looked_up):
        held = own(column).drop_nulls().unique()
        is_denied = column in choices.not_persons
        for member in members:
            theirs = keys[member.name]
            for key in _identifying(member, theirs):
                whose = f"{key!r} in {member.title}"
                real = theirs(key).drop_nulls().unique()
                if _are_keys(held, real):
                    raise _refusal(own, f"{column!r} holds values of {whose}")
                if not is_denied and _may_be_keys(own.readings[column], held, real, is_list):
                    raise _refusal(
                        own,
                        f"{column!r} seems to hold values of {whose}",
                        "If they agree only by chance, say that it is no person's key",
                        f" (person = false for {column!r})",
                    )


def _look_ups(name: str, own: Keys, other: Keys) -> list[Link]:
    """How another table refers to a public one. A bare `id` that both have is no reference."""
    return [link for link in links_to("", {name: own, "": other}) if not is_bare(link.columns[0])]


def _refusal(own: Keys, cause: str, other_way: str = "", in_schema: str = "") -> InputError:
    other_way = other_way and f". {other_way}"
    return InputError(
        f"The schema makes {own.title} public, but {cause}. Remove public = true, and set "
        f"person = true for the person's key in each table to link them{other_way}{in_schema}.",
        on_page=f"{own.title} cannot be handed on unchanged: {cause}. Leave it unticked, and say "
        f"which column is the person's key in each table to link them{other_way}.",
    )


def _personal(reading: Reading) -> str | None:
    """What identifies somebody, in however few rows. Wards and drugs have names and ids too."""
    column, heading = reading.column, headings.words(reading.column.name)
    if headings.PERSON_NUMBER.search(heading) and not headings.QUANTITY.search(heading):
        return "people's numbers"
    if headings.CONTACT.search(heading) and identifiers.find_sign(column, reading.values):
        return "contact details"
    if column.kind is Kind.DATE and headings.BIRTH.search(heading):
        return "dates of birth"
    if not column.is_label or not column.labels:
        return None
    labels, describes = identifiers.sample_labels(column), headings.DESCRIPTION.search(heading)
    # A drug's code is written like a phone number.
    for what, shape in (_PERSONAL | ({} if describes else _LONG_NUMBERS)).items():
        if identifiers.mostly(labels, shape):
            return what
    is_named = headings.NAME.search(heading) and not headings.ANY_NAME.fullmatch(heading)
    if not describes and (is_named or identifiers.are_personal_names(labels)):
        return "personal names"
    return None


def _traits_of_people(own: Keys) -> tuple[str, ...]:
    """A sex and an age, unless each age has as many rows for each sex, as in a life table."""
    names, traits = list(own.readings), find_traits(list(own.readings.values()))
    for sex, age in ((names[i], names[j]) for i in traits.sexes for j in traits.ages):
        rows = (
            pl.DataFrame({"sex": own(sex), "age": own(age)})
            .group_by("sex")
            .agg(pl.col("age").sort())
        )
        if len(rows) == 1 or rows["age"].n_unique() > 1:
            return sex, age
    return ()


def _lists_things(own: Keys) -> bool:
    """Whether each row has a name of its own, and none a date, as an event would."""
    columns = [reading.column for reading in own.readings.values()]
    has_names = any(column.is_label and own.could_be_key(column.name) for column in columns)
    return has_names and all(column.kind is not Kind.DATE for column in columns)


def _is_used(own: Keys, members: Sequence[Member], keys: Mapping[str, Keys]) -> bool:
    """Whether a column that describes the people has just the values of one of the table's keys."""
    used = [
        keys[member.name](name)
        for member in members
        for name in keys[member.name].readings.keys() & set(member.source.table.names)
    ]
    ids = [own(name) for name in own.readings if own.could_be_key(name)]
    return any(min(share_among(a, b), share_among(b, a)) >= MOST for a in ids for b in used)


def _identifying(member: Member, keys: Keys) -> list[str]:
    """The columns of which a value stands for one person, or for one of their rows."""
    of_rows = (name for name in member.source.identifiers if keys.could_be_key(name))
    return list(dict.fromkeys([*member.keys, *member.source.persons, *of_rows]))


def _are_keys(held: pl.Series, keys: pl.Series) -> bool:
    """Whether more of the distinct values are keys than chance explains.

    A number is a key by chance as often as keys lie on the column's grid, between its ends.
    """
    hits = int(held.is_in(keys.implode()).sum())
    numbers, real = _numbers(held), _numbers(keys)
    if len(numbers) < len(held) / 2:
        # One or two shared words may be fillers, such as "unknown".
        return hits >= min(3, len(held) / 2) and hits > 0
    if len(numbers) < 2:
        return False
    step, span = np.gcd.reduce(np.diff(numbers).astype(np.int64)), np.ptp(numbers)
    on_grid = (real >= numbers[0]) & (real <= numbers[-1]) & ((real - numbers[0]) % step == 0)
    # Keys may come in dense runs, and a few large values must not make them seem sparse.
    places = np.unique((real[on_grid] - numbers[0]) / step)
    density = max(len(places) / (span / step + 1), _crowding(places))
    return bool(bdtrc(min(hits, len(numbers)) - 1, len(numbers), density) < BEYOND_CHANCE)


def _crowding(places: Floats) -> float:
    """The share of places taken, at the usual distance from one to the next."""
    return 1 / float(np.median(np.diff(places))) if len(places) > 1 else 0.0


def _may_be_keys(reading: Reading, held: pl.Series, keys: pl.Series, is_list: bool) -> bool:
    """Where people are numbered from 1, any small number is somebody's.

    So in a list of things it takes numbers that range as widely as a draw of the keys would, and
    in any other table more than the first few.
    """
    if not is_list:
        # Another system may write 12 as P-0012.
        held, keys = (texts.str.extract(r"^\D*0*(\d+)$") for texts in (held, keys))
    heading, numbers, real = headings.words(reading.column.name), _numbers(held), _numbers(keys)
    is_amount = any(pattern.search(heading) for pattern in (headings.QUANTITY, headings.AGE))
    is_amount = is_amount or reading.column.kind is Kind.DATE
    if is_amount or not len(numbers) or len(real) < 2 or share_among(held, keys) < MOST:
        return False
    reach = float(np.ptp(numbers) / np.ptp(real))
    is_draw = reach >= MOST or (reach > 0.5 and reach ** len(numbers) > PLAUSIBLE)
    return is_draw or (not is_list and bool(numbers[-1] > FEW_PEOPLE))


def _numbers(texts: pl.Series) -> Floats:
    """Those that are whole numbers, ascending."""
    return np.unique(texts.cast(pl.Int64, strict=False).drop_nulls().to_numpy().astype(float))
