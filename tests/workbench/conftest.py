import pytest
from workbenches import workbench


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """With a seed, so that no verdict changes by chance."""
    with workbench(tmp_path_factory.mktemp("workbench"), "--no-browser", "--seed", "0") as running:
        yield running
        running.process.terminate()
        assert running.process.stderr.read() == ""
