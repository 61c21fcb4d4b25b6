"""The rules between columns as sentences, for `sosie inspect` and for the notes of a release."""

from collections.abc import Sequence

from sosie.notes import Note
from sosie.phrases import listed, several
from sosie.rules.rule import Derivation, Rule
from sosie.table import Table


def in_sentences(rules: Sequence[Rule]) -> list[str]:
    """One sentence for all the rules that say the same of one column."""
    alike: dict[tuple[str, str], list[Rule]] = {}
    for rule in rules:
        alike.setdefault(rule.phrase[:2], []).append(rule)
    return [
        f"{group[0].phrase._replace(about=listed([rule.phrase.about for rule in group]))}."
        for group in alike.values()
    ]


def kept_note(rules: Sequence[Rule], table: Table) -> Note:
    """Which columns the rules forced."""
    computed = {table.columns[r.columns[0]].owner for r in rules if isinstance(r, Derivation)}
    bound = {
        table.columns[j].owner for r in rules if not isinstance(r, Derivation) for j in r.columns
    }
    owners = dict.fromkeys(column.owner for column in table.columns)
    effects = [
        f"{verb}{'s' * (len(rules) == 1)} {several([name for name in owners if name in names])}"
        for verb, names in (("set", computed), ("restrict", bound - computed))
        if names
    ]
    count = "1 rule" if len(rules) == 1 else f"{len(rules)} rules"
    text = f"Kept {count} between columns, which {', and '.join(effects)}"
    lists = f"lists {'it' if len(rules) == 1 else 'them'}."
    return Note("rules", f"{text}; `sosie inspect` {lists}", on_page=f"{text}; Columns {lists}")
