import resource
from pathlib import Path

import pytest
from made_up import people

from sosie.errors import InputError
from sosie.outputs import Output, check_outputs, write_outputs
from sosie.table import encode, load


@pytest.mark.parametrize(
    ("old", "private", "new"),
    [(0o400, False, 0o400), (0o660, False, 0o660), (0o644, True, 0o600), (0o440, True, 0o400)],
)
def test_overwriting_keeps_permissions_and_a_private_file_private(tmp_path, old, private, new):
    (path := tmp_path / "out").write_bytes(b"old")
    path.chmod(old)
    write_outputs([Output(path, b"new", private)])
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", new)


def test_a_link_is_written_through(tmp_path):
    (folder := tmp_path / "elsewhere").mkdir()
    (link := tmp_path / "link").symlink_to(folder / "out")
    for content in (b"first", b"second"):
        check_outputs([link])
        write_outputs([Output(link, content)])
        assert link.is_symlink()
        assert [path.read_bytes() for path in folder.iterdir()] == [content]


def test_a_link_into_a_missing_folder_is_refused_before_the_work(tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path / "absent" / "out")
    with pytest.raises(InputError, match="absent"):
        check_outputs([link])


@pytest.mark.parametrize("name", ["out.sav", "out.dta"])
def test_no_room_is_named_as_the_cause(name):
    source = load(people(300))
    encode(source.table, source.form, Path(name))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(InputError, match="no room"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (2_000, limits[1]))
            encode(source.table, source.form, Path(name))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
