"""Make up a trial in the style of SDTM. No row describes a real person."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sosie.example import SEED

SUBJECTS = 600
"""The size of a usual trial: enough to pass for a partner, and quick to synthesize."""
FIRST_DOSE = np.datetime64("2023-01-09")
TERMS = {
    "HEADACHE": "NERVOUS SYSTEM DISORDERS",
    "DIZZINESS": "NERVOUS SYSTEM DISORDERS",
    "NAUSEA": "GASTROINTESTINAL DISORDERS",
    "DIARRHOEA": "GASTROINTESTINAL DISORDERS",
    "RASH": "SKIN DISORDERS",
}
VISITS = {"SCREENING": -7, "WEEK 4": 28, "WEEK 12": 84}
"""With the days from the first dose for which each is planned."""
TESTS = pl.DataFrame(
    [("GLUC", "mg/dL", 70, 110, 104, -0.08), ("ALT", "U/L", 7, 40, 27, 0.0)],
    schema=["LBTESTCD", "LBORRESU", "LBORNRLO", "LBORNRHI", "usual", "effect"],
    orient="row",
)


def study_day(since_first_dose: NDArray[np.int64]) -> NDArray[np.int64]:
    """There is no day 0."""
    return since_first_dose + (since_first_dose >= 0)


def make_trial(n: int, rng: np.random.Generator) -> dict[str, pl.DataFrame]:
    """The subjects, their adverse events, and their laboratory results."""
    site, is_active = rng.integers(101, 105, n), rng.random(n) < 0.5
    start = FIRST_DOSE + rng.integers(0, 400, n)
    subjects = pl.DataFrame(
        {
            "STUDYID": "DEMO01",
            "USUBJID": [f"DEMO01-{own}-{number:04}" for number, own in enumerate(site, start=1)],
            "SITEID": site,
            "AGE": rng.normal(58, 10, n).clip(25, 85).astype(int),
            "SEX": rng.choice(["F", "M"], n),
            "ARM": np.where(is_active, "ACTIVE", "PLACEBO"),
            "RFSTDTC": start,
        }
    )
    keys = subjects.select("STUDYID", "USUBJID")

    who = np.arange(n).repeat(rng.poisson(np.where(is_active, 1.6, 1.0)))
    days, term = rng.integers(0, 84, len(who)), pl.Series(rng.choice(list(TERMS), len(who)))
    events = keys[who].with_columns(
        AESEQ=term,
        AEDECOD=term,
        AEBODSYS=term.replace(TERMS),
        AESEV=rng.choice(["MILD", "MODERATE", "SEVERE"], len(who), p=[0.6, 0.3, 0.1]),
        AESTDTC=start[who] + days,
        AESTDY=study_day(days),
    )
    events = events.with_columns(pl.col("AESEQ").rank("ordinal").over("USUBJID"))

    who, test, visit = np.indices((n, len(TESTS), len(VISITS))).reshape(3, -1)
    days = (list(VISITS.values()) + rng.integers(-3, 4, (n, len(VISITS))))[who, visit]
    change = TESTS["effect"].to_numpy()[test] * is_active[who] * (visit > 0)
    level = rng.normal(0, 0.16, (n, len(TESTS)))[who, test] + rng.normal(change, 0.07)
    value = pl.col("LBORRES")
    results = keys[who].with_columns(
        pl.int_range(1, pl.len() + 1).over("USUBJID").alias("LBSEQ"),
        *TESTS.drop("usual", "effect")[test],
        LBORRES=(TESTS["usual"].to_numpy()[test] * np.exp(level)).round().astype(int),
    )
    results = results.with_columns(
        LBNRIND=pl.when(value < pl.col("LBORNRLO"))
        .then(pl.lit("LOW"))
        .when(value > pl.col("LBORNRHI"))
        .then(pl.lit("HIGH"))
        .otherwise(pl.lit("NORMAL")),
        VISIT=np.array(list(VISITS))[visit],
        LBDTC=start[who] + days,
        LBDY=study_day(days),
    )
    return {"dm": subjects, "ae": events.sort("USUBJID", "AESEQ"), "lb": results}


def trial_csvs() -> dict[str, bytes]:
    """By the name of each file."""
    tables = make_trial(SUBJECTS, np.random.default_rng(SEED))
    return {f"{name}.csv": table.write_csv().encode() for name, table in tables.items()}
