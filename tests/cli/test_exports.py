"""The layouts that hospitals and trials export: small cases with their checker, and two samples."""

import subprocess
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
from polars import col as c


@pytest.mark.parametrize("kind", ["lost", "codes", "labs", "time", "keys", "notes"])
def test_every_case_holds(run, outside_tool, monkeypatch, kind):
    def in_this_process(arguments, **_):
        done = run(*arguments)
        return subprocess.CompletedProcess(arguments, done.code, done.out, done.err)

    checker = outside_tool("check_exports")
    monkeypatch.setattr(checker, "subprocess", SimpleNamespace(run=in_this_process))
    monkeypatch.setattr(checker.STATE, "sosie", [])
    cases = {name: case for name, case in checker.CASES.items() if name.startswith(kind)}
    faults = {name: [figure for figure in case() if figure] for name, case in cases.items()}
    assert cases and {name: own for name, own in faults.items() if own} == {}


def read(folder):
    files = Path(folder).glob("*.csv")
    return {f.stem: pl.read_csv(f, infer_schema=False, null_values=["NA", ""]) for f in files}


def share(table, fault):
    """Among the rows that have the values to show it."""
    return table.select(fault.mean()).item()


def number(name):
    return c(name).cast(pl.Float64, strict=False)


def day(name):
    return c(name).str.head(10).str.to_date("%Y-%m-%d", strict=False).cast(pl.Int32)


def unseen(real, out, *names):
    """The share of rows whose values no real row has together. What was pooled is never wrong."""
    shown = out.drop_nulls(names).filter(~pl.any_horizontal(c(names).str.contains(r"\*$|^\(other")))
    return len(shown.join(real, names, how="anti")) / len(shown)


def faults_of_the_trial(real, out):
    """Each as a share, with the most that is allowed."""
    adsl, labs, weights = out["adsl"], out["lb"], out["vs"].filter(VSTESTCD="WEIGHT")
    completed = (c("EOSSTT") == "COMPLETED").fill_null(False)
    yield "completers lost", share(real["adsl"], completed) - share(adsl, completed), 0.07
    yield "terms in a wrong body system", unseen(real["ae"], out["ae"], "AEDECOD", "AEBODSYS"), 0.01
    for name, date in (("ae", "AESTDTC"), ("ex", "EXSTDTC"), ("lb", "LBDTC"), ("vs", "VSDTC")):
        days, rows = day(date) - day("RFSTDTC"), out[name].join(out["dm"], "USUBJID")
        is_wrong = number(date.replace("DTC", "DY")) != days + (days >= 0)
        yield f"wrong study days in {name}", share(rows, is_wrong), 0.03
        is_twice = pl.struct("USUBJID", f"{name.upper()}SEQ").is_duplicated()
        yield f"repeated numbers in {name}", share(rows, is_twice), 0
    value, is_high = number("LBSTRESN"), c("LBNRIND") == "HIGH"
    is_wrong = (
        pl.when(is_high).then(value <= number("LBSTNRHI")).otherwise(value >= number("LBSTNRLO"))
    )
    yield "wrong flags", share(labs.filter(c("LBNRIND").is_in(["HIGH", "LOW"])), is_wrong), 0.05
    factor = value / number("LBORRES")
    drifts = (factor / factor.median().over("LBTESTCD") - 1).abs() > 0.01
    yield "drifting conversions", share(labs.filter(value > 0), drifts), 0.03
    wait = day("RFSTDTC") - day("DMDTC")
    yield "screening far from the first dose", share(out["dm"], ~wait.is_between(0, 45)), 0.03
    yield "weights that are no number", share(weights, number("VSORRES").is_null()), 0.02


def faults_of_the_records(real, out):
    visits, conditions = out["encounters"], out["conditions"]
    yield "people lost", 1 - len(out["patients"]) / len(real["patients"]), 0
    rows = conditions.join(visits, left_on="ENCOUNTER", right_on="Id")
    is_far = (day("START") - day("START_right")).abs() > 1
    yield "conditions far from their encounter", share(rows, is_far), 0.05
    short = visits.filter(c("ENCOUNTERCLASS").is_in(["wellness", "outpatient", "urgentcare"]))
    yield (
        "short visits that last days",
        share(short, ~(day("STOP") - day("START")).is_between(0, 1)),
        0.02,
    )
    yield "invented reasons", unseen(real["encounters"], visits, "REASONCODE"), 0
    for name in ("encounters", "conditions", "immunizations"):
        yield (
            f"codes under a wrong name in {name}",
            unseen(real[name], out[name], "CODE", "DESCRIPTION"),
            0.02,
        )


@pytest.mark.parametrize(
    ("sample", "faults"),
    [
        pytest.param("sdtm", faults_of_the_trial, marks=pytest.mark.scorer),
        ("synthea", faults_of_the_records),
    ],
)
def test_a_public_sample_comes_out_sound_with_a_screenful_of_notes(run, reference, sample, faults):
    folder = reference / "exports" / sample
    done = run("synthesize", *sorted(folder.glob("*.csv")), "-o", "out", "--no-audit", "--seed", 1)
    assert done.code == 0 and len(done.err.splitlines()) <= 30 and len(done.err) <= 4000
    found = faults(read(folder), read("out"))
    assert {name: figure for name, figure, most in found if not figure <= most} == {}
