"""Learn a model from noisy counts alone, and draw a table from it."""

import json
import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
import polars as pl

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.options import Progress, silent
from sosie.synthesis.method import Fitted, Method, Synthetic
from sosie.synthesis.private.bins import Bins, Margin
from sosie.synthesis.private.budget import Budget, sigma_for
from sosie.synthesis.private.crossing import Groups
from sosie.synthesis.private.curator import Curator
from sosie.synthesis.private.guarantee import Guarantee
from sosie.synthesis.private.header import Header
from sosie.synthesis.private.margins import find_margins
from sosie.synthesis.private.relations import fit_records
from sosie.synthesis.private.views import Grouping
from sosie.synthesis.totals import TableTotals
from sosie.table.columns import headings
from sosie.table.columns.cells import MISSING_WORDS, code_labels, distinct
from sosie.table.columns.choices import Choice, Choices
from sosie.table.columns.composite.shapes import Plain, Units
from sosie.table.columns.date_spelling import DateSpelling
from sosie.table.columns.form import ColumnForm
from sosie.table.columns.notations import NUMBER, Texts
from sosie.table.columns.options import ReadOptions
from sosie.table.columns.schema import POOLED, Column, Kind, Table
from sosie.table.columns.typed import write_text

ROWS_SHARE = Fraction(1, 100)
GUESS_SHARE = Fraction(2, 100)
"""For the count that bears out a guessed key, and for the one that bears out a title."""
MOST_CATEGORIES = 100
"""So few values may be answers, ranks in a household or sites, and as people give no table."""


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """All that was learnt. `people` and `ragged` are noisy counts of rows."""

    header: Header
    guarantee: Guarantee
    people: int
    ragged: int
    columns: tuple[Grouping, ...]
    records: Groups

    @property
    def forms(self) -> dict[str, ColumnForm]:
        return {c.name: _form(c.margin) for c in self.columns if not c.margin.part_of}

    def sample(self, rows: int, rng: np.random.Generator) -> Synthetic:
        """Records are used again if they are too few, with new values within their groups."""
        size = len(self.records)
        chosen = rng.permutation(rng.permutation(size)[np.arange(rows) % size])
        drawn = []
        for j, grouping in enumerate(self.columns):
            margin, places = grouping.margin, grouping.bins_of(self.records[chosen, j], rng)
            drawn.append(_Drawn(margin, places, margin.draw(places, rng)))
        columns, values = zip(
            *(
                _column(main, [part for part in drawn if part.margin.part_of == main.name], rng)
                for main in drawn
                if not main.margin.part_of
            ),
            strict=True,
        )
        return Synthetic(Table(columns, np.stack(values)).tidied(), None)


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
    records, pairs_sigma = fit_records(curator, columns, people, rng, progress)
    header = curator.header
    if not choices.columns and _lack_a_header(tuple(c for c in columns if not c.margin.part_of)):
        names = {name: f"column {j}" for j, name in enumerate(header.columns, start=1)}
        header = header.renamed(names)
        columns = tuple(replace(c, margin=_renamed(c.margin, names)) for c in columns)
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
    return Model(header, guarantee, people, ragged, columns, records)


def _count_people(curator: Curator, budget: Budget) -> tuple[int, int, float]:
    """The noisy number of people, how many of them have ragged rows, and the noise."""
    cost = ROWS_SHARE * budget.rho
    counts = curator.count_rows(cost)
    if counts[0] < 20 * sigma_for(cost):
        counts = (counts + 4 * curator.count_rows(4 * cost)) / 5
        cost *= 5
    (fitting, ragged, garbled), sigma = map(round, counts), sigma_for(cost)
    if garbled >= FLOORS.show + 5 * sigma:
        raise _refusal(
            curator,
            budget,
            "Many rows are not text in the encoding of the first line",
            "Save the file in UTF-8, or give --encoding, which is cp1252 for Western Windows.",
            "Save the file as CSV in UTF-8.",
        )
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


def _renamed(margin: Margin, names: dict[str, str]) -> Margin:
    owner = margin.part_of or margin.name
    name = names[owner] + margin.name.removeprefix(owner)
    return replace(margin, name=name, part_of=margin.part_of and names[owner])


def _lack_a_header(columns: tuple[Grouping, ...]) -> bool:
    """Whether the names are likelier a person's cells, by the noisy bins."""
    return (
        any(_is_named_by_a_measure(column.margin) for column in columns)
        or _are_named_by_values(columns)
        or _are_spelt_as_values(columns)
    )


def _is_named_by_a_measure(margin: Margin) -> bool:
    """As `88 kg` above weights. Bare digits were let through as the number of a column or year."""
    name = Texts([margin.name.strip()]).cut(margin.shape or Plain(Kind.NUMBER))[0]
    is_value = not np.isnan(name.values(margin.bins.notation)[0])
    return bool(margin.bins.ranges) and is_value and not margin.name.strip().isdecimal()


def _are_named_by_values(columns: tuple[Grouping, ...]) -> bool:
    """Whether half of the columns of labels are named as one of their labels, as without a header.

    One is enough if no other name speaks for a header. A column of ticks repeats its name too,
    but has no second label.
    """
    echoes = {
        column.name: column.name.strip() in words
        for column in columns
        if len(words := set(column.margin.bins.words) - {"", POOLED}) > 1
    }
    if any(_is_heading(column) for column in columns if not echoes.get(column.name)):
        return sum(echoes.values()) >= max(len(echoes) / 2, 2)
    return any(echoes.values())


def _are_spelt_as_values(columns: tuple[Grouping, ...]) -> bool:
    """Whether the names differ in letter case, each as its own labels do, and none is a heading.

    One hand writes a header, in one style. A person's cells follow the styles of their columns.
    """
    styles = [
        (_letter_case(column.name), set(map(_letter_case, labels)))
        for column in columns
        if (labels := set(column.margin.bins.words) - {"", POOLED})
    ]
    return (
        len({own for own, _ in styles}) > 1
        and all(own in usual for own, usual in styles)
        and not any(map(_is_heading, columns))
    )


def _letter_case(text: str) -> tuple[bool, bool]:
    return text.strip()[:1].isupper(), text.isupper()


def _is_heading(column: Grouping) -> bool:
    """Whether the name is a usual heading, or a word above numbers or dates."""
    if column.margin.bins.ranges:
        return column.name.strip().lower() not in MISSING_WORDS
    known = (headings.SEX, headings.AGE, headings.DESCRIPTION, headings.KEY, headings.ANY_NAME)
    return any(pattern.search(headings.words(column.name)) for pattern in known)


def _is_measure(margin: Margin) -> bool:
    """Whether all values are numbers, or dates, but for one way of saying that there is none."""
    bins = margin.bins
    blank = all(w.lower() in MISSING_WORDS and not w.startswith("-") for w in bins.words)
    return bool(bins.ranges) and blank and len(bins.words) < 2 and margin.shape is None


def _form(margin: Margin) -> ColumnForm:
    bins = margin.bins
    if not _is_measure(margin):
        is_flag = not bins.ranges and set(bins.words) - {""} == {"true", "false"}
        return ColumnForm(pl.Boolean() if is_flag else pl.String())
    spelling = bins.notation.spelling
    if isinstance(spelling, DateSpelling):
        dtype = spelling.dtype
    else:
        dtype = pl.Int64() if bins.notation.step == 1 else pl.Float64()
    return ColumnForm(dtype, spelling, "".join(bins.words))


def measure_of(name: str, bins: Bins) -> Column:
    """The column of these bins' numbers or dates, without their words."""
    notation = bins.notation
    kind = (
        Kind.DATE if notation.family != NUMBER else Kind.NUMBER if notation.decimals else Kind.WHOLE
    )
    return Column(name, kind, step=notation.step, decimals=notation.decimals)


def spell(bins: Bins, values: Floats) -> pl.Series:
    return write_text(measure_of("", bins), values, ColumnForm(pl.String(), bins.notation.spelling))


@dataclass(frozen=True, eq=False, repr=False)
class _Drawn:
    """Each row's bin in one margin, and its value if that is a range."""

    margin: Margin
    places: Ints
    values: Floats

    @property
    def name(self) -> str:
        return self.margin.name

    @property
    def texts(self) -> pl.Series:
        """Each row's word, or else its value as it is written."""
        bins = self.margin.bins
        words = pl.Series([*[None] * bins.ranges, *bins.words], dtype=pl.String).gather(self.places)
        return words.fill_null(spell(bins, self.values)) if bins.ranges else words


def _column(main: _Drawn, parts: list[_Drawn], rng: np.random.Generator) -> tuple[Column, Floats]:
    """Numbers among words become labels, and so do pieces that are joined."""
    if _is_measure(main.margin):
        column = measure_of(main.name, main.margin.bins)
        return column, column.snap(main.values)
    texts, is_value = main.texts, pl.Series(~np.isnan(main.values))
    if shape := main.margin.shape:
        may_be_bare = isinstance(shape, Units) and "" in shape.names
        others = (part.texts if may_be_bare else _filled(part.texts, rng) for part in parts)
        joined = shape.join([texts.set(~is_value, None), *others]).fill_null(POOLED)
        texts = joined.zip_with(is_value, texts)
    return code_labels(main.name, *distinct(texts))


def _filled(texts: pl.Series, rng: np.random.Generator) -> pl.Series:
    """Noise can leave a piece empty beside a main piece that is not. It then gets another row's."""
    held = texts.filter(texts != "")
    if held.is_empty():
        return texts.clear(len(texts))
    return texts.zip_with(texts != "", held.gather(rng.integers(len(held), size=len(texts))))
