"""The public function that estimates who can be re-identified."""

from sosie.errors import InputError
from sosie.options import Model, Progress, choose, read_population, silent, whole_number
from sosie.report.risk import Risk
from sosie.report.stamp import Stamp
from sosie.table import ReadOptions
from sosie.table.columns.choices import SchemaInput, read_choices
from sosie.table.files.mark import is_marked_synthetic
from sosie.table.source import has_invented_keys, load_every_row
from sosie.uniqueness.known import Names, Person
from sosie.uniqueness.study import study_risk


def risk(
    sample: object,
    *,
    population: int | float | str | None = None,
    known: Names | None = None,
    model: str = Model.CHAIN,
    person: Person | None = None,
    seed: int | None = None,
    schema: SchemaInput = None,
    read: ReadOptions | None = None,
    progress: Progress = silent,
) -> Risk:
    """Estimate how many of `population` people the `known` columns single out, from a sample.

    `person` maps each known column to one person's value. Without `known`, the columns are the
    person's, or else those that an outsider seems able to know. Without `population`, it is the
    sum of the column that the schema calls a survey weight.
    """
    how, size = choose(Model, model), None if population is None else read_population(population)
    whole_number("seed", seed, 0)
    source = load_every_row(sample, read or ReadOptions(), read_choices(schema))
    if is_marked_synthetic(sample) or has_invented_keys(source):
        raise InputError(
            "The file says that it is a synthetic table. A row that is unique there is nobody's, "
            "so whether it may go out is for an audit to say: see its report, or audit it beside "
            "the real table. If it holds real people after all, save it as CSV, without any "
            "column of numbers such as SYN-000001."
        )
    return Risk(*study_risk(source, size, known, person, how, seed, progress), Stamp.of(sample))
