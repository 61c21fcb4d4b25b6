"""From a table as it was read to its risk, with what the estimate assumes."""

import numpy as np

from sosie.arrays import Floats
from sosie.errors import InputError
from sosie.notes import Note
from sosie.options import Model, Progress
from sosie.phrases import quoted
from sosie.table import Source
from sosie.table.columns.people.persons import way_out
from sosie.uniqueness import known as asked
from sosie.uniqueness.assessment import Assessment, Exposure, assess, measure_exposure
from sosie.uniqueness.person import describe
from sosie.uniqueness.sampling import population_size, read_weights

SMALL_SAMPLE = 1_000
_ASSUMED = Note(
    "random_sample",
    "The estimate assumes a simple random sample of the population, one row per person, "
    "without weights.",
)
_SMALL = Note(
    "small_sample",
    f"With under {SMALL_SAMPLE:,} rows the estimate is rough, and so is each row's score.",
)
_SPELLING = Note(
    "spelling",
    "Spell the person's values as the table does: any other spelling counts as a rare value.",
)


def study_risk(
    source: Source,
    population: int | None,
    known: asked.Names | None,
    person: asked.Person | None,
    how: Model,
    seed: int | None,
    progress: Progress,
) -> tuple[Assessment, tuple[Note, ...]]:
    """`source` holds every row of the sample, whose weights may give the `population`."""
    _refuse_repeats(source)
    size, sized = population_size(population, source)
    table = asked.every_column(source)
    # What becomes of a column in a synthetic table has no bearing here.
    notes = [note for note in source.notes if note.code != "role"]
    given = None if person is None else asked.read_person(person, table.names)
    if known is None and given:
        known = list(given)
    elif known is None:
        known = asked.suggest(table, source)
        text = f"Took {quoted(known)} as known to an outsider. Choose with --known."
        notes.append(Note("known_guessed", text))
    people = asked.known_columns(table, known)
    asked.check_sizes(people, size)
    if given:
        given = asked.in_parts(given, source, people.names)
        asked.check_person(given, people.names)
    described = describe(people, given) if given else None
    others, rng = asked.other_columns(table, people, source), np.random.default_rng(seed)
    found = assess(
        how, people, others, source.identifying, size, described, rng, progress, _weights(source)
    )
    notes += _identifier_notes(source, people.names) + sized + assumptions(found.exposure, source)
    if given:
        notes.append(_SPELLING)
    return found, tuple(notes)


def real_rows_exposure(
    source: Source, known: asked.Names, population: int, seed: int | None
) -> Exposure:
    """What releasing the real rows without names would risk."""
    people = asked.known_columns(asked.every_column(source), known)
    asked.check_sizes(people, population)
    return measure_exposure(
        Model.CHAIN, people, population, np.random.default_rng(seed), _weights(source)
    )


def _weights(source: Source) -> Floats | None:
    found = read_weights(source)
    return found[1] if found else None


def assumptions(exposure: Exposure, source: Source) -> list[Note]:
    if exposure.is_exact:
        text = "The table is the whole population, so its figures are counted, not estimated."
        return [Note("whole_population", text)]
    assumed = _ASSUMED
    if found := read_weights(source):
        text = (
            f"The estimate takes {found[0]!r} as the survey weight. It assumes that people were "
            "sampled one by one, not in clusters, and the self-check is unweighted."
        )
        assumed = Note("weighted_sample", text, found[0])
    return [assumed, _SMALL] if exposure.rows < SMALL_SAMPLE else [assumed]


def _refuse_repeats(source: Source) -> None:
    if source.repeated:
        cause = (
            f"People repeat, by {quoted(source.repeated)}, and would pass for their own "
            "look-alikes."
        )
        on_page = "Give one row per person or, if they are different people, say so under Columns."
        raise InputError(f"{cause} {way_out(source.repeated)}", on_page=f"{cause} {on_page}")


def _identifier_notes(source: Source, known: tuple[str, ...]) -> list[Note]:
    notes = []
    if used := [name for name in source.identifiers if name in known]:
        text = f"Used as known, though taken for identifiers: {quoted(used)}."
        notes.append(Note("identifiers_known", text))
    if others := [name for name in source.identifiers if name not in known]:
        text = f"The figures hold only once identifiers are removed: {quoted(others)}."
        notes.append(Note("identifiers_present", text))
    return notes
