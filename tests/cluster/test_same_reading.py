"""A file means the same to the engine that works in memory and to the one that works in blocks."""

import numpy as np
import pytest

import sosie
from sosie.cluster.chunks import count_cells
from sosie.errors import InputError
from sosie.table import ReadOptions, load

ROWS = 2_100
_rng = np.random.default_rng(0)
TABLE = {
    "age": _rng.integers(18, 90, ROWS).astype(str).tolist(),
    "weight": [f"{weight:.1f}" for weight in _rng.normal(70, 9, ROWS)],
    "city": _rng.choice(["Lille", "Nice", "Brest"], ROWS).tolist(),
}
DATES = [f"{1 + i % 11:02}/{1 + i % 12:02}/2021" for i in range(ROWS)]


def saved(separator=",", end="\n", **columns):
    table = TABLE | columns
    return "".join(separator.join(row) + end for row in [table, *zip(*table.values(), strict=True)])


def ending(column, *cells):
    return [*TABLE[column][: -len(cells)], *cells]


LATE = saved(city=ending("city", *["Orléans"] * 80), padding=["x" * 1_100] * ROWS)
FILES = {
    "title, empty rows and totals": "Extract\n\n" + saved(end="\n\n") + "Total,147000.0,\n",
    "footnote above a sheet's empty rows": saved() + "Source: ward,,\n" + ",,\n" * 9_000,
    "quotes": saved(
        city=['"Lille,\n""Nord""\nFrance"', "5'10\" tall", ' "Nice, 06" '] * (ROWS // 3)
    ),
    "late accent in UTF-8": LATE,
    "late accent in cp1252": LATE.encode("cp1252"),
    "UTF-16": saved("\t", "\r\n", city=ending("city", *["Łódź"] * 80)).encode("utf-16"),
    "decimal comma": "\ufeffsep=;\n" + saved(";").replace(".", ",") + "\x1a",
    "one slip in each column": saved(weight=ending("weight", "-"), city=ending("city", "NICE")),
    "an export, with a word and an option that one block has too few of": saved(
        weight=ending("weight", *["refusé"] * 20),
        bp=[f"{110 + i % 37}/{65 + i % 23}" for i in range(ROWS)],
        ticks=[
            "|".join(x for x in "abcdefg" if _rng.random() < 0.5) + "|z" * (i < 33)
            for i in range(ROWS)
        ],
    ).replace("\n", "\n" + ",".join(['{"id":1}'] * 5) + "\n", 1)
    + f"{sum(map(int, TABLE['age']))},,,,\n",
    "dates": saved(seen=DATES, born=[f"{13 + i % 13}/03/{50 + i % 41}" for i in range(ROWS)]),
}
REFUSED = {
    "date-order": saved(seen=DATES),
    f"Line {ROWS + 1} has 4 cells": saved(city=ending("city", "Nice,06")),
    f"Line {ROWS - 1} opens a quote": saved(city=ending("city", '"Nice', "Lille", '"Brest"')),
    f"Line {ROWS + 2} repeats the header": saved() + saved(),
    "not text in utf-8": LATE.replace("Nice", "Nîmes", 1).encode().replace("é".encode(), b"\xe9"),
}


@pytest.fixture
def engines(cluster, tmp_path):
    """For a file's content, two functions that synthesize it and give the result and its file."""

    def engines(content, **read):
        source, output = tmp_path / "in.csv", tmp_path / "out.csv"
        source.write_bytes(content if isinstance(content, bytes) else content.encode())
        options = {"seed": 0, "audit": False, "read": ReadOptions(**read)}

        def in_memory():
            release = sosie.synthesize(source, **options)
            release.save(output)
            return release, output

        def in_blocks():
            blocks = {"scheduler": cluster.address, "block_cells": 3_000}
            return sosie.synthesize_file(source, output, **blocks, **options), output

        return in_memory, in_blocks

    return engines


@pytest.mark.parametrize("name", FILES)
def test_both_engines_give_the_same_columns_labels_and_notes(engines, name):
    found = []
    for engine in engines(FILES[name], date_order="day-first"):
        result, output = engine()
        made = load(output, ReadOptions(date_order="day-first")).table
        columns = [(c.name, c.kind, c.labels) for c in made.columns]
        notes = [(note.code, note.column, str(note)) for note in result.notes]
        found.append((made.rows, columns, notes))
    assert found[0] == found[1]
    assert found[0][0] == ROWS
    assert ("Orléans" in found[0][1][2][2]) == ("accent" in name)


@pytest.mark.parametrize("cause", REFUSED)
def test_both_engines_refuse_the_same_files(engines, cause):
    for engine in engines(REFUSED[cause]):
        with pytest.raises(InputError, match=cause):
            engine()


@pytest.mark.parametrize("label", ["a", '"' + "long, with\ncommas " * 12 + '"'])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_cells_are_counted_fairly_whatever_their_length(tmp_path, label, encoding):
    path = tmp_path / "in.csv"
    path.write_bytes(saved(end="\r\n", note=[label] * ROWS).encode(encoding))
    assert count_cells(path) == pytest.approx(4 * ROWS, rel=0.03)
