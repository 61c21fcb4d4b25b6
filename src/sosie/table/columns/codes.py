"""Tell numbers that name things from numbers that measure them.

A number between two codes means nothing, so a column of long codes is read as labels.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.notes import Note
from sosie.table.columns import headings
from sosie.table.columns.cells import code_labels, distinct
from sosie.table.columns.composite.parts import join_parts
from sosie.table.columns.composite.shapes import Plain
from sosie.table.columns.form import Form, Origin, Reading
from sosie.table.columns.numbers import stand_alone
from sosie.table.columns.schema import Kind, Table
from sosie.table.columns.thresholds import LEAST_COUNT, NEARLY_ALL
from sosie.table.columns.typed import write_text

LONG = 100
"""Shorter numbers are too often answers or counts. They stay numbers."""
YEARS = (1800, 2100)
"""Numbers that all lie between these are taken for years: those that tables of people span."""
WIDE, LONG_TAIL = 1_000, 8
"""Codes of many lengths, as SNOMED's, span over three digits, and a common one has so many times
the people of the median one. In public tables, amounts that an area shares reach about four."""
CLUMPED, EVIDENCE = 0.5, 7
"""In nats. Clumps must beat a bell by so much for each value, as long tails of amounts do not, and
either shape by so much in all, as 30 values from a bell do about once in 50 times."""
SURE = 2.5
"""In standard errors. One list of codes in 160 goes so far by chance."""


def with_codes(reading: Reading, others: Sequence[Reading], person: Ints) -> Reading:
    """The reading as labels, if its numbers are codes of which some are too rare to show."""
    column, form, name = reading.column, reading.form, reading.column.name
    if column.kind is not Kind.WHOLE or (form.layout and not isinstance(form.layout.shape, Plain)):
        return reading
    if not _are_codes(reading, others, person):
        return reading
    parts = reading.simple
    table = Table(tuple(p.column for p in parts), np.stack([p.values for p in parts]))
    forms = {part.column.name: part.form for part in parts}
    table, joined = join_parts(table, Form(forms, ",", Origin("polars", {})))
    texts = write_text(table.columns[0], table.values[0], joined.columns[name]).fill_null("")
    said = f"Read the numbers of {name!r} as codes."
    way = ' If they are amounts, give it kind = "whole number" in a schema.'
    note = Note("codes", said + way, name, on_page=f"{said} If not, say so under Columns.")
    form = replace(joined.columns[name], spelling=None, beneath=None)
    return Reading(*code_labels(name, *distinct(texts)), form, (note,))


def _are_codes(reading: Reading, others: Sequence[Reading], person: Ints) -> bool:
    name, known = reading.column.name, ~np.isnan(reading.values)
    if headings.named_as_measure(name) or reading.values[known].max(initial=0) < LONG:
        return False
    rows = pl.DataFrame({"value": reading.values[known], "person": person[known]}).unique()
    values, counts = np.unique(rows["value"].to_numpy(), return_counts=True)
    if len(values) <= LEAST_COUNT or counts[counts < FLOORS.keep].sum() < FLOORS.show:
        return False
    # The commonest value may be a zero, or stand for "none".
    usual = np.arange(len(values)) != counts.argmax()
    is_gain = values[counts.argmax()] == 0 and 2 * counts.max() > counts.sum()
    values, counts = values[usual], counts[usual]
    if np.median(values) < LONG or values[1] < 0:
        return False
    if YEARS[0] <= values[1] and values[-2] <= YEARS[1]:
        return False
    # `ITEMID` and `LIPID` end alike, but an amount's values differ by more than a tenth.
    heading, is_narrow = headings.words(name), 10 * np.ptp(values[1:-1]) < values[1]
    if headings.names_a_code_surely(name) or heading.endswith("id" if is_narrow else " id"):
        return True
    is_named = headings.may_be_code(name)
    labels = (other for other in others if other.column.is_label)
    if any(_pairs_with(label, reading.values, len(values) + 1) for label in labels):
        # A fee goes with its treatment too, but is round.
        return is_named or bool(np.mean(values % 5 == 0) < 0.5)
    if not is_named and are_amounts(values, counts):
        return False
    is_wide = values[-2] > WIDE * values[1] and counts.max() >= LONG_TAIL * np.median(counts)
    signs = is_named, stand_alone(values, counts), is_wide or _are_scattered(values)
    # Where most people have 0, as of a capital gain, the values alone are not enough.
    return sum(signs) >= 2 and (is_named or not is_gain)


def are_amounts(values: Floats, counts: Ints) -> bool:
    """Whether most people have round values, or those or the middle ones are clearly commoner."""
    sizes, is_round = np.log(counts) - np.log(counts).mean(), values % 5 == 0
    traits = np.array([is_round, -np.abs(np.linspace(-1, 1, len(values)))], float)
    traits -= traits.mean(axis=1, keepdims=True)
    errors = np.sqrt((sizes @ sizes) * (traits**2).sum(axis=1) / len(values))
    return bool(
        np.average(is_round, weights=counts) > 0.6 or (traits @ sizes > SURE * errors).any()
    )


def _are_scattered(values: Floats) -> bool:
    """Amounts go in steps, or thin out towards their ends. Two at each end may mean "no answer"."""
    values = values[2:-2]
    gaps = np.diff(values)
    # Between random points, the median ratio of two gaps in a row is 3.
    in_steps = np.median(np.abs(np.diff(np.log(gaps)))) < np.log(1.5) and np.median(gaps) > 1
    return not in_steps and scatter(values) > EVIDENCE


def scatter(values: Floats) -> float:
    """The log odds that sorted, distinct, positive numbers lie as codes do, and not in a bell:
    evenly at random, or in clumps with wide gaps between them."""
    logs = np.log(values)
    # Each is an entropy: the lower, the better that shape describes the values or their logarithms.
    spread = min(np.log(values.std()), np.log(logs.std()) + logs.mean())
    bell = spread + (np.log(2 * np.pi) + 1) / 2
    even = min(np.log(np.ptp(values)), np.log(np.ptp(logs)) + logs.mean())
    clumps = np.log(np.diff(values) * len(values)).mean() + np.euler_gamma
    return float(len(values) * (bell - min(even, clumps + CLUMPED)))


def _pairs_with(label: Reading, numbers: Floats, size: int) -> bool:
    """Whether the numbers, of which `size` differ, repeat and go one to one with these labels."""
    if len(label.column.labels) < NEARLY_ALL * size or 2 * size > np.sum(~np.isnan(numbers)):
        return False
    pairs = pl.DataFrame([label.values, numbers]).drop_nans().unique()
    return min(side.n_unique() for side in pairs) >= NEARLY_ALL * max(len(pairs), size)
