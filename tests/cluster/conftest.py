import json
import subprocess
import sys
import time
from dataclasses import dataclass, field

import pytest
from distributed import Client

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@dataclass
class Cluster:
    """A real scheduler on loopback, whose workers are processes of their own."""

    address: str
    client: Client
    folder: object
    workers: list = field(default_factory=list)

    def resize(self, count):
        self.workers[:] = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) > count:
            self.kill_one()
        options = "--no-nanny --nthreads 1 --host 127.0.0.1 --no-dashboard"
        options += " --dashboard-address 127.0.0.1:0"
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            self.address,
            *options.split(),
        ]
        for _ in range(count - len(self.workers)):
            self.workers.append(
                subprocess.Popen([*command, "--local-directory", self.folder], **QUIET)
            )
        wait_until(lambda: len(self.client.nthreads()) == count)

    def kill_one(self):
        worker = self.workers.pop()
        worker.kill()
        worker.wait()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="session")
def _scheduler(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    options = (
        "--host 127.0.0.1 --port 0 --no-dashboard --dashboard-address 127.0.0.1:0 --scheduler-file"
    )
    found = folder / "scheduler.json"
    command = [sys.executable, "-m", "distributed.cli.dask_scheduler", *options.split(), found]
    with subprocess.Popen(command, **QUIET) as scheduler:
        try:
            wait_until(lambda: found.exists() and found.read_text().endswith("}"))
            address = json.loads(found.read_text())["address"]
            with Client(address, set_as_default=False) as client:
                cluster = Cluster(address, client, folder)
                yield cluster
                cluster.resize(0)
        finally:
            scheduler.kill()


@pytest.fixture
def cluster(_scheduler):
    _scheduler.resize(2)
    return _scheduler
