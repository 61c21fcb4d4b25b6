"""The note that says what was found of a table's person, link, keys and time."""

from collections.abc import Iterator, Sequence

from sosie.notes import Note
from sosie.phrases import listed, quoted, several
from sosie.table.columns.choices import Choices
from sosie.table.columns.schema import Kind
from sosie.table.linked.members import Member
from sosie.table.linked.study import Place, Study
from sosie.table.linked.timing import why_no_time


def describe_member(
    member: Member, study: Study, choices: Choices, before: Sequence[Member] | None
) -> Note:
    """`before` has the tables that come before it, if it is one of several."""
    rows, doubt = _rows(member, before is not None)
    rows = rows if before is None else f"{member.title}: {rows}"
    rest = "".join([*_computed(member, study), _time(member, study, choices)])
    on_page = doubt and " If they are different people, say so under Columns."
    note = Note("linked", rows + doubt + rest, on_page=rows + on_page + rest)
    if before is not None:
        repeated = {place for other in before for _, place in other.placed}
        kept = (study.column(place).owner for _, place in member.placed if place not in repeated)
        note.table, note.holds = member.name, (*kept, *member.source.identifiers)
    return note


def _rows(member: Member, is_one_of_several: bool) -> tuple[str, str]:
    """Whose the rows are, and what to do if that is wrong."""
    person = member.person_keys
    if member.links:
        owners = (
            ("a person" if k.to_person else f"a row of {k.parent!r}", k) for k in member.links
        )
        ways = [f"{owner}, by {several(link.columns)}" for owner, link in owners]
        return f"Each row belongs to {', or else to '.join(ways[: len(member.parts)])}.", ""
    if not member.groups:
        return "Each row is one person" + (f", by {person[0]!r}." if person else "."), ""
    if person:
        doubt = "" if is_one_of_several else " If they are not, set person = false in a schema."
        return f"Rows with the same {person[0]!r} are protected as one person.", doubt
    return (
        f"Rows that agree in {several(member.groups[0][:4])} are protected as one person. The "
        "result has no key either: a person's rows follow each other.",
        " If they are different people, set person = false for those columns in a schema.",
    )


def _computed(member: Member, study: Study) -> Iterator[str]:
    linking = {name for link in member.links for name in link.columns}
    if names := [name for name in member.keys if name not in linking]:
        yield f" The values of {several(names)} are made up."
    if member.sequences:
        yield f" {several([each.name for each in member.sequences])} is numbered anew."
    totals = {Place(i, t.column) for i, level in enumerate(study.levels) for t in level.totals}
    if names := [*{column.name: None for column, place in member.placed if place in totals}]:
        yield (
            f" The values of {several(names)} are added up from the new rows, cut short if extreme."
        )


def _time(member: Member, study: Study, choices: Choices) -> str:
    level = study.levels[member.levels[0]]
    if not level.clock:
        if any(
            c.kind is Kind.DATE and place.level == level.parent != 0 for c, place in member.placed
        ):
            return " Rows with the same parent share their date."
        reason = why_no_time(level, choices)
        said = f" No column is a time, so rows keep the order of the file: {reason}."
        return said if level.position.any() else ""
    said = " to ".join(repr(level.table.columns[j].name) for j in level.clock.columns)
    for word, places in (("before", level.clock.starts), ("after", level.clock.ends)):
        # A trial has a dozen dates that say nearly the same, so only the first are named.
        names = [study.column(place).name for place in places]
        some = quoted(names, 2) if names[3:] else listed(map(repr, names), "or")
        said += f", never {word} {some}" if names else ""
    return f" The time is {said}."
