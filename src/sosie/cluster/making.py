"""Audit a sample, then synthesize every block with the recipe that it settled on."""

import math
import shutil
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from sosie.attacks.findings import Verdict
from sosie.cluster.blocks import list_rows, synthesize_block
from sosie.cluster.keys import KeyLists
from sosie.cluster.scan import Census
from sosie.cluster.scratch import Scratch
from sosie.cluster.workers import Workers
from sosie.errors import InputError
from sosie.release.making import Outcome, make_release, recipe_notes
from sosie.release.settings import Settings, make_recipe
from sosie.synthesis.methods import Recipe, Whole
from sosie.table.files.write import PARQUET

MAX_GROWTH = 10


@dataclass(frozen=True)
class Made:
    """`file` is in the scratch folder, or None if the audit of the sample, in `trial`, failed."""

    recipe: Recipe
    trial: Outcome | None
    file: Path | None
    notes: tuple[str, ...]


def make_in_blocks(
    census: Census, settings: Settings, suffix: str, scratch: Scratch, workers: Workers
) -> Made:
    people, sample = census.people, census.sample
    rows = int(settings.rows or people)
    if rows > MAX_GROWTH * people:
        raise InputError(f"{rows:,} rows are too many. Ask for at most {MAX_GROWTH * people:,}.")
    scaled = replace(settings, rows=math.ceil(rows * sample.table.rows / people))
    trial = (
        _said_to_be_a_sample(make_release(sample, scaled, workers.progress), census)
        if settings.audit
        else None
    )
    recipe = replace(trial.recipe if trial else make_recipe(sample, scaled), rows=rows)
    file, pooled = None, Counter[str]()
    if not (trial and trial.audit and trial.audit.privacy.verdict is Verdict.FAIL):
        shares = np.diff(np.ceil(np.cumsum([0, *(b.rows for b in census.blocks)]) / people * rows))
        jobs = [(block, int(n)) for block, n in zip(census.blocks, shares, strict=True) if n]
        task = partial(synthesize_block, recipe, _whole(census, scratch, workers), suffix)
        pieces, touched = zip(*workers.run("Synthesizing blocks", task, jobs), strict=True)
        scratch.remove("values-*")
        file, pooled = _join(pieces, suffix, scratch), sum(map(Counter, touched), pooled)
    return Made(recipe, trial, file, sample.notes + recipe_notes(people, settings, recipe, pooled))


def _said_to_be_a_sample(trial: Outcome, census: Census) -> Outcome:
    if trial.audit is None or census.sample.table.rows == census.people:
        return trial
    said = (
        f"The audit ran on a random sample of about {round(census.sample.table.rows, -1):,} of "
        f"the {round(census.people, -1):,} people, synthesized in the same way."
    )
    privacy = replace(trial.audit.privacy, reasons=(*trial.audit.privacy.reasons, said))
    return replace(trial, audit=replace(trial.audit, privacy=privacy))


def _whole(census: Census, scratch: Scratch, workers: Workers) -> Whole:
    """In a coarse table each block's own guard is enough: other blocks never saw its people,
    so they match them just as often as they match anybody."""
    lists = KeyLists(scratch, "row", len(census.blocks))
    workers.run("Finding unique people", partial(list_rows, lists), census.blocks)
    unique = sum(workers.run("Finding unique people", lists.mark_unique, range(lists.blocks)))
    return Whole(census.counts, lists.is_unique if 2 * unique > census.people else None)


def _join(pieces: tuple[Path, ...], suffix: str, scratch: Scratch) -> Path:
    with scratch.writing("release") as file:
        if suffix in PARQUET:
            scans = [pl.scan_parquet(piece, glob=False) for piece in pieces]
            pl.concat(scans, how="vertical_relaxed").sink_parquet(file)
        else:
            for piece in pieces:
                with piece.open("rb") as rows:
                    shutil.copyfileobj(rows, file)
    scratch.remove("made-*")
    return scratch.folder / "release"
