"""Let a table pass through unchanged only if it is about nobody, by its values as well as names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from sosie.arrays import Floats
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.phrases import listed
from sosie.table.columns import headings
from sosie.table.columns.choices import Choice, Choices, Role
from sosie.table.columns.form import Reading
from sosie.table.columns.identifiers import signs
from sosie.table.columns.people.traits import find_traits
from sosie.table.columns.schema import Kind
from sosie.table.linked.key_values import MOST, Values, are_keys, drawn_from, mention_keys
from sosie.table.linked.layout import Member
from sosie.table.linked.links import Keys, Link, declared_in, is_bare, links_of, share_among
from sosie.table.linked.person_keys import is_amount

_PERSONAL = {
    "email addresses": signs.EMAIL,
    "national numbers": signs.NATIONAL_NUMBER,
    "IP addresses": signs.IP_ADDRESS,
    "street addresses": signs.STREET,
}
_LONG_NUMBERS = {"phone numbers": signs.PHONE, "account numbers": signs.ACCOUNT}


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
    tied = [link.columns[0] for link in links_of(name, {name: own, **keys}, Choices())]
    for column in own.readings:
        heading, said = headings.words(column), choices.of(name).columns.get(column, Choice())
        # An `id` that never repeats may number the table's own rows.
        is_tied = column in tied and (not is_bare(column) or own.repeats(column))
        if is_tied or said.person or headings.PERSON_ID.search(heading):
            raise _refusal(own, f"{column!r} ties its rows to people")
    for other in keys.values():
        for link in _look_ups(name, own, other):
            if link.columns[0] in (*other.named_after_people, *declared_in(other, choices)):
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
    real = {
        f"{key!r} in {member.title}": Values(keys[member.name](key))
        for member in members
        for key in _identifying(member, keys[member.name])
    }
    named, choices = own.named_after_people, choices.of(name)
    doubts: dict[str, str] = {}
    for column in (column for column in own.readings if column not in looked_up):
        held, reading = Values(own(column)), own.readings[column]
        for whose, theirs in real.items():
            if are_keys(held, theirs):
                raise _refusal(own, f"{column!r} holds values of {whose}")
            if column in choices.not_persons or reading.column.kind is Kind.DATE:
                continue
            found = drawn_from(held, theirs, is_list=is_list and column not in named)
            drawn = [] if _measures(reading) else list(found)
            if looked_up and reading.column.is_label:
                # "Ward 1" to "Ward 40" only number the rows of their list.
                drawn = [n for n in drawn if n[0] > 1 or not len(n) == np.ptp(n) + 1 == own.rows]
            if drawn or mention_keys(held, theirs):
                doubts.setdefault(column, f"{column!r} seems to hold values of {whose}")
    if doubts:
        raise _doubt(own, next(iter(doubts.values())), listed(map(repr, doubts), "and"))
    _refuse_headings(own, real, choices)


def _measures(reading: Reading) -> bool:
    has_fractions = not reading.column.is_label and bool((reading.values % 1 > 0).any())
    return has_fractions or is_amount(reading.column.name)


def _refuse_headings(own: Keys, real: Mapping[str, Values], choices: Choices) -> None:
    """A table may have a column for each person, as one of genes does."""
    names = [name for name in own.readings if any(map(str.isdigit, name))]
    if len(names) < 3 or any(name in choices.not_persons for name in names):
        return
    held = Values(pl.Series(names))
    for whose, theirs in real.items():
        if mention_keys(held, theirs) or list(drawn_from(held, theirs, is_list=True)):
            # The heading is not quoted, since it may be somebody's key.
            raise _doubt(own, f"its headings seem to be values of {whose}", "one of them")


def _doubt(own: Keys, cause: str, where: str) -> InputError:
    way = "If they agree only by chance, say that it is no person's key"
    return _refusal(own, cause, way, f" (person = false for {where})")


def _look_ups(name: str, own: Keys, other: Keys) -> list[Link]:
    """How another table refers to a public one. A bare `id` that both have is no reference."""
    links = links_of("", {name: own, "": other}, Choices())
    return [link for link in links if not is_bare(link.columns[0])][:1]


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
    if headings.CONTACT.search(heading) and signs.find_sign(column, reading.values):
        return "contact details"
    if column.kind is Kind.DATE and headings.BIRTH.search(heading):
        return "dates of birth"
    if not column.is_label or not column.labels:
        return None
    labels, describes = signs.sample_labels(column), headings.DESCRIPTION.search(heading)
    # A drug's code is written like a phone number.
    for what, shape in (_PERSONAL | ({} if describes else _LONG_NUMBERS)).items():
        if signs.mostly(labels, shape):
            return what
    is_named = headings.NAME.search(heading) and not headings.ANY_NAME.fullmatch(heading)
    if not describes and (is_named or signs.are_personal_names(labels)):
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
    """Whether each row has a name of its own and no date, as an event would, or is a calendar's."""
    dates = [r.values for r in own.readings.values() if r.column.kind is Kind.DATE]
    if dates:
        return own.rows > FLOORS.show and any(map(_are_regular, dates))
    return any(r.column.is_label and own.could_be_key(n) for n, r in own.readings.items())


def _are_regular(dates: Floats) -> bool:
    """One for each day, week or month."""
    steps = np.diff(np.sort(dates))
    return bool(steps.min() > 0 and steps.min() >= MOST * steps.max())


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
