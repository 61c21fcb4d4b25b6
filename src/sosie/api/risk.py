"""The public function that estimates who can be re-identified."""

from sosie.api.keywords import takes
from sosie.errors import InputError
from sosie.options import Model, RiskOptions, choose, read_population
from sosie.report.risk import Risk
from sosie.report.stamp import Stamp
from sosie.table import ReadOptions
from sosie.table.columns.choices import read_choices
from sosie.table.files.mark import is_marked_synthetic
from sosie.table.source import has_invented_keys, load_every_row
from sosie.uniqueness.estimate import estimate_risk


@takes(RiskOptions)
def risk(sample: object, options: RiskOptions) -> Risk:
    """Estimate how many of `population` people the `known` columns single out, from a sample.

    `person` maps each known column to one person's value. Without `known`, the columns are the
    person's, or else those that an outsider seems able to know. Without `population`, it is the
    sum of the column that the schema calls a survey weight.
    """
    size = None if options.population is None else read_population(options.population)
    source = load_every_row(sample, options.read or ReadOptions(), read_choices(options.schema))
    if is_marked_synthetic(sample) or has_invented_keys(source):
        raise InputError(
            "The file says that it is a synthetic table. A row that is unique there is nobody's, "
            "so whether it may go out is for an audit to say: see its report, or audit it beside "
            "the real table. If it holds real people after all, save it as CSV, without any "
            "column of numbers such as SYN-000001."
        )
    known, person, model = options.known, options.person, choose(Model, options.model)
    found = estimate_risk(source, size, known, person, model, options.seed, options.progress)
    return Risk(*found, Stamp.of(sample))
