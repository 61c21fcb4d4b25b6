"""Give columns names that SPSS and Stata accept."""

import re
import unicodedata
from collections.abc import Sequence

from sosie.table.formats.packages import SPSS, Package

_SPSS_WORDS = re.compile(r"(?i)all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with")
_STATA_WORDS = re.compile(
    r"_(all|b|coef|cons|n|N|pi|pred|rc|se|skip)|byte|double|float|if|in|int|long|strL|str\d+"
    r"|using|with"
)


def variable_names(names: Sequence[str], package: Package) -> list[str]:
    """Each name if it is valid, or else the nearest that is valid and free.

    >>> variable_names(["weight (kg)", "by", "Age", "age"], SPSS)
    ['weight_kg', 'v_by', 'Age', 'age_2']
    """
    fold = str.casefold if package is SPSS else str
    owners = {fold(name): name for name in reversed(names) if _valid(name, package)}
    chosen = []
    for name in names:
        candidate, count = name, 1
        if owners.get(fold(name)) != name:
            plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
            stem = "_".join(re.findall("[A-Za-z0-9]+", plain))[:25]
            candidate = stem = stem if _valid(stem, package) else f"v_{stem}".rstrip("_")
            while fold(candidate) in owners:
                count += 1
                candidate = f"{stem}_{count}"
            owners[fold(candidate)] = name
        chosen.append(candidate)
    return chosen


def _valid(name: str, package: Package) -> bool:
    if package is SPSS:
        shaped = re.fullmatch(r"[^\W\d_][\w.$#@]*(?<!\.)", name)
        return bool(shaped) and len(name.encode()) <= 64 and not _SPSS_WORDS.fullmatch(name)
    shaped = re.fullmatch(r"[^\W\d_]\w*", name)
    return bool(shaped) and len(name.encode()) <= 32 and not _STATA_WORDS.fullmatch(name)
