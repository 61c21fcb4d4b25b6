"""Create or open a site: a folder in which real tables stay with their custodian, the steward,
while vetted researchers request analyses of them. A `Site` holds its access, tables and
requests."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sosie.errors import InputError
from sosie.site import folder as layout
from sosie.site import log, signing
from sosie.site.access import Access
from sosie.site.analysis.thresholds import DEFAULT_CHECKS
from sosie.site.folder import Folder
from sosie.site.review import Review
from sosie.site.submissions import Submissions
from sosie.site.tables import Tables
from sosie.system.rights import create_for_owner, restrict_to_owner


@dataclass(frozen=True)
class Site:
    """Safe to share between threads, and to open in several processes. Every call may block.

    A researcher may be shown what `submissions`, `tables.standin` and `tables.download` return,
    and the text of a `RefusedError` or `WithheldError` that they raise. All else is the steward's.
    """

    folder: Folder
    access: Access
    tables: Tables
    submissions: Submissions
    review: Review


def open_site(path: Path) -> Site:
    if not os.path.isfile(path / layout.DATABASE):  # noqa: PTH113 (Path.is_file may raise)
        raise InputError(f"{str(path)!r} is not a site that you can open. Run sosie site init.")
    folder = Folder(path.resolve())
    if os.name == "posix" and path.stat().st_mode & 0o077:
        raise InputError(f"Other users can enter the site {str(path)!r}. Run chmod 700 on it.")
    with folder.reading():
        tables = Tables(folder)
    return Site(folder, Access(folder), tables, Submissions(folder, tables), Review(folder, tables))


def create_site(path: Path) -> str:
    """The steward's secret, of which only a hash is kept."""
    try:
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(f"{str(path)!r} exists and is not an empty folder. Choose another.")
        with _whole_or_not_at_all(path):
            return _initialise(Folder(path))
    except OSError as error:
        raise InputError(
            f"Cannot create the site {str(path)!r}: {error.strerror}. Choose another place."
        ) from None


@contextmanager
def _whole_or_not_at_all(path: Path) -> Iterator[None]:
    """A private, empty folder. After a failure it is as it was found: empty, or not there."""
    if existed := path.exists():
        restrict_to_owner(path)
    else:
        create_for_owner(path, folder=True)
    try:
        yield
    except FileExistsError:
        # Somebody else is making a site here.
        raise
    except BaseException:
        with suppress(OSError):
            for each in path.iterdir():
                shutil.rmtree(each) if each.is_dir() else each.unlink()
            if not existed:
                path.rmdir()
        raise


def _initialise(folder: Folder) -> str:
    for name in (layout.TABLES, layout.DRAFTS):
        create_for_owner(folder.path / name, folder=True)
    private, public = signing.new_key_files()
    folder.write(layout.PRIVATE_KEY, private)
    folder.write(layout.PUBLIC_KEY, public)
    folder.write(layout.CHECKS, DEFAULT_CHECKS.encode())
    with folder.reading(create=True) as database:
        log.start(database, folder.key)
    return Access(folder).reset_secret()
