"""Turn the formulas that `--keep` and `--check` name into models, with notes on what they omit.

In linked tables, a model is of the rows of the highest table that has all its columns. A formula
such as `. ~ arm` becomes one model for each other column.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from sosie.errors import InputError
from sosie.notes import Note
from sosie.phrases import listed
from sosie.stats.design import YES
from sosie.stats.formulas import (
    EVERY,
    Condition,
    Expansion,
    Formula,
    as_it_is,
    in_one_unit,
    parse_formula,
    refuse,
    spell_name,
)
from sosie.stats.safe_coefficients import fit_safely
from sosie.table.columns.schema import Column, Table
from sosie.table.linked.profiles import common_labels
from sosie.table.linked.study import Study

MOST_MODELS = 300
"""Of one formula. Each is fitted several times in a run, and costs the calibration some targets."""


def read_models(text: str, real: Table) -> tuple[Formula, ...]:
    """The model of a formula or, for `. ~ arm`, one for each column that can be fitted.

    Raises `InputError`.
    """
    found = _on_each_level(text, real)
    if found[0].outcome == EVERY:
        return _expanded(found, real)
    # The first is the highest level that has all the columns, and those below it inherit them.
    study, level = real.study, found[0].level
    if other := next((f for f in found if level not in study.lineage(f.level)), None):
        both = " and ".join(repr(study.levels[i].name) for i in (level, other.level))
        refuse(text, f"fits the columns of both {both}. Rename a column in one of them.")
    return (in_one_unit(found[0], study.joined(level) if level else real),)


def _on_each_level(text: str, real: Table) -> list[Formula]:
    """The formula on each level whose rows have all its columns, from the people down."""
    study, found = real.study, []
    for i in range(len(study.levels)):
        columns = [study.column(place) for place in study.places(i)] if i else real.columns
        with suppress(InputError):
            formula = parse_formula(text, columns, keys=_keys(study, study.lineage(i)[:-1]))
            found.append(replace(formula, level=i))
    if not found:
        columns = [*real.columns, *(c for level in study.levels[1:] for c in level.table.columns)]
        parse_formula(text, columns, keys=_keys(study, range(len(study.levels))))
        refuse(
            text,
            "mixes columns that no row has together, or groups rows by their own key. Take the "
            "columns of one table, and the columns and keys of those that it hangs from.",
        )
    return found


def _keys(study: Study, levels: Sequence[int]) -> dict[str, int]:
    return {key: i for i in levels for key in study.levels[i].keys}


def _expanded(patterns: list[Formula], real: Table) -> tuple[Formula, ...]:
    """Each column is modelled once, on the highest level that has it and the predictors."""
    text, levels = patterns[0].text, [pattern.level for pattern in patterns]
    study = real.study
    models: list[Formula] = []
    passed_over: list[str] = []
    for pattern in patterns:
        i = pattern.level
        table, person = study.joined(i), study.above(i)
        readable = table if i else real
        is_inherited = i and study.levels[i].parent in levels
        own = study.levels[i].table if is_inherited else table
        for column, values in zip(own.columns, own.values, strict=True):
            if column.name in pattern.reads or column.is_survey_weight:
                continue
            codes = common_labels(values, person).tolist() if column.is_label else []
            before = len(models)
            for model in _about(column, [column.labels[int(code)] for code in codes], pattern):
                with suppress(InputError):
                    models.append(fit_safely(in_one_unit(model, readable), real).coding.formula)
            if len(models) == before:
                passed_over.append(column.name)
            elif len(column.labels) > max(2, len(models) - before):
                passed_over.append(f"some labels of {column.name}")
            if len(models) > MOST_MODELS:
                refuse(text, f"stands for over {MOST_MODELS} models. Name the outcomes one by one.")
    apart = sorted({*range(len(study.levels))}.difference(*map(study.lineage, levels)))
    passed_over += (name for i in apart for name in study.levels[i].table.names)
    if not models:
        refuse(text, "can be fitted for no column. Drop or change a term.")
    return tuple(replace(m, part_of=Expansion(text, tuple(passed_over))) for m in models)


def _about(column: Column, labels: list[str], pattern: Formula) -> Iterator[Formula]:
    """The model of a column or, if it holds labels, of each of these. Of two, one will do."""
    name, rest = spell_name(column.name), pattern.text.removeprefix(".")
    model = replace(pattern, text=name + rest, outcome=as_it_is(column))
    if not column.is_label:
        yield model
    if len(column.labels) == 2:
        labels = sorted(labels, key=lambda label: (label.casefold() in YES, label))[1:]
    for label in labels:
        if label not in column.pooled:
            yield replace(
                model, text=f'{name} == "{label}"{rest}', condition=Condition("==", label)
            )


def model_notes(
    models: Sequence[Formula], real: Table, identifiers: Sequence[str], *, are_kept: bool
) -> Iterator[Note]:
    """What each formula that the user wrote is weighted by, and what it leaves out."""
    for _, parts in groupby(dict.fromkeys(models), lambda model: model.given):
        yield from _notes(list(parts), real, identifiers, are_kept)


def _notes(
    models: list[Formula], real: Table, identifiers: Sequence[str], are_kept: bool
) -> Iterator[Note]:
    first, text, unkept, unshown = models[0], models[0].given, list[str](), list[str]()
    for model in models:
        hidden = fit_safely(model, real).left_out
        with suppress(InputError):
            lost = fit_safely(model, real, by_size=True).left_out if are_kept else ()
            unkept += map(model.qualified, lost)
        unshown += map(model.qualified, hidden)
    for weight in dict.fromkeys(model.weight for model in models if model.weight):
        yield Note("model_weighted", f"The model {text} is weighted by {weight!r}.")
    if first.part_of and (names := [*identifiers, *first.part_of.passed_over]):
        yield Note("model_passed_over", f"The model {text} passes over {listed(names)}.")
    for terms, what in ((unkept, "kept"), ([t for t in unshown if t not in unkept], "shown")):
        if terms:
            yield Note(
                "term_left_out",
                f"In {text}, too few people stand behind all or part of "
                f"{listed(map(repr, terms))}, so that is not {what}.",
            )
