from http.client import HTTPConnection

import numpy as np
import polars as pl
import pytest
from full_disk import room_for

from sosie.cluster import workers
from sosie.cluster.scratch import scratch_in
from sosie.errors import InputError
from sosie.options import silent
from sosie.synthesis.blocks import BLOCK_CELLS


@pytest.mark.parametrize(
    ("cores", "gibibytes", "blocks", "expected"),
    [(12, 4, 1, 3), (12, 0.5, 1, 1), (4, 64, 1, 4), (12, 8, 2, 3), (12, 4, 0.01, 3)],
)
def test_local_workers_fit_the_memory(monkeypatch, cores, gibibytes, blocks, expected):
    monkeypatch.setattr(workers, "cores", lambda: cores)
    monkeypatch.setattr("distributed.system.MEMORY_LIMIT", gibibytes * 2**30)
    assert workers.local_workers(blocks * BLOCK_CELLS) == expected


def status(port, page):
    call = HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        call.request("GET", page)
        return call.getresponse().status
    finally:
        call.close()


def test_local_workers_show_no_page_and_are_never_paused(monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "cores", lambda: 1)
    with scratch_in(tmp_path) as scratch, workers.connect(None, scratch, silent) as own:
        # A worker that takes the place of another must be no different.
        own.client.restart()
        scheduler = own.client.cluster.scheduler
        [worker] = scheduler.workers.values()
        assert not worker.memory_limit
        for port in (scheduler.http_server.port, worker.services["dashboard"]):
            pages = ("/health", "/metrics", "/info/main/logs.html", "/json/identity.json")
            assert [status(port, page) for page in pages] == [404] * 4


def test_a_disk_too_full_to_start_the_workers_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "cores", lambda: 1)
    with (
        scratch_in(tmp_path) as scratch,
        pytest.raises(InputError, match="File too large"),
        room_for(100),
        workers.connect(None, scratch, silent),
    ):
        pass


def save_array(scratch):
    scratch.save("piece", np.arange(100))


def save_parquet(scratch):
    with scratch.writing("piece") as file:
        pl.LazyFrame({"a": range(100)}).sink_parquet(file)


def save_long_parquet(scratch):
    with scratch.writing("piece") as file:
        pl.LazyFrame({"a": np.random.default_rng(0).random(100_000)}).sink_parquet(file)


@pytest.mark.parametrize("save", [save_array, save_parquet, save_long_parquet])
def test_a_library_cannot_leave_a_cut_file_in_the_scratch_folder(tmp_path, save):
    with scratch_in(tmp_path) as scratch:
        save(scratch)
        size = (scratch.folder / "piece").stat().st_size
    for room in (128, size // 2, size - 8, size - 1):
        with (
            pytest.raises(InputError, match="scratch folder: File too large"),
            scratch_in(tmp_path) as scratch,
            room_for(room),
        ):
            save(scratch)
    assert not list(tmp_path.iterdir())
