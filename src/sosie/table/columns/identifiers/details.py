"""Find names, contact details and identifying numbers inside the cells of a column of text.

One such cell names somebody, whatever the other cells are and however many rows share it.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from sosie.arrays import Bools, Ints
from sosie.disclosure.floors import FLOORS
from sosie.table.columns import headings
from sosie.table.columns.composite.parts import join_parts
from sosie.table.columns.composite.ticks import Ticks
from sosie.table.columns.form import Form
from sosie.table.columns.identifiers.names import naming_somebody
from sosie.table.columns.identifiers.signs import NATIONAL_FORMS, OnePerson, Sign
from sosie.table.columns.schema import Table
from sosie.table.columns.thresholds import NEARLY_ALL


def _alone(*shapes: str) -> str:
    """One of the shapes, but not as a piece of a longer code, a decimal or a sum of money."""
    start = r"(?:^|[^\w.,/+\p{Sc}-]|\pL[.,/]|\pL{4}-|^-)"
    return rf"{start}(?:{'|'.join(shapes)})(?:$|[^\w.,/%-]|[.,/-](?:\D|$))"


_NAME = r"\p{Lu}[\pL'’.-]*"
_ROADS = "street|road|avenue|lane|terrace|crescent|boulevard|blvd|rd|ave"
_ADDRESSES = (
    rf"\b\d{{1,5}}\pL?,? (({_NAME}|\d+(st|nd|rd|th)) ){{1,3}}"
    rf"((?i:{_ROADS}|drive|close|court|place|way|square|gardens|grove|parkway)|St|Dr)\b",
    rf"(?i)\b(at|to|address:?|lives) \d{{1,5}}\pL?,? (\pL+ ){{1,2}}({_ROADS})\b",
    r"(?i)\b\d{1,4}( ?(bis|ter))?,? (rue|avenue|boulevard|chemin|allée|impasse|quai) \pL",
    r"\b((?i:calle|avenida|avda\.?|plaza|paseo|carrer|viale|piazza|vicolo|rua|travessa|praça)|Via)"
    rf" (\p{{Ll}}{{2,5}} ){{0,2}}{_NAME}( \pL+){{0,3}},? \d{{1,4}}\b",
    r"(?i)\pL{2}[ -]?(stra(ss|ß)e|str\.|gasse|allee|straat|laan|gracht|plein) ?\d{1,4}\b",
    r"\p{Lu}\p{Ll}{2,}(weg|platz|damm|kade|dijk) \d{1,4}\pL?\b",
    r"(?i)\b(p\.? ?o\.? box|postfach|postbus|boîte postale) \d",
)
_NO_STREET = (
    r"(?i)\b\d+ (lanes?|wheel|way|or|and|to|days?|weeks?|months?|years?|k?m|miles?)\b"
    r"|\bvia (oral|i[vm]\b|intra|sub)|(arbeits|park|listen|sitz)platz"
)
"""A count, as in `4 Wheel Drive`, and the ordinary words that end like a street."""

_SPELT_AS = (
    ("email addresses", r"[\w.+-]+(@| ?[(\[]at[)\]] ?)([\w-]+\.)+\pL{2}"),
    ("web addresses", r"(?i)\b(facebook|instagram|linkedin|twitter|tiktok)\.com/\S"),
    ("user names", r"(^|\s)@\pL+[._\d]\w"),
    ("national numbers", _alone(*NATIONAL_FORMS)),
    (
        "account or card numbers",
        _alone(r"[A-Z]{2}\d\d( ?[A-Z\d]{4})( ?\d{4}){2}( ?[A-Z\d]){0,18}"),
    ),
    (
        "phone numbers",
        r"\+ ?[1-9]\d{0,2}( ?\(0\))?([ .-]?\(?\d\)?){8,13}\b|\(\d{2,5}\) ?\d{3,5}[ .-]\d{4}\b",
    ),
    ("phone numbers", _alone(r"0[1-9](?:[ .-]\d\d){4}")),
)
_NO_ONES = "|".join(
    [
        r"\b(\d{4}[-/.][01]?\d[-/.][0-3]?\d|[0-3]?\d[-/.][0-3]?\d[-/.](19|20)?\d\d)\b",  # A date
        r"\b[0-3]\d [01]\d (19|20)\d\d\b",  # A date with spaces
        r"\b\d\d?:\d\d(:\d\d)?|\b[0-2]\d[03]0-[0-2]\d[03]0\b",  # A time, or opening hours
        r"(?i:\bchr\w{1,2}:[\d-]+)",  # A place in the genome
        r"(?i:\b(ndc|snomed( ct)?|sct|isbn|ean|gtin|lot|batch)\W{0,3}\d[\d-]+)",  # A thing's code
        r"\b[1-9][\d.,']*( \d{3})* ?[05]0[01] ?[-/] ?[1-9][\d .,']*[0459][09][09]\b",  # A band
        r"\b[1-9]\d{0,2}(([ .,']?\d{3})*[ .,']?000[ .,']?000|([ .,']?999){2,})\b",  # A round sum
        r"\b(19|20)\d\d(\W{1,3}(19|20)\d\d)+\b",  # Years
    ]
)
# Seven digits are the shortest phone numbers in use, and nine the shortest with an area code.
_ANNOUNCED = (
    ("phone numbers", rf"(?i)\b({headings.BEFORE_A_PHONE})\b\D{{0,25}}\d([ .-]?\d){{6}}"),
    (
        "identifying numbers",
        rf"(?i)\b({headings.BEFORE_A_NUMBER})\W{{0,3}}\pL{{0,3}}-?\d([ ./-]?\d){{4}}",
    ),
)
_DIALLED = _alone(
    r"0\d{1,4}[ /-]{0,3}\d(?:[ -]?\d){5,9}", r"(1-)?[2-9]\d\d[ ./-]\d{3}[ .-]\d{4}(x\d+)?"
)
_LONG = _alone(
    r"\d{9,19}",
    r"\d{5,8}[ -]\d{4,8}|\d{2,4}[ -]\d{7,9}|\d\d\.\d{3}\.\d{3}-\w",
    *(rf"(\d{{2,}}{gap})*\d{{3,}}({gap}\d{{2,}}){{2,}}" for gap in (" ", "-")),
    r"\d{2,3}(\.\d{1,3}){3}",
)
_NINE_DIGITS = r"\d([ ./-]{0,3}\d){8}"
_WORTH_A_LOOK = r"@|\Wat[)\]]|\.com/|(\d\D*){5}|\d.* .* \pL|\pL{3}.*\pL{3}\W+\d"


def details_in(name: str, texts: pl.Series, *, coded: bool = False) -> Iterator[tuple[str, Bools]]:
    """Each kind of detail that some of a column's texts hold, and which texts those are.

    Each text is judged alone. In a `coded` column, a long number needs a further sign.

    >>> texts = pl.Series(["ring 0113 496 0123", "500-1000 mg", "seen 2021-03-04 10:30"])
    >>> {kind: held.tolist() for kind, held in details_in("note", texts)}
    {'phone numbers': [True, False, False]}
    """
    places = np.flatnonzero(texts.str.contains(_WORTH_A_LOOK).fill_null(value=False).to_numpy())
    if not len(places):
        return
    text = pl.first().str.replace_all(r"\s+", " ").str.replace_all(r"\p{Pd}", "-")
    figures = text.str.replace_all(_NO_ONES, "_")
    coded = coded and not headings.named(name, headings.CONTACT)
    # Among long codes, one of 13 or 15 bare digits is spelt as a national number by chance.
    spelt = text.str.replace(r"^\d+$", "") if coded else text
    tests = [(kind, spelt.str.contains(shape)) for kind, shape in _SPELT_AS]
    places_only = text.str.replace_all(_NO_STREET, "_")
    tests += [("street addresses", places_only.str.contains(shape)) for shape in _ADDRESSES]
    tests += [(kind, figures.str.contains(shape)) for kind, shape in _ANNOUNCED]
    is_long = figures.str.contains(_NINE_DIGITS)
    # Drugs and tracts have codes that start with 0, as phone numbers do, but without spaces.
    may_be_code = ~figures.str.contains(r"\d \d") & (coded and headings.named(name, headings.CODES))
    tests.append(("phone numbers", is_long & figures.str.contains(_DIALLED) & ~may_be_code))
    if not coded:
        tests.append(("identifying numbers", is_long & figures.str.contains(_LONG)))
    first = pl.coalesce(pl.when(test).then(pl.lit(kind)) for kind, test in tests)
    kinds = texts.gather(places).to_frame().select(first).to_series()
    for kind in kinds.drop_nulls().unique().sort():
        held = np.zeros(len(texts), bool)
        held[places] = (kinds == kind).fill_null(value=False).to_numpy()
        yield kind, held


def details_among(
    name: str, texts: pl.Series, rows: Ints, *, coded: bool = False
) -> dict[str, Bools]:
    """The same with names, for texts that so many `rows` hold, which may show them to be codes."""
    found = dict(details_in(name, texts, coded=coded or _are_codes(name, texts, rows)))
    if (named := naming_somebody(name, texts)).any():
        found["personal names"] = named
    return found


def find_details(table: Table, form: Form, counts: Sequence[Ints] = ()) -> dict[str, Sign]:
    """The sign of each user's column that holds details.

    If the table is a sample, `counts` has the rows of each of its labels in the whole.
    """
    signs: dict[str, Sign] = {}
    for name, texts, rows in _texts(table, form, counts):
        found = details_among(name, texts, rows)
        if found and (name not in signs or signs[name].is_stray):
            holders = rows[np.any([*found.values()], axis=0)]
            kind = max(found, key=lambda kind: rows[found[kind]].sum())
            # A text that occurs once is too rare for any method to show.
            is_stray = holders.max() <= 1 and holders.sum() < FLOORS.show
            reason = f"{kind} in {'a few' if is_stray else 'its'} cells"
            signs[name] = Sign(reason, OnePerson.NEVER, is_stray=is_stray)
    return signs


def _texts(
    table: Table, form: Form, counts: Sequence[Ints]
) -> Iterator[tuple[str, pl.Series, Ints]]:
    """Every text that an output could show, with its user's column and its rows."""
    for j, column in enumerate(table.columns):
        values, layout = table.values[j], form.columns[column.name].layout
        if layout and layout.word:
            yield column.name, pl.Series([layout.word]), np.array([FLOORS.show])
        if layout and isinstance(layout.shape, Ticks):
            parts = [i for i, part in enumerate(table.columns) if part.owner == column.name]
            lists = join_parts(table.select(parts), form)[0]
            column, values = lists.columns[0], lists.values[0]
        elif column.is_label and counts:
            yield column.owner, pl.Series(column.labels, dtype=pl.String), counts[j][:-1]
            continue
        if column.is_label:
            held, rows = np.unique(values[~np.isnan(values)].astype(np.int64), return_counts=True)
            yield column.owner, pl.Series(column.labels, dtype=pl.String).gather(held), rows


def _are_codes(name: str, texts: pl.Series, rows: Ints) -> bool:
    """Whether nearly every row has a long number, as in a list of drugs, and many share each.

    Under a name such as `drug`, most rows are enough. The commonest text without a number is set
    aside, as a filler.
    """
    numbered = texts.str.contains(r"\d{4}").to_numpy()
    others = rows[~numbered].sum() - rows[~numbered].max(initial=0)
    if headings.named(name, headings.CODES):
        return bool(rows[numbered].sum() > max(others, 1) and numbered.sum() > 2)
    shared = numbered & (rows >= FLOORS.show)
    return bool(shared.sum() > 2 and rows[numbered].sum() * (1 - NEARLY_ALL) >= others)
