"""The names of months, in English, French, German, Spanish and Italian."""

import polars as pl

_FRENCH = "janvier février mars avril mai juin juillet août septembre octobre novembre décembre"
_FRENCH_SHORT = "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc."
_ENGLISH = "january february march april may june july august september october november december"
_OTHERS = (
    "januar februar märz april mai juni juli august september oktober november dezember",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
)
_UNACCENTED = str.maketrans("éû", "eu")
_SPELLINGS = [
    tuple(names.split())
    for names in (
        " ".join(name[:3] for name in _ENGLISH.split()),
        _ENGLISH,
        _FRENCH,
        _FRENCH_SHORT,
        _FRENCH_SHORT.replace(".", ""),
        _FRENCH.translate(_UNACCENTED),
        _FRENCH_SHORT.replace(".", "").translate(_UNACCENTED),
        *_OTHERS,
        *(" ".join(name[:3] for name in names.split()) for names in _OTHERS),
    )
]
_NUMBERS = {name.rstrip("."): n for names in _SPELLINGS for n, name in enumerate(names, start=1)}


def month_numbers(names: pl.Series) -> pl.Series:
    """1 to 12, or null for a word that is no month."""
    bare = names.str.to_lowercase().str.strip_chars_end(".")
    return bare.replace_strict(_NUMBERS, default=None, return_dtype=pl.Int64)


def month_names(seen: pl.Series) -> tuple[str, ...]:
    """All twelve names, in the language, length and letter case of those `seen`."""
    words = set(seen.drop_nulls().unique())
    choices = [
        tuple(map(case, names))
        for names in _SPELLINGS
        for case in (str.capitalize, str.lower, str.upper)
    ]
    return max(choices, key=lambda names: len(words.intersection(names)))
