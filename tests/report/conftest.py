from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from made_up import people

from sosie.attacks.findings import Check, Figure, Finding, Measure, Privacy, Verdict
from sosie.fidelity.distances import Distances
from sosie.fidelity.faults import Damage, Fault, Grade
from sosie.fidelity.kept import KeptModel, KeptTerm
from sosie.fidelity.usefulness import Usefulness
from sosie.options import Context, MethodName
from sosie.report.audit import Audit
from sosie.report.codebook import Codebook
from sosie.report.stamp import Stamp
from sosie.report.tuning import Tuning, TuningStep
from sosie.stats.intervals import Estimate
from sosie.table import load
from sosie.table.columns.choices import read_choices


def around(value):
    return Estimate(value, value - 0.015, value + 0.015)


def privacy(verdict, scored=True, excess=0.02, text="income"):
    figure = Figure(Measure.CHANCE, 0.5, 0.003)
    attacks = {"membership": Finding(around(0.5 + excess), 0.56, verdict, "distance", None, figure)}
    for name in ("singling_out", "linkability", "inference"):
        attacks[name] = Finding(around(excess / 2), 0.05, verdict, text, around(excess), figure)
    checks = {
        "copies": Check(7, around(0), verdict, figure, columns=(text,)),
        "near_copies": Check(123, around(0), verdict, figure),
        "rare_labels": Check(0, None, Verdict.PASS, figure),
    }
    attacks = attacks if scored else dict.fromkeys(attacks)
    return Privacy(verdict, Context.OPEN, attacks, checks, (f"A reason about {text}.",))


@pytest.fixture(scope="session")
def markup():
    return '<img src=x onerror="alert(1)">'


@pytest.fixture(scope="session")
def audit_report(markup):
    """Makes a report with markup wherever a user's text can appear."""
    frame = people(2006).with_columns(pl.col("job").replace("nurse", markup))
    source = load(
        frame.rename({"smoker": markup}).with_columns(pl.lit(1).alias(f"name {markup}")),
        choices=read_choices({"columns": {f"name {markup}": {"role": "drop"}}}),
    )
    table = source.table
    real, made = (table.take(rows) for rows in np.split(np.arange(2006), 2))
    rng = np.random.default_rng(0)
    source, pairs = replace(source, table=real), rng.permutation(made.rows)
    terms = KeptTerm("age", around(0.4), around(0.41)), KeptTerm(markup, around(2), None)
    kept = (KeptModel(f"pressure ~ age + {markup}", "linear", terms, 0.3, Grade.GOOD),)
    fault = Fault(Damage.LEVEL_LOST, (markup,), Grade.POOR, f"{markup} lost a label.", markup)
    usefulness = Usefulness(Grade.POOR, (fault,), 1.2, kept=kept)
    codebook = Codebook(source, made, made.rows, real.rows, name=markup)

    def page(verdict="pass", control="rehearsal", sha256="ab" * 32):
        found = privacy(Verdict(verdict), control != "none", text=markup)
        audit = Audit(control, found, usefulness, source, made, pairs, {"k": 20})
        return replace(audit, sha256=sha256, codebook=codebook, stamp=Stamp(markup)).to_html()

    return page


@pytest.fixture(scope="session")
def codebook_report(markup):
    source = load(people(200).with_columns(pl.col("job").replace("nurse", markup * 3)))
    fault = Fault(Damage.LEVEL_LOST, (markup,), Grade.POOR, f"{markup} lost a label.", markup)
    codebook = Codebook(source, source.table, 200, 200, name=markup)
    return lambda: codebook.to_html(Usefulness(Grade.POOR, (fault,), None), None)


@pytest.fixture(scope="session")
def tuning_report():
    def page(ks=(3, 5, 10, 20, 40), scored=True, best=10):
        steps = []
        for k in ks:
            verdict = Verdict.PASS if k >= 10 else Verdict.FAIL
            shapes = Distances(
                k / 4000, 0.03 + k / 2000 if scored else None, 1 - k / 2000, k / 4000
            )
            found = privacy(verdict, scored, 0.4 / k)
            useful = Usefulness(Grade.GOOD, (), 0.8)
            steps.append(TuningStep(k, found, dict.fromkeys(Context, verdict), shapes, useful))
        recommended = dict.fromkeys(Context, best)
        return Tuning(MethodName.AVATAR, Context.OPEN, tuple(steps), recommended).to_html()

    return page
