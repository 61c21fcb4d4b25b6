"""Spend a privacy budget on a table, step by step: its rows, each column's bins, and their pairs.

Input is refused here only on noisy counts, since a refusal is an output too.
"""

import json
import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.options import Progress, silent
from sosie.synthesis.method import Fitted, Method
from sosie.synthesis.private.budget import Budget, sigma_for
from sosie.synthesis.private.curator import Curator
from sosie.synthesis.private.groups import Grouping
from sosie.synthesis.private.guarantee import Guarantee
from sosie.synthesis.private.margins import find_margins
from sosie.synthesis.private.missing_header import lack_a_header, renamed
from sosie.synthesis.private.model import Model
from sosie.synthesis.private.pairs import fit_records
from sosie.synthesis.totals import TableTotals
from sosie.table.columns.choices import Choice, Choices
from sosie.table.columns.options import ReadOptions
from sosie.table.columns.schema import Table

ROWS_SHARE = Fraction(1, 100)
"""Of rho, for the number of people. A judgement: it is one count, and only sets a scale."""
GUESS_SHARE = Fraction(2, 100)
"""For the count that bears out a guessed key, and for the one that bears out a title."""
MOST_CATEGORIES = 100
"""Up to 100 values may be answers, ranks in a household or sites. As people they give no table."""


@dataclass(frozen=True, kw_only=True)
class Private(Method):
    """Differential privacy. It has no k, and all its learning is done by `learn`."""

    name = "private"
    reads_rows = pairs_rows = keeps_rules = steers = False

    k: int = 0
    model: Model

    def fit(
        self,
        real: Table,
        rng: np.random.Generator,
        progress: Progress = silent,
        totals: TableTotals | None = None,
    ) -> Fitted:
        return self.model


def learn(
    table: object,
    options: ReadOptions,
    choices: Choices,
    budget: Budget,
    seed: int | None,
    progress: Progress = silent,
) -> Model:
    """Spend the whole budget on a file or a frame."""
    curator, rho = Curator(table, options, choices, budget, seed), budget.rho
    progress("Counting values", 0, 1)
    _check_title(curator, budget)
    _check_guessed_key(curator, budget)
    people, ragged, sigma = _count_people(curator, budget)
    columns = tuple(Grouping.of(m, people) for m in find_margins(curator, people, sigma, rho))
    rng = np.random.default_rng(seed)
    records, lookups, pairs_sigma = fit_records(curator, columns, people, rng, progress)
    header = curator.header
    if not choices.columns and lack_a_header(tuple(c for c in columns if not c.margin.part_of)):
        names = {name: f"column {j}" for j, name in enumerate(header.columns, start=1)}
        header = header.renamed(names)
        columns = tuple(replace(c, margin=renamed(c.margin, names)) for c in columns)
    guarantee = Guarantee(
        budget.epsilon,
        budget.delta,
        header.key,
        header.person,
        holds=seed is None,
        has_schema=any(
            entry != (choices.person, Choice(person=True)) for entry in choices.columns.items()
        ),
        spent=curator.spent,
        rows_sigma=sigma,
        pairs_sigma=pairs_sigma,
    )
    return Model(header, guarantee, people, ragged, columns, records, lookups)


def _count_people(curator: Curator, budget: Budget) -> tuple[int, int, float]:
    """The noisy number of people, how many of them have ragged rows, and the noise."""
    cost = ROWS_SHARE * budget.rho
    counts = curator.count_rows(cost)
    if counts[0] < 20 * sigma_for(cost):
        counts = (counts + 4 * curator.count_rows(4 * cost)) / 5
        cost *= 5
    (fitting, ragged), sigma = map(round, counts), sigma_for(cost)
    if ragged < max(4 * sigma, FLOORS.show):
        return max(fitting, 1), 0, sigma
    if ragged > fitting:
        raise _refusal(
            curator,
            budget,
            "Most rows have more or fewer cells than the header has names",
            "Remove all that is above the header, name each column, and give each row all cells.",
        )
    return max(fitting + ragged, 1), ragged, math.sqrt(2) * sigma


def _check_title(curator: Curator, budget: Budget) -> None:
    """Refuse to go on below a title, unless many rows surely have several cells.

    Otherwise it may have been the name of the only column, and the header is then a person.
    """
    cost = GUESS_SHARE * budget.rho
    if curator.has_title and curator.count_wide_rows(cost) < FLOORS.show + 4 * sigma_for(cost):
        raise _refusal(
            curator,
            budget,
            "The file seems to start with a title, but too few rows have several cells to be sure",
            "Remove all that is above the header or, if the first line is the header, name its "
            "column in a schema.",
        )


def _check_guessed_key(curator: Curator, budget: Budget) -> None:
    """Refuse a key that nobody confirmed, unless it surely has many values.

    A few values may be a category, of which one row each would be left, or a few people with many
    rows, whom a guarantee per row would not protect. No private count can tell which.
    """
    key, cost = curator.header.key, GUESS_SHARE * budget.rho
    if key is None or curator.header.person:
        return
    if curator.count_keys(cost) < MOST_CATEGORIES + 4 * sigma_for(cost):
        raise _refusal(
            curator,
            budget,
            f"Column {key!r} is named like a person's key, but may have too few values for one",
            "If it is the key, name it with --person. If not, give a --schema with "
            f"the line: columns.{json.dumps(key, ensure_ascii=False)}.person = false",
            on_page="If it is the key, choose it as each person’s key. If not, choose there "
            "“No column is a person’s key”.",
        )


def _refusal(
    curator: Curator, budget: Budget, cause: str, way_out: str, on_page: str | None = None
) -> InputError:
    """A refusal that rests on noisy counts says what they cost."""
    epsilon = budget.epsilon_of(budget.rho - curator.left)
    cause += f", by noisy counts that spent an epsilon of {epsilon:g}."
    on_page = on_page and f"{cause} {on_page}"
    return InputError(f"{cause} {way_out}", on_page=on_page, epsilon=epsilon)
