"""Check a table that the user declared public, and which would be handed on unchanged.

It is refused if it is about people: if it links to them, holds their keys or has personal details.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.phrases import listed
from sosie.table.columns import headings
from sosie.table.columns.cells import MISSING_WORDS
from sosie.table.columns.choices import Choice, Choices, Role
from sosie.table.columns.form import ColumnForm, Reading
from sosie.table.columns.identifiers import signs
from sosie.table.columns.identifiers.names import are_personal_names
from sosie.table.columns.people.traits import find_traits
from sosie.table.columns.schema import Kind
from sosie.table.columns.thresholds import NEARLY_ALL
from sosie.table.columns.typed import read_typed
from sosie.table.files.read import Input, stored_texts
from sosie.table.linked.inputs import Given
from sosie.table.linked.key_values import Spellings, are_keys, drawn_from, mention_keys
from sosie.table.linked.keys import KeyColumns, is_bare, overlaps
from sosie.table.linked.links import Link, Tables, candidate_links
from sosie.table.linked.members import Member

_PERSONAL = {
    "email addresses": signs.EMAIL,
    "national numbers": signs.NATIONAL_NUMBER,
    "IP addresses": signs.IP_ADDRESS,
    "street addresses": signs.STREET,
}
_LONG_NUMBERS = {"phone numbers": signs.PHONE, "account numbers": signs.ACCOUNT}


def codes_of_public(public: Tables, keys: Tables, choices: Choices) -> dict[str, Choice]:
    """A column that refers to a public table is a label, and no key."""
    codes = {}
    for own in public.values():
        for _, link in _look_ups(own, keys):
            said = choices.columns.get(column := link.columns[0], Choice())
            codes[column] = replace(
                said, kind=Kind.LABEL, role=said.role or Role.KEEP, person=False
            )
    return codes


def refuse_people(own: KeyColumns, keys: Tables) -> None:
    """Refuse a public table that is linked to the others by name, or holds people of its own."""
    tied = [link.columns[0] for link in _found_links(own, keys.values())]
    for column in own.readings:
        # An `id` that never repeats may number the table's own rows.
        is_tied = column in tied and (not is_bare(column) or own.repeats(column))
        if is_tied or column in own.declared or headings.named(column, headings.PERSON_ID):
            raise _refusal(own, f"{column!r} ties its rows to people")
    for other, link in _look_ups(own, keys):
        if link.columns[0] in (*other.named_after_people, *other.declared):
            raise _refusal(own, f"{link.keys[0]!r} is the key of the people in {other.title}")
    for column, reading in own.readings.items():
        if what := _personal(reading):
            raise _refusal(
                own, f"{column!r} holds {what}", "If it is about nobody, take that column out"
            )
    if traits := _traits_of_people(own):
        cause = f"{' and '.join(map(repr, traits))} show that its rows are people"
        raise _refusal(own, cause, "If they are not, take those columns out")


def refuse_references(own: KeyColumns, members: Sequence[Member], keys: Tables) -> None:
    """Refuse a public table that holds the keys of people or of their rows, under any name."""
    looked_up = {link.keys[0] for _, link in _look_ups(own, keys)}
    is_list = bool(looked_up) or _lists_things(own) or _is_used(own, members, keys)
    real = {
        f"{key!r} in {member.title}": Spellings(keys[member.name](key))
        for member in members
        for key in _identifying(member, keys[member.name])
    }
    named, denied = own.named_after_people, own.said.not_persons
    doubts: dict[str, str] = {}
    for column in (column for column in own.readings if column not in looked_up):
        held, reading = Spellings(own(column)), own.readings[column]
        for whose, theirs in real.items():
            if are_keys(held, theirs):
                raise _refusal(own, f"{column!r} holds values of {whose}")
            if column in denied or reading.column.kind is Kind.DATE:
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
    _refuse_headings(own, real)


def _measures(reading: Reading) -> bool:
    has_fractions = not reading.column.is_label and bool((reading.values % 1 > 0).any())
    return has_fractions or headings.named(reading.column.name, headings.QUANTITY, headings.AGE)


def _refuse_headings(own: KeyColumns, real: Mapping[str, Spellings]) -> None:
    """A table may have a column for each person, as one of genes does."""
    names = [name for name in own.readings if any(map(str.isdigit, name))]
    if len(names) < 3 or any(name in own.said.not_persons for name in names):
        return
    held = Spellings(pl.Series(names))
    for whose, theirs in real.items():
        if mention_keys(held, theirs) or list(drawn_from(held, theirs, is_list=True)):
            # The heading is not quoted, since it may be somebody's key.
            raise _doubt(own, f"its headings seem to be values of {whose}", "one of them")


def _doubt(own: KeyColumns, cause: str, where: str) -> InputError:
    way = "If they agree only by chance, say that it is no person's key"
    return _refusal(own, cause, way, f" (person = false for {where})")


def _look_ups(own: KeyColumns, keys: Tables) -> Iterator[tuple[KeyColumns, Link]]:
    """The tables that refer to a public one, and how. A bare `id` that both have is no link."""
    for other in keys.values():
        links = [link for link in _found_links(other, [own]) if not is_bare(link.columns[0])]
        yield from ((other, link) for link in links[:1])


def _found_links(child: KeyColumns, parents: Iterable[KeyColumns]) -> list[Link]:
    """Those that the names and values show, whatever the schema says."""
    child, *parents = (replace(table, choices=Choices()) for table in (child, *parents))
    return candidate_links(child, {parent.name: parent for parent in parents})


def _refusal(own: KeyColumns, cause: str, other_way: str = "", in_schema: str = "") -> InputError:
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
    if not describes and (is_named or are_personal_names(labels)):
        return "personal names"
    return None


def _traits_of_people(own: KeyColumns) -> tuple[str, ...]:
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


def _lists_things(own: KeyColumns) -> bool:
    """Whether each row has a name of its own and no date, as an event would, or is a calendar's."""
    dates = [r.values for r in own.readings.values() if r.column.kind is Kind.DATE]
    if dates:
        steps = (np.diff(np.sort(each)) for each in dates if own.rows > FLOORS.show)
        return any(s.min() > 0 and s.min() >= NEARLY_ALL * s.max() for s in steps)
    return any(r.column.is_label and own.could_be_key(n) for n, r in own.readings.items())


def _is_used(own: KeyColumns, members: Sequence[Member], keys: Tables) -> bool:
    """Whether a column that describes the people has just the values of one of the table's keys."""
    used = [
        keys[member.name](name)
        for member in members
        for name in keys[member.name].readings.keys() & set(member.source.table.names)
    ]
    ids = [own(name) for name in own.readings if own.could_be_key(name)]
    return any(overlaps(a, b)[0] >= NEARLY_ALL for a in ids for b in used)


def _identifying(member: Member, keys: KeyColumns) -> list[str]:
    """The columns of which a value stands for one person, or for one of their rows."""
    of_rows = (name for name in member.source.identifiers if keys.could_be_key(name))
    return list(dict.fromkeys([*member.keys, *member.source.persons, *of_rows]))


def as_stored(read: Input, given: Given, choices: Choices) -> Input:
    """Reading merges spellings, and drops a few words among numbers. A public table keeps both."""
    texts, readings = stored_texts(given.table, given.options_under(choices)), list(read.readings)
    for j, reading in enumerate(read.readings):
        if (text := texts.get(name := reading.column.name)) is None:
            continue
        lost = text.filter(np.isnan(reading.values)).str.strip_chars().str.to_lowercase()
        if reading.form.dtype == pl.String or not lost.is_in(MISSING_WORDS).all():
            own = read_typed(name, text.cast(pl.Categorical), given.options)
            form = ColumnForm(pl.String(), labelling=reading.form.labelling)
            readings[j] = replace(own, form=form)
    return replace(read, readings=readings)
