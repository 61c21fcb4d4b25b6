"""The public function that shows how a table is understood."""

from dataclasses import replace

from sosie.api.keywords import takes
from sosie.options import InspectOptions
from sosie.report.inspection import FAULTS, Inspection, describe
from sosie.report.linked_inspection import describe_study
from sosie.rules import find_rules
from sosie.synthesis.linked.row_rules import find_study_rules
from sosie.table import ReadOptions
from sosie.table.columns.choices import read_choices
from sosie.table.columns.people.histories import too_many_repeats
from sosie.table.linked.inputs import expand_folder, paths_in
from sosie.table.linked.source import LinkedSource, load_any
from sosie.table.source import one_row_each


@takes(InspectOptions)
def inspect(table: object, options: InspectOptions) -> Inspection:
    """Show each column's kind, role and missing values, and the rules between columns.

    The rules' thresholds are drawn; `seed` draws those that `synthesize` would with that seed.
    """
    choices, table = read_choices(options.schema).with_person(options.person), expand_folder(table)
    whole = load_any(table, replace(options.read or ReadOptions(), lenient=True), choices)
    options.progress("Finding rules", 0, 1)
    # Declared rules may rest on a column that could not be read.
    declared = None if any(note.code in FAULTS for note in whole.notes) else choices.rules
    inputs, people = tuple(path.resolve() for path in paths_in(table)), one_row_each(whole)
    if isinstance(whole, LinkedSource):
        levels = find_study_rules(whole.table.study, declared, options.seed)
        rules = tuple({rule.text: rule for own in levels for rule in own}.values())
        columns = tuple(describe_study(whole, choices))
    else:
        rules = find_rules(people.table, declared, options.seed) if people.table.columns else ()
        columns = describe(people, choices.not_persons, choices.kept_whole)
    is_refused = too_many_repeats(whole.first)
    return Inspection(columns, rules, is_refused, whole.notes, inputs, choices, people)
