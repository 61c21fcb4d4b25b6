"""The way in: from a table as it was read to its assessment, with notes on what that assumes."""

import numpy as np

from sosie.errors import InputError
from sosie.notes import Note
from sosie.options import Model, Progress
from sosie.phrases import quoted
from sosie.stats.parallel import single_threaded_algebra
from sosie.table import Source, Table
from sosie.table.columns.people.persons import way_out
from sosie.table.source import require_rows
from sosie.uniqueness import known as asked
from sosie.uniqueness.assessment import Assessment, Exposure, assess, exposure_of
from sosie.uniqueness.person import Person, describe, read_person
from sosie.uniqueness.population_sample import PopulationSample
from sosie.uniqueness.sampling import population_size, read_weights

SMALL_SAMPLE = 1_000
"""Below this a note calls the estimate rough. A judgement: accuracy falls gradually."""


def estimate_risk(
    source: Source,
    population: int | None,
    known: asked.Names | None,
    person: Person | None,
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
    given = None if person is None else read_person(person, table.names)
    if known is None and given:
        known = list(given)
    elif known is None:
        known = asked.suggest(table, source)
        text = f"Took {quoted(known)} as known to an outsider. Choose with --known."
        notes.append(Note("known_guessed", text))
    sample = _sample(how, asked.known_columns(table, known), size, source)
    described = describe(sample.people, given, source) if given else None
    others, rng = asked.other_columns(table, sample.people, source), np.random.default_rng(seed)
    found = assess(sample, others, source.identifying, described, rng, progress)
    notes += _identifier_notes(source, sample.people.names) + sized
    notes += assumptions(found.exposure, source)
    if given:
        text = (
            "Spell the person's values as the table does: any other spelling counts as a rare "
            "value."
        )
        notes.append(Note("spelling", text))
    return found, tuple(notes)


def real_rows_exposure(
    source: Source, known: asked.Names, population: int, seed: int | None
) -> Exposure:
    """What releasing the real rows without names would risk: the headline of `estimate_risk`."""
    people = asked.known_columns(asked.every_column(source), known)
    sample = _sample(Model.CHAIN, people, population, source)
    with single_threaded_algebra():
        return exposure_of(sample, sample.scores(np.random.default_rng(seed).spawn(1)[0]))


def _sample(model: Model, people: Table, population: int, source: Source) -> PopulationSample:
    require_rows(people, "sample")
    if population < people.rows:
        raise InputError(
            f"The population ({population:,}) is smaller than the sample ({people.rows:,} rows). "
            "Give the size of the group that the sample was drawn from."
        )
    found = read_weights(source)
    return PopulationSample(model, people, population, found[1] if found else None)


def assumptions(exposure: Exposure, source: Source) -> list[Note]:
    if exposure.is_exact:
        text = "The table is the whole population, so its figures are counted, not estimated."
        return [Note("whole_population", text)]
    text = "The estimate assumes a simple random sample of the population, one row per person, "
    assumed = Note("random_sample", text + "without weights.")
    if found := read_weights(source):
        text = (
            f"The estimate takes {found[0]!r} as the survey weight. It assumes that people were "
            "sampled one by one, not in clusters, and the self-check is unweighted."
        )
        assumed = Note("weighted_sample", text, found[0])
    text = f"With under {SMALL_SAMPLE:,} rows the estimate is rough, and so is each row's score."
    return [assumed, Note("small_sample", text)] if exposure.rows < SMALL_SAMPLE else [assumed]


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
