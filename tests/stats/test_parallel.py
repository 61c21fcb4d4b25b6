import errno

import pytest
from numba.core import caching

from sosie.stats.parallel import compiled


def double(x):
    return 2 * x


@pytest.mark.parametrize(
    "step",
    ["_CacheLocator.ensure_cache_path", "IndexDataCacheFile.save", "IndexDataCacheFile.load"],
)
def test_code_runs_where_no_folder_can_hold_it(step, monkeypatch, tmp_path):
    def refuse(*_):
        refused.append(step)
        raise OSError(errno.ENOSPC, "No space left on device")

    refused = []
    monkeypatch.setattr(caching.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(f"numba.core.caching.{step}", refuse)
    assert compiled()(double)(21) == 42
    assert refused


def test_a_later_run_takes_the_stored_code(monkeypatch, tmp_path):
    monkeypatch.setattr(caching.config, "CACHE_DIR", str(tmp_path))
    first, later = compiled()(double), compiled()(double)
    assert first(21) == 42 and not first.__wrapped__.stats.cache_hits
    assert later(21) == 42 and later.__wrapped__.stats.cache_hits
