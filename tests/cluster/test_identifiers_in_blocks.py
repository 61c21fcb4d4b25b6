import numpy as np
import polars as pl
import pytest

import sosie

ROWS = 12_000


@pytest.mark.parametrize("spelling", ["{}", "E{}"])
def test_what_no_block_shows_alone_is_left_out(cluster, tmp_path, spelling):
    rng = np.random.default_rng(0)
    keys = np.array([*map(spelling.format, rng.choice(10**7, ROWS, replace=False))])
    columns = {"id": keys, "x": rng.choice(keys[:4], ROWS), "age": rng.integers(18, 90, ROWS)}
    # Of so many columns, some have no such cell in the first block.
    for name in "abcd":
        columns[name] = rng.permutation(["ring 0113 496 0123"] * 2 + ["seen", "absent"] * 5_999)
    columns["dose"] = rng.choice(["500-1000 mg", "none"], ROWS)
    source, output = tmp_path / "in.csv", tmp_path / "out.csv"
    pl.DataFrame(columns).write_csv(source)
    blocks = {"scheduler": cluster.address, "block_cells": 3_000}
    result = sosie.synthesize_file(source, output, audit=False, **blocks)
    assert pl.read_csv(output).columns == ["age", "dose"]
    assert {note.column for note in result.notes if note.code == "role"} == {"id", "x", *"abcd"}
