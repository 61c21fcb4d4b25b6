import polars as pl
import pytest
from hospital import visits
from made_up import people

import sosie
from sosie.cli import main
from sosie.cluster import switch


@pytest.fixture
def engines(cluster, tmp_path, monkeypatch):
    """Here 6,000 cells are many and 30,000 too many. Lists each use of the cluster."""
    from sosie.cluster import workers

    used, connect = [], workers.connect
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(switch, "LARGE_CELLS", 6_000)
    monkeypatch.setattr(switch, "MOST_CELLS", 30_000)
    monkeypatch.setattr(
        workers,
        "connect",
        lambda _, *rest: used.append("blocks") or connect(cluster.address, *rest),
    )
    return used


@pytest.mark.parametrize("name", ["in.csv", "in.parquet"])
@pytest.mark.parametrize(("rows", "expected"), [(400, []), (1500, ["blocks"] * 2)])
def test_the_size_decides_for_python_and_the_command_alike(engines, name, rows, expected):
    getattr(people(rows), f"write_{name[3:]}")(name)
    sosie.synthesize_file(name, "python.csv", audit=False, seed=0)
    assert main(["synthesize", name, "-o", "command.csv", "--no-audit", "--seed", "0"]) == 0
    assert engines == expected
    assert pl.read_csv("python.csv").equals(pl.read_csv("command.csv"))


def test_what_blocks_cannot_do_is_done_in_memory_while_it_fits(engines):
    people(1500).write_csv("in.csv")
    release = sosie.synthesize_file("in.csv", "out.xlsx", audit=False, pairs="pairs.csv")
    assert (engines, len(release.table), len(pl.read_csv("pairs.csv"))) == ([], 1500, 1500)
    people(6000).write_csv("in.csv")
    with pytest.raises(sosie.InputError, match="Drop --pairs"):
        sosie.synthesize_file("in.csv", "out.csv", audit=False, pairs="pairs.csv")


@pytest.mark.parametrize("keys", [["patient_id"], []])
def test_people_who_repeat_go_from_blocks_to_memory(engines, keys):
    born = (pl.col("patient_id") ** 2 % 9973).cast(pl.Date)
    real = visits(250).select(*keys, pl.exclude("patient_id"), born=born)
    real.write_csv("in.csv")
    release = sosie.synthesize_file("in.csv", "out.csv", audit=False, seed=0)
    assert (engines, release.to_dict()["people"]) == (["blocks"], pytest.approx(250, abs=10))
    assert pl.read_csv("out.csv").columns == real.columns
