"""Tell the columns that point at a person from those that describe one."""

import re
import unicodedata

import numpy as np
import polars as pl

from sosie.arrays import Floats, Ints
from sosie.table.schema import FEW_PEOPLE, Column, Kind

_HOLDER = "p|pt|pat|patient|person|subj|subject|user|client|customer|case|record|sample|row|resp"
_KEY = re.compile(
    rf"\b(u?(?:{_HOLDER})?id(?:num|no|nr)?|uuid|guid|identifier|identifiant|matricule"
    r"|mrn|ssn|nir|nhs|iban|passport|passeport)\b"
)
_PERSON = re.compile(rf"\b({_HOLDER}|participant|respondent) ?id\b")
_CONTACT = re.compile(
    r"\b((?:first|last|full|sur|fore|user)?name|nom|prenom|nombre completo|apellidos?|vorname"
    r"|nachname|e?mail|courriel|(?:tele)?phone|tel|telefono?|mobile|fax|add?resse?)\b"
)
_NUMBERING = re.compile(
    rf"\b((?:{_HOLDER})?(?:number|num|no|nr)|numero|nummer|code|key|ref|reference|serial"
    r"|index|account|dossier)$|^(numero|n°|no|nr)\b(?! of\b)"
)
_QUANTITY = re.compile(r"\b(count|amount|bill|cost|price|minutes|calls|score|total|of)\b")
_MOMENT = re.compile(r"time|date|epoch|\b(at|ts)$")
EMAIL = r"[\w.+-]+@[\w-]+\.\w"
_CERTAIN = 12.0
"""So many repeats expected of a measurement, and none found, is a chance of 6 in a million."""


def named_as_identifier(name: str) -> bool:
    words = _words(name)
    return bool(_KEY.search(words) or _CONTACT.search(words)) and not _QUANTITY.search(words)


def why_identifier(column: Column, values: Floats) -> str:
    """The reason to leave the column out, or "" if there is none."""
    if column.kind not in (Kind.LABEL, Kind.WHOLE):
        return ""
    held, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if not len(held):
        return ""
    if column.is_label and _mostly_emails(column, counts):
        return "email addresses"
    if len(held) < FEW_PEOPLE:
        return ""
    if reason := (_text_sign(counts) if column.is_label else _number_sign(column, held, counts)):
        return reason
    return _name_sign(column, held, counts)


def _name_sign(column: Column, held: Floats, counts: Ints) -> str:
    words = _words(column.name)
    if _QUANTITY.search(words):
        return ""
    size = np.inf if column.is_label else np.median(held)
    named = _KEY.search(words) or (_CONTACT.search(words) and size >= 10**6)
    # Where most people share their value with many others, it names a site or a drug.
    personal = counts[counts < FEW_PEOPLE].sum() * 2 > counts.sum()
    if named and (personal or _PERSON.search(words)):
        return "named like an identifier, with many different values"
    if _NUMBERING.search(words) and size >= 1000 and len(held) >= 0.8 * counts.sum():
        return "named like a record number, and different for almost every row"
    return ""


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    plain = "".join(c for c in unicodedata.normalize("NFD", spaced) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[a-z°]+", plain.lower()))


def _mostly_emails(column: Column, counts: Ints) -> bool:
    emails = pl.Series(column.labels).str.contains(EMAIL).to_numpy()
    return bool(counts[emails].sum() * 2 > counts.sum())


def _text_sign(counts: Ints) -> str:
    # The commonest text is set aside: it is often a filler such as "none" or "unknown".
    rest = np.sort(counts)[:-1]
    alone = np.count_nonzero(rest == 1)
    if alone >= (0.5 if alone >= 50 else 0.8) * rest.sum() and alone * 10 >= counts.sum():
        return "a different text for most rows"
    return ""


def _number_sign(column: Column, held: Floats, counts: Ints) -> str:
    repeats = int(counts.sum()) - len(held)
    # Among values drawn freely, two neighbours g steps apart suggest about 1/g of a repeat.
    # Numbers that are handed out never repeat, however closely they are packed.
    spacing = np.diff(held) / (column.step or 1)
    expected = float((1 / (1 + spacing)).sum()) / 2
    if repeats == 0 and (expected >= _CERTAIN or (spacing == 1).mean() >= 0.9):
        return "a different whole number for each row"
    if expected >= 2 * _CERTAIN and repeats * 5 <= expected:
        return "a different whole number for almost every row"
    # Phones, cards and national numbers have a fixed length, which amounts this large do not.
    fixed = held[0] >= 10**8 and len(f"{held[0]:.0f}") == len(f"{held[-1]:.0f}")
    if (
        fixed
        and column.step == 1
        and repeats < len(held)
        and not _MOMENT.search(_words(column.name))
    ):
        return "long numbers of one length, different for most rows"
    return ""
