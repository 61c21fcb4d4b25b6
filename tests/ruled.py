"""Made-up tables that obey one rule each, with a plain check of that rule."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from made_up import people

c = pl.col


@dataclass(frozen=True)
class Case:
    """`holds` is true or null on a sound row; the rule is about column `y`."""

    rule: str
    holds: pl.Expr
    derived: dict


def completed_years(start, end):
    early = end.dt.strftime("%m%d") < start.dt.strftime("%m%d")
    return end.dt.year() - start.dt.year() - early.cast(int)


def computed(rule, expression):
    return Case(rule, c("y").eq_missing(expression), {"y": expression})


def rounded(rule, expression, decimals):
    close = (c("y") - expression).abs() <= 0.5001 * 10**-decimals
    return Case(rule, close, {"y": expression.round(decimals)})


def later(days):
    return c("visit") + pl.duration(days=days)


REGIONS = {f"town {i}": f"region {i % 4}" for i in range(12)}
BANDS = pl.when(c("weight") < 60).then(0).when(c("weight") < 85).then(1).otherwise(2)
ITEMS = [f"item{i}" for i in range(9)]
CASES = {
    "lookup": computed("y follows town", c("town").replace(REGIONS)),
    "band": computed("y follows weight", BANDS.cast(str) + " class"),
    "two-sided band": computed("y follows age", c("age").is_between(30, 59).cast(str) + "!"),
    "gap flag": computed("y follows test", c("test").is_null().cast(int)),
    "total": rounded("y = room + drugs + rare", c("room") + c("drugs") + c("rare"), 2),
    "total with gaps": computed("y = pressure + test", c("pressure") + c("test")),
    "gaps as zero": computed("y = pressure + test", c("pressure") + c("test").fill_null(0)),
    "score": computed("y = " + " + ".join(ITEMS), pl.sum_horizontal(ITEMS)),
    "conversion": rounded("y = 2.205 * weight", 2.205 * c("weight"), 1),
    "bmi": rounded("y = 10000 * weight / height^2", c("weight") / (c("height") / 100) ** 2, 1),
    "ratio": rounded("y = drugs / room", c("drugs") / c("room"), 3),
    "age": computed("y = age(birth, visit)", completed_years(c("birth"), c("visit"))),
    "age on a day": computed(
        "y = age(birth, date(2024, 1, 1))", completed_years(c("birth"), pl.date(2024, 1, 1))
    ),
    "stay": computed("y = visit + nights", later(c("nights"))),
    "dates": Case("visit <= y", c("visit") <= c("y"), {"y": later(c("_wait"))}),
    "dates with gaps": Case(
        "visit <= y", c("visit") <= c("y"), {"y": later(pl.when(c("_luck") > 0.3).then("_wait"))}
    ),
    "numbers": Case(
        "y <= room", c("y") <= c("room"), {"y": (c("room") * c("_luck") ** 0.3).round(2)}
    ),
    "gaps together": Case(
        "test limits y",
        c("y").is_null() == c("test").is_null(),
        {"y": pl.when(c("test").is_not_null()).then(c("_luck").round(3))},
    ),
    "gap from an answer": Case(
        "sex limits y",
        (c("sex") == "F") | c("y").is_null(),
        {"y": pl.when((c("sex") == "F") & (c("_wait") > 0)).then(c("_luck").round(3))},
    ),
    "gap from a band": Case(
        "gaps of y follow age",
        c("y").is_null() == (c("age") < 65),
        {"y": pl.when(c("age") >= 65).then(c("_luck").round(3))},
    ),
    "pair": Case(
        "sex limits y",
        (c("sex") == "F") | (c("y") == "no"),
        {
            "y": pl.when((c("sex") == "F") & (c("_luck") < 0.6))
            .then(pl.lit("yes"))
            .otherwise(pl.lit("no"))
        },
    ),
}


def unruled(rows, seed):
    rng = np.random.default_rng([seed, 2])
    days = {
        "birth": rng.integers(-12_000, 11_000, rows),
        "visit": rng.integers(18_000, 19_000, rows),
    }
    return people(rows, seed).with_columns(
        *(pl.Series(name, values, pl.Int32).cast(pl.Date) for name, values in days.items()),
        *(pl.Series(name, rng.integers(4, size=rows)) for name in ITEMS),
        town=rng.choice(list(REGIONS), rows),
        room=rng.lognormal(6, 0.4, rows).round(2),
        drugs=rng.lognormal(4, 0.8, rows).round(2),
        rare=(rng.lognormal(4, 0.3, rows) * (rng.random(rows) < 0.04)).round(2),
        nights=rng.geometric(0.2, rows),
        test=pl.Series(rng.integers(20, 90, rows)).scatter(
            np.flatnonzero(rng.random(rows) < 0.3), None
        ),
    )


def ruled(case, rows, seed, errors=0.0):
    rng = np.random.default_rng([seed, 1])
    table = unruled(rows, seed).with_columns(
        _wait=rng.geometric(0.2, rows) - 1, _luck=rng.random(rows)
    )
    table = table.with_columns(**case.derived).drop("_wait", "_luck")
    wrong = pl.Series(rng.permutation(rows) < errors * rows)
    return table.with_columns(table["y"].shuffle(seed).zip_with(wrong, table["y"]))
