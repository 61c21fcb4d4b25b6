"""Write a command's files: all of them whole, or none, and never over an input."""

import hashlib
import io
import os
import secrets
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sosie.errors import InputError


@dataclass(frozen=True)
class Output:
    """A file to write. A `private` one shows individuals, so only its owner may read it.

    Content too large for memory is given as the path of a file to copy.
    """

    path: Path
    content: bytes | Path = field(repr=False)
    private: bool = False

    def open(self) -> io.BufferedIOBase:
        return (
            self.content.open("rb") if isinstance(self.content, Path) else io.BytesIO(self.content)
        )

    def sha256(self) -> str:
        with self.open() as content:
            return hashlib.file_digest(content, "sha256").hexdigest()


def as_one(path: Path, files: Sequence[Output]) -> Output:
    """What stands for these files: the only one, or their list as `sha256sum` prints it."""
    if len(files) == 1:
        return files[0]
    ordered = sorted(files, key=lambda file: file.path.name)
    return Output(path, "".join(f"{f.sha256()}  {f.path.name}\n" for f in ordered).encode())


def check_folder(folder: Path, names: Iterable[str], inputs: Iterable[Path | None]) -> None:
    """As `check_outputs`, for files in a folder that is made if it is missing."""
    if os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir may raise)
        check_outputs([folder / name for name in names], inputs)
    elif folder.suffix or os.path.lexists(folder):
        raise InputError(
            f"Several tables are written to a folder, and {str(folder)!r} is the name of a file. "
            "Give a name without an ending."
        )
    else:
        check_outputs([folder])


def write_in_folder(folder: Path, outputs: Sequence[Output]) -> None:
    """As `write_outputs`. A folder that had to be made is not left empty."""
    is_new = not folder.exists()
    with suppress(OSError):
        folder.mkdir()
    try:
        write_outputs(outputs)
    except InputError:
        if is_new:
            with suppress(OSError):
                folder.rmdir()
        raise


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None] = ()) -> None:
    """Refuse, before any work is done, the paths that could not or must not be written."""
    sources = [path for path in inputs if path is not None]
    seen: list[Path] = []
    for path in filter(None, outputs):
        if any(_same_file(path, source) for source in sources):
            raise InputError(f"The output {str(path)!r} is also an input. Choose another name.")
        if any(_same_file(path, other) for other in seen):
            raise InputError(f"Two outputs are named {str(path)!r}. Give each its own name.")
        if os.path.exists(path) and not path.is_file():  # noqa: PTH110 (Path.exists may raise)
            raise InputError(f"The output {str(path)!r} is not a plain file. Give a file name.")
        folder = _target(path).parent
        if not os.access(folder, os.W_OK) or not folder.is_dir():
            raise InputError(
                f"The folder {str(folder)!r} is missing or read-only. "
                "Create it, or write elsewhere."
            )
        seen.append(path)


def write_outputs(outputs: Sequence[Output]) -> None:
    """Write each file beside its place, then move them all in. A link is written through."""
    drafts = [_target(o.path).with_name(f".sosie-{secrets.token_hex(8)}.part") for o in outputs]
    try:
        for output, draft in zip(outputs, drafts, strict=True):
            old = output.path.stat() if output.path.exists() else None
            draft.touch(mode=0o600 if output.private or old else 0o666, exist_ok=False)
            with draft.open("wb") as file:
                with output.open() as content:
                    shutil.copyfileobj(content, file)
                file.flush()
                os.fsync(file.fileno())
            if old:
                _keep_permissions(draft, old, output.private)
        for output, draft in zip(outputs, drafts, strict=True):
            draft.replace(_target(output.path))
    except OSError as error:
        raise InputError(
            f"Cannot write {str(output.path)!r}: {error.strerror}. Write elsewhere."
        ) from None
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)


def _target(path: Path) -> Path:
    return Path(os.path.realpath(path)) if os.path.islink(path) else path  # noqa: PTH114


def _keep_permissions(draft: Path, old: os.stat_result, private: bool) -> None:
    mode = old.st_mode & (0o600 if private else 0o777)
    if draft.stat().st_gid != old.st_gid:
        try:
            os.chown(draft, -1, old.st_gid)
        except OSError:
            # What the old file allowed its group must not go to another group.
            mode &= ~0o070
    # Some file systems have no permissions to set.
    with suppress(OSError):
        draft.chmod(mode)


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)
