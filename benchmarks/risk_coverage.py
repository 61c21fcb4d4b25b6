"""Sample populations whose share of unique people is known, and see which intervals hold it."""

import numpy as np
import polars as pl
from timing import reference_table

from sosie.options import Model
from sosie.table import ReadOptions, Table
from sosie.table.files.read import read_input
from sosie.uniqueness.population_sample import PopulationSample
from sosie.uniqueness.scores import exact_scores

PEOPLE = 30_000
SAMPLES = {500: 6, 2_000: 3}
"""For each set of known columns, how many samples of each size are drawn."""


def census() -> pl.DataFrame:
    files = (reference_table(f"census/ma{year}.csv") for year in (2018, 2019))
    return pl.concat(pl.read_csv(file, null_values="N", infer_schema=False) for file in files)


def country() -> pl.DataFrame:
    rng = np.random.default_rng(0)
    income = rng.lognormal(10, 0.5, PEOPLE).round()
    columns = {"income": np.where(rng.random(PEOPLE) < 0.8, income.round(-2), income)}
    postcodes = {
        "lognormal": rng.lognormal(0, 1.5, 2000),
        "zipf": 1 / np.arange(1, 3001),
        "even": np.ones(4000),
        "town_and_country": np.r_[np.full(300, 30.0), np.ones(2000)],
    }
    for name, sizes in postcodes.items():
        columns[name] = np.char.mod("P%d", rng.choice(len(sizes), PEOPLE, p=sizes / sizes.sum()))
    return pl.DataFrame(columns | {"sex": rng.choice(["F", "M"], PEOPLE)})


def measure(frame: pl.DataFrame, sets: list[str], model: Model, rows: int) -> list[float]:
    """The mean error, coverage and width."""
    rng, found = np.random.default_rng(0), []
    for names in sets:
        readings = read_input(frame.select(names.split()), ReadOptions()).readings
        table = Table(tuple(r.column for r in readings), np.stack([r.values for r in readings]))
        truth = exact_scores(table).population.value
        for _ in range(SAMPLES[rows]):
            sample = table.take(rng.choice(table.rows, rows, replace=False))
            e = PopulationSample(model, sample, table.rows).scores(rng).population
            found.append((abs(e.value - truth), e.low <= truth <= e.high, e.high - e.low))
    return list(np.mean(found, axis=0))


def main() -> None:
    people, made_up = census(), country()
    plain = ["AGEP SEX MSP RAC1P", "AGEP SEX PUMA EDU", "AGEP SEX PUMA MSP EDU INDP_CAT"]
    postcodes = ["lognormal sex", "zipf sex", "even sex", "town_and_country sex"]
    cases = {
        "Census": (people, [*plain, "SEX PUMA RAC1P NOC OWN_RENT EDU"]),
        "Census, with income or industry": (people, ["PINCP SEX", "PINCP AGEP", "INDP AGEP SEX"]),
        "Made up: postcode or income, and sex": (made_up, [*postcodes, "income sex"]),
    }
    print("| Population | Rows | Model | Samples | Error | Coverage | Width |")
    print("|---|--:|---|--:|--:|--:|--:|")
    for name, (frame, sets) in cases.items():
        for rows, samples in SAMPLES.items():
            for model in Model:
                figures = (f"{x:.3f}".removeprefix("0") for x in measure(frame, sets, model, rows))
                cells = [name, f"{rows:,}", model.capitalize(), str(samples * len(sets)), *figures]
                print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
