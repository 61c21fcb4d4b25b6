"""Fixtures and settings that all tests share."""

import importlib
import os
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings

CHECKOUT = Path(__file__).resolve().parents[1]

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.fixture(scope="session")
def reference() -> Path:
    """The folder of real reference tables, which the repository does not ship."""
    folder = Path(os.environ.get("SOSIE_DATA") or CHECKOUT.parent / "shared" / "data")
    if not folder.is_dir():
        pytest.skip(f"No reference tables in {folder}; set SOSIE_DATA to their folder.")
    return folder.resolve()


@pytest.fixture
def outside_tool(reference, monkeypatch):
    """Imports one of the scorers, which lie with their cases beside the reference tables."""
    if not (folder := reference.parent / "tools").is_dir():
        pytest.skip(f"No scorers in {folder}; they are not shipped.")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    return importlib.import_module


@pytest.fixture(scope="session")
def clinic() -> Path:
    """The example table of made-up patients."""
    return CHECKOUT / "examples" / "clinic.csv"


@pytest.fixture(scope="session", autouse=True)
def _repeatable_standins():
    """A site takes no seed, and an audit may raise a false alarm up to 5 times in 100."""
    from sosie.release.job import Job

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sosie.site.standins.Job", partial(Job, seed=0))
        yield


def pytest_sessionfinish(session: pytest.Session) -> None:
    """In CI a skip fails the run, so that missing data cannot pass for a green build."""
    # Under xdist the controller sees every worker's reports, and its exit status is the run's.
    if os.environ.get("CI") != "true" or hasattr(session.config, "workerinput"):
        return
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    skipped = len(reporter.stats.get("skipped", []))
    if skipped and session.exitstatus == pytest.ExitCode.OK:
        reporter.write_line(f"\nFailing the run: {skipped} skipped, and CI allows none.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
