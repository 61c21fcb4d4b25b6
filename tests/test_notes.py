"""Many notes of one kind are printed as one, and none is lost."""

import json
import pickle
from pathlib import Path

import polars as pl
from hospital import hospital

from sosie.cli import main
from sosie.notes import Note, in_brief


def test_a_few_notes_are_printed_as_they_are():
    notes = [*(Note("pooled", f"Pooled {name}.", name) for name in "abc"), "Plain text."]
    assert in_brief(notes) == notes


def test_a_note_survives_the_way_to_another_process():
    note = Note("linked", "Text.", "age", on_page="Other text.")
    note.table = "stays"
    copy = pickle.loads(pickle.dumps(note))
    assert (copy, vars(copy)) == (note, vars(note))


def test_many_are_grouped_by_table_and_the_json_has_each(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    row = pl.int_range(pl.len())
    for name, table in list(hospital(100).items())[:2]:
        label = pl.when(row % 3 > 0).then(pl.lit("usual")).otherwise("kind " + (row % 20).cast(str))
        table = table.with_columns(label.shift(n).alias(name[0] + "xyz"[n]) for n in range(3))
        table.write_csv(f"{name}.csv")
    words = "synthesize patients.csv stays.csv -o out --no-audit --seed 0 --json out.json"
    assert main(words.split()) == 0
    said = capsys.readouterr().err
    assert "in 'px', 'py', 'pz' (patients); 'sx', 'sy', 'sz' (stays)." in said and "--json" in said
    notes = json.loads(Path("out.json").read_text("utf-8"))["notes"]
    assert sum(note.startswith("Pooled") for note in notes) == 6
