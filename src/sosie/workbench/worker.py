"""The child process that reads the real rows. It takes one request after another."""

import os
import pickle
import sys
import threading
import traceback
from contextlib import chdir, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO

from sosie.errors import InputError, SosieError
from sosie.options import Progress
from sosie.system import windows
from sosie.system.rights import create_for_owner
from sosie.system.temporary import remove
from sosie.workbench.inputs import Inputs
from sosie.workbench.messages import Failure, Reply, Request, Stage
from sosie.workbench.outcomes import run_audit, run_risk, run_synthesis
from sosie.workbench.overview import read
from sosie.workbench.tasks import CRASHED, OUT_OF_MEMORY, kill_group

_SEVERAL_SHEETS = Failure(
    "A workbook that you gave here has several sheets. Save its table in a file of its own."
)


def answer(request: Request, folder: Path, seed: int | None, progress: Progress) -> Reply:
    """The work is done in `folder`, so that messages and commands name files as the user does."""
    runs = {"inspect": read, "synthesize": run_synthesis, "audit": run_audit, "risk": run_risk}
    try:
        create_for_owner(folder, folder=True)
        with chdir(folder):
            return runs[request.command](Inputs(request, seed, progress))
    except InputError as error:
        if error.question and error.question.option == "sheet" and _has_its_sheet(request):
            return _SEVERAL_SHEETS
        return Failure(error.on_page or str(error), error.question, epsilon=error.epsilon)
    except SosieError as error:
        return Failure(str(error))
    except MemoryError:
        return OUT_OF_MEMORY
    except OSError as error:
        text = f"Cannot work in the temporary folder: {error.strerror}. Make room, and try again."
        return Failure(text, is_refusal=False)
    except Exception as error:
        # Where it went wrong, but not the message, which may quote a person's value.
        print(*traceback.format_tb(error.__traceback__), type(error).__name__, file=sys.stderr)
        return CRASHED


def _has_its_sheet(request: Request) -> bool:
    """Whether an answer about another workbook would change which sheet is the real table."""
    is_chosen = "sheet" in request.read or len(request.files["real"]) > 1
    return request.command == "audit" and is_chosen


def main(home: Path) -> None:
    if sys.platform == "win32":
        # It has no group to be killed with. The work can go on where jobs are not allowed.
        with suppress(OSError):
            windows.end_children_with_this_process()
    requests, replies = _own_streams()
    waiting: SimpleQueue[tuple[Request, Path, int | None]] = SimpleQueue()

    def listen() -> None:
        """The requests end only if the server was killed outright, and could not clean up."""
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                waiting.put(pickle.load(requests))
        remove(home)
        kill_group(os.getpid())

    def reply(message: Stage | Reply) -> None:
        # The server is gone. Windows reports a broken pipe as an invalid argument.
        with suppress(OSError):
            replies.write(pickle.dumps(message))
            replies.flush()

    threading.Thread(target=listen, daemon=True).start()
    while True:
        reply(answer(*waiting.get(), lambda *step: reply(Stage(*step))))


def _own_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Standard input and output, out of the reach of libraries and of further children."""
    streams = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    return streams


if __name__ == "__main__":
    main(Path(sys.argv[1]))
