"""The `sosie` command. Each command parses, calls and prints, and imports its work lazily."""

import atexit
import gc
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> int:
    # The last collections would walk all of NumPy, numba and polars only to exit.
    atexit.register(gc.freeze)
    # Importing and compiling make many objects and little garbage.
    gc.set_threshold(50_000)
    try:
        # Imported here, so that Ctrl-C during start-up is caught too.
        from sosie.cli.root import run

        return run(arguments)
    except KeyboardInterrupt:
        return 130
