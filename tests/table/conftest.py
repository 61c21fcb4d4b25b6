import pytest

from sosie.table import ReadOptions, load


@pytest.fixture
def read(tmp_path):
    """Load the text or bytes of a file."""

    def read(content, **options):
        path = tmp_path / "in.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(path, ReadOptions(**options))

    return read


@pytest.fixture
def read_column(read):
    """Load cells as the column `x`, beside another."""

    def read_column(cells, separator=";", **options):
        rows = [f"x{separator}group", *(f"{cell}{separator}a" for cell in cells)]
        return read("\n".join(rows) + "\n", **options)

    return read_column
