"""Identifiers that their spelling gives away."""

import polars as pl

EMAIL = r"[\w.+-]+@[\w-]+\.\w"
URL = r"(?i)^(https?://|www\.)\S+$"
IP_ADDRESS = r"(?i)^((\d{1,3}\.){3}\d{1,3}|([0-9a-f]{0,4}:){3,7}[0-9a-f]{1,4})$"
ACCOUNT = r"^([A-Z]{2}\d\d( ?[A-Z0-9]){11,30}|\d{4}([ -]?\d){11,15})$"
UUID = r"(?i)^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}[0-9a-f]*$"
NATIONAL_NUMBER = "^({})$".format(
    "|".join(
        [
            r"\d{3}-\d\d-\d{4}",  # United States
            r"[A-Z]{2}( ?\d\d){3} ?[A-D]",  # United Kingdom
            r"[12] ?\d\d ?[01]\d ?\d[\dAB] ?\d{3} ?\d{3}( ?\d\d)?",  # France
            r"[\dXYZ]\d{7}-?[A-Z]",  # Spain
            r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]",  # Italy
            r"\d{3}\.\d{3}\.\d{3}-\d\d",  # Brazil
            r"\d\d\.\d\d\.\d\d-\d{3}\.\d\d",  # Belgium
            r"756\.\d{4}\.\d{4}\.\d\d",  # Switzerland
        ]
    )
)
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


def mostly(labels: pl.Series, shape: str) -> bool:
    """Labels count once each, so that a filler weighs little however many rows hold it."""
    return bool(labels.str.contains(shape).sum() * 2 >= len(labels))
