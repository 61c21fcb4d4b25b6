"""Write a command's files: all of them whole, or none, and never over an input."""

import hashlib
import io
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from sosie.errors import InputError
from sosie.system.rights import copy_rights, create_for_owner
from sosie.system.stopping import cleaning_up, despite_stops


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

    def remove_if_empty() -> None:
        if is_new:
            with suppress(OSError):
                folder.rmdir()

    with cleaning_up(remove_if_empty):
        with suppress(OSError):
            folder.mkdir()
        write_outputs(outputs)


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
    drafts = {_target(o.path).with_name(f".sosie-{secrets.token_hex(8)}.part"): o for o in outputs}
    begun: set[Path] = set()

    def move_in() -> None:
        for draft, output in drafts.items():
            with _writing(output):
                # After an interruption, those that were moved already are passed over.
                if draft not in begun or draft.exists():
                    begun.add(draft)
                    draft.replace(_target(output.path))

    def discard() -> None:
        for draft in drafts:
            with suppress(OSError):
                draft.unlink()

    with cleaning_up(discard):
        for draft, output in drafts.items():
            with _writing(output):
                _write_draft(draft, output)
        despite_stops(move_in)


def _write_draft(draft: Path, output: Output) -> None:
    target = _target(output.path)
    replaces = target.exists()
    if replaces:
        # Windows moves no file that is open, as in Excel. This fails before any other is replaced.
        target.rename(target)
    if replaces or output.private:
        create_for_owner(draft)
    else:
        draft.touch(exist_ok=False)
    with draft.open("r+b") as file, output.open() as content:
        shutil.copyfileobj(content, file)
        file.flush()
        os.fsync(file.fileno())
    if replaces:
        copy_rights(target, draft, owner_only=output.private)


@contextmanager
def _writing(output: Output) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {str(output.path)!r}: {error.strerror}. Write elsewhere."
        ) from None


def _target(path: Path) -> Path:
    return Path(os.path.realpath(path)) if os.path.islink(path) else path  # noqa: PTH114


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)
