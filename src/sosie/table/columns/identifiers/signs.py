"""Tell from one column's name and values whether it is an identifier, such as a patient's number.

The answer is a `Sign`: the reason to give, and whether rows that share a value are one person.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np
import polars as pl

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.table.columns import headings
from sosie.table.columns.cells import SAMPLE
from sosie.table.columns.identifiers.names import (
    FIRST_NAMES,
    SURNAMES,
    are_personal_names,
    are_spelt_as_names,
    can_only_be_names,
)
from sosie.table.columns.schema import Column, Kind
from sosie.table.columns.thresholds import CERTAIN, LEAST_COUNT, NEARLY_ALL

EMAIL = r"[\w.+-]+@[\w-]+\.\w"
URL = r"(?i)^(https?://|www\.)\S+$"
IP_ADDRESS = r"(?i)^((\d{1,3}\.){3}\d{1,3}|([0-9a-f]{0,4}:){3,7}[0-9a-f]{1,4})$"
ACCOUNT = r"^([A-Z]{2}\d\d( ?[A-Z0-9]){11,30}|\d{4}([ -]?\d){11,15})$"
UUID = r"(?i)^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}[0-9a-f]*$"
NATIONAL_FORMS = (
    r"\d{3}-\d\d-\d{4}",  # United States
    r"[A-Z]{2}( ?\d\d){3} ?[A-D]",  # United Kingdom
    r"[12] ?\d\d ?[01]\d ?\d[\dAB] ?\d{3} ?\d{3}( ?\d\d)?",  # France
    r"[\dXYZ]\d{7}-?[A-Z]",  # Spain
    r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]",  # Italy
    r"\d{3}\.\d{3}\.\d{3}-\d\d",  # Brazil
    r"\d\d\.\d\d\.\d\d-\d{3}\.\d\d",  # Belgium
    r"756\.\d{4}\.\d{4}\.\d\d",  # Switzerland
)
NATIONAL_NUMBER = f"^({'|'.join(NATIONAL_FORMS)})$"
PHONE = r"^([+(0]([ ()./-]{0,2}\d){8,14}|\d{3}[ .-]\d{3}[ .-]\d{3,4})( ?(x|ext\.?) ?\d+)?$"
_WAY = (
    r"\b(street|st|road|rd|avenue|ave?|lane|ln|drive|way|close|court|place|square|terrace|crescent"
    r"|boulevard|blvd|bd|rue|chemin|all[ée]e|impasse|quai|route|calle|avenida|avda|plaza|paseo"
    r"|carrer|camino|via|viale|piazza|corso|vicolo|rua|travessa|pra[çc]a|largo|estrada)\b"
    r"|(stra(ss|ß)e|str\.|weg|gasse|platz|allee|damm|straat|laan|plein|gracht|kade|dijk)"
)
STREET = rf"(?i)^\d+\w?,? (.* )?({_WAY})|({_WAY})( .*)?,? \d+\w?(,| |$)"
POSTCODE = (
    r"^([A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|\d{4} ?[A-Z]{2}|[A-Z]\d[A-Z] \d[A-Z]\d|\d{4,5}-\d{3})$"
)
CODE = r"^\S*\d\S*$"
SENTENCE = r"^(\S+\s+){4}\S"


class OnePerson(Enum):
    """Whether rows that share a value are one person."""

    SURELY = auto()
    LIKELY = auto()
    """Unless their sex or age says otherwise."""
    PERHAPS = auto()
    """If their age says so too: namesakes share a name, and families a phone."""
    NEVER = auto()


@dataclass(frozen=True)
class Sign:
    """A sign that `needs_few` holds only if few people share each value, however many rows do.

    One that `is_stray` lies in a few cells, which no method shows, so the column can stay.
    """

    reason: str
    one_person: OnePerson
    needs_few: bool = False
    is_stray: bool = False


# Each spelling, with the fewest different values that must show it.
_SPELLINGS = (
    (EMAIL, 1, Sign("email addresses", OnePerson.LIKELY)),
    (NATIONAL_NUMBER, 1, Sign("national numbers", OnePerson.LIKELY)),
    (IP_ADDRESS, LEAST_COUNT, Sign("IP addresses", OnePerson.PERHAPS)),
    (URL, LEAST_COUNT, Sign("web addresses", OnePerson.PERHAPS)),
    (PHONE, LEAST_COUNT, Sign("phone numbers, or the like", OnePerson.PERHAPS)),
    (ACCOUNT, LEAST_COUNT, Sign("account or card numbers", OnePerson.PERHAPS)),
    (STREET, LEAST_COUNT, Sign("street addresses", OnePerson.PERHAPS)),
)


def find_sign(column: Column, values: Floats) -> Sign | None:
    """Why the column is an identifier, if it is. Its name is asked first, then its values."""
    if column.kind not in (Kind.LABEL, Kind.WHOLE):
        return None
    held, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if not len(held):
        return None
    name = column.name
    if _names_a_person(column, held, counts):
        # Laboratories and registries draw their numbers, and may give one twice.
        is_drawn = headings.named(name, headings.RECORD) and _meet_by_chance(column, held, counts)
        one_person = OnePerson.LIKELY if is_drawn else OnePerson.SURELY
        return Sign("named like a person's number", one_person)
    by_values = _text_sign if column.is_label else _number_sign
    sign = by_values(column, held, counts) or _heading_sign(column, held, counts)
    if sign is None or sign.one_person is OnePerson.NEVER:
        return sign
    if headings.named(name, headings.BARE_KEY):
        return Sign(sign.reason, OnePerson.SURELY)
    shared = headings.named(name, headings.GROUP, headings.DESCRIPTION)
    return replace(sign, one_person=OnePerson.PERHAPS) if shared else sign


def still_holds(sign: Sign, values: Floats, person: Ints) -> bool:
    """Whether a sign still holds, now that each row's person is known."""
    if not sign.needs_few:
        return True
    known = ~np.isnan(values)
    held = np.unique(np.stack([values[known], person[known]]), axis=1)[0]
    return _mostly_rare(np.unique(held, return_counts=True)[1])


def sample_labels(column: Column) -> pl.Series:
    return pl.Series(column.labels[:: 1 + len(column.labels) // SAMPLE], dtype=pl.String)


def _names_a_person(column: Column, held: Floats, counts: Ints) -> bool:
    if headings.named(column.name, headings.QUANTITY) or len(held) < 3:
        return False
    # A rank within a household, or a number of children.
    tails_off = not column.is_label and held[-1] <= 30 and counts.max() > 5 * counts[-1]
    if tails_off and counts[0] == counts.max():
        return False
    coded = not column.is_label or mostly(sample_labels(column), CODE)
    if headings.named(column.name, headings.PERSON_ID):
        return coded or len(held) >= LEAST_COUNT
    named = headings.named(column.name, headings.PERSON_NUMBER, headings.PERSON, headings.BARE_KEY)
    return named and coded and len(held) >= LEAST_COUNT and not tails_off


def _mostly_rare(counts: Ints) -> bool:
    """Where most people share their value with many others, it names a site or a drug."""
    rest = np.sort(counts)[:-1]
    return bool(rest[rest < FLOORS.show].sum() * 2 > rest.sum())


def _text_sign(column: Column, held: Floats, counts: Ints) -> Sign | None:
    name, labels, describes = column.name, sample_labels(column), headings.describes(column.name)
    if len(held) >= LEAST_COUNT and _is_free_text(column, held, counts):
        return Sign("free text", OnePerson.NEVER)
    for shape, least, sign in _SPELLINGS if labels.str.contains(r"[\d@.:]").any() else ():
        is_drug_code = describes and shape in (PHONE, ACCOUNT)
        if len(held) >= least and not is_drug_code and mostly(labels, shape):
            return sign
    if describes:
        return None
    if (len(held) >= 3 and headings.named(name, headings.NAME)) or are_spelt_as_names(name, labels):
        return Sign("personal names", OnePerson.PERHAPS)
    if not headings.named(name, headings.THING) and are_personal_names(labels):
        is_plain = headings.named(name, headings.SOMEBODY) or can_only_be_names(labels)
        return Sign("personal names", OnePerson.PERHAPS, needs_few=not is_plain)
    if len(held) < LEAST_COUNT or mostly(labels, POSTCODE):
        return None
    if _mostly_rare(counts) and mostly(labels, UUID):
        return Sign("random keys", OnePerson.LIKELY)
    # The commonest text is set aside: it is often a filler such as "none" or "unknown".
    rest = np.sort(counts)[:-1]
    alone = np.count_nonzero(rest == 1)
    if alone >= (0.5 if alone >= 50 else 0.8) * rest.sum() and alone * 10 >= counts.sum():
        coded = mostly(labels, CODE) and not headings.named(name, headings.CONTACT)
        by_chance = _meet_by_chance(column, held, counts)
        one_person = OnePerson.LIKELY if coded and not by_chance else OnePerson.PERHAPS
        return Sign("a different text for most rows", one_person)
    return None


def _meet_by_chance(column: Column, held: Floats, counts: Ints) -> bool:
    """Whether numbers are scattered, and repeat no more than freely drawn ones would."""
    if column.is_label:
        numbers = pl.Series(column.labels, dtype=pl.String).cast(pl.Int64, strict=False)
        held = numbers.drop_nulls().sort().to_numpy()
        if len(held) < NEARLY_ALL * len(column.labels):
            return False
    spacing = np.diff(held)
    repeats = counts.sum() - len(counts)
    return bool(np.mean(spacing == 1) < 0.6 and 0 < repeats <= 2 * _expected_repeats(spacing))


def _expected_repeats(spacing: Floats) -> float:
    """Among values drawn freely, two neighbours g steps apart suggest about 1/g of a repeat."""
    return float((1 / (1 + spacing)).sum()) / 2


def _is_free_text(column: Column, held: Floats, counts: Ints) -> bool:
    labels = sample_labels(column)
    if headings.named(column.name, headings.REMARK) and mostly(labels, r"\pL\s+\S"):
        return _mostly_rare(counts) or np.sum(counts == 1) * 2 >= max(len(counts), 2 * LEAST_COUNT)
    if not mostly(labels, SENTENCE) or not mostly(labels, r"\pL{3}") or mostly(labels, STREET):
        return False
    # Short fillers, however many, say nothing about the sentences.
    long = pl.Series(column.labels).str.contains(SENTENCE).to_numpy()
    written = np.sort(counts[long[held.astype(np.int64)]])[:-1]
    least = NEARLY_ALL if headings.describes(column.name) else 0.5
    return bool((written == 1).sum() >= least * written.sum())


def _number_sign(column: Column, held: Floats, counts: Ints) -> Sign | None:
    if len(held) < LEAST_COUNT or headings.describes(column.name):
        return None
    if counts.max() >= FLOORS.show and np.sort(counts)[-2] <= 2:
        # A lone common value among numbers that do not repeat is a filler, such as 0 or 99999.
        usual = counts < counts.max()
        held, counts = held[usual], counts[usual]
    repeats = int(counts.sum()) - len(held)
    # Numbers that are handed out never repeat, however closely they are packed.
    spacing = np.diff(held) / (column.step or 1)
    expected = _expected_repeats(spacing)
    if repeats == 0 and (expected >= CERTAIN or (spacing == 1).mean() >= NEARLY_ALL):
        return Sign("a different whole number for each row", OnePerson.LIKELY)
    if expected >= 2 * CERTAIN and repeats * 5 <= expected:
        return Sign("a different whole number for almost every row", OnePerson.LIKELY)
    # Phones, cards and national numbers have a fixed length, which amounts this large do not.
    fixed = held[0] >= 10**8 and len(f"{held[0]:.0f}") == len(f"{held[-1]:.0f}")
    measured = headings.named(column.name, headings.MOMENT, headings.QUANTITY)
    if fixed and column.step == 1 and _mostly_rare(counts) and not measured:
        is_contact = headings.named(column.name, headings.CONTACT)
        one_person = OnePerson.PERHAPS if is_contact else OnePerson.LIKELY
        return Sign("long numbers of one length, each held by few rows", one_person)
    return None


def _heading_sign(column: Column, held: Floats, counts: Ints) -> Sign | None:
    """A heading that only hints at an identifier is believed if few rows share each value."""
    is_other = headings.named(column.name, headings.QUANTITY, headings.DESCRIPTION)
    if len(held) < LEAST_COUNT or is_other or not _mostly_rare(counts):
        return None
    size = np.inf if column.is_label else np.median(held)
    is_serial = size >= 1000 and len(held) >= 0.8 * counts.sum()
    for pattern, fits, what, one_person in (
        (headings.KEY, True, "an identifier", OnePerson.LIKELY),
        (headings.CONTACT, size >= 10**6, "contact details", OnePerson.PERHAPS),
        (headings.ANY_NAME, column.is_label, "a name", OnePerson.PERHAPS),
        (headings.NUMBERING, is_serial, "a record number", OnePerson.LIKELY),
    ):
        if fits and headings.named(column.name, pattern):
            return Sign(f"named like {what}, with many different values", one_person)
    return None


def mostly(labels: pl.Series, shape: str) -> bool:
    """Labels count once each, so that a filler weighs little however many rows hold it."""
    return bool(labels.str.contains(shape).sum() * 2 >= len(labels))


_ANSWERS = (
    ("male", "female", "man", "woman", "homme", "femme", "männlich", "weiblich", "hombre", "mujer"),
    ("yes", "true", "false", "oui", "non", "ja", "nein", "sí"),
    ("n/a", "null", "none", "unknown"),
)


def reads_as_a_person(names: pl.Series) -> bool:
    """Whether these column names are likelier the cells of a row, in a file without a header."""
    names = names.str.strip_chars()
    shapes = (NATIONAL_NUMBER, URL, IP_ADDRESS, PHONE, ACCOUNT, UUID)
    if any(names.str.contains(shape).any() for shape in shapes):
        return True
    spelt = [headings.words(name) for name in names]
    named = [set(words.split()) for words in spelt if 0 < words.count(" ") < 3]
    if any(words & FIRST_NAMES and words & SURNAMES for words in named):
        return True
    # Each of the rest may well head a column, so it takes two kinds of sign, and no known heading.
    known = (headings.ANY_NAME, headings.KEY, headings.AGE, headings.QUANTITY, headings.WAVE)
    if any(headings.named(name, *known) for name in names):
        return False
    whole = names.str.to_lowercase()
    signs = (
        any(words.partition(" ")[0] in FIRST_NAMES for words in spelt),
        whole.is_in(SURNAMES).any(),
        # Counts and dummy variables come in sets, such as male and female. A person has one.
        *(whole.is_in(answers).sum() == 1 for answers in _ANSWERS),
        names.str.contains(STREET).any(),
    )
    return sum(signs) > 1
