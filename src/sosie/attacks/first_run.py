"""On the first run after installing, a second process compiles the attacks while this one fits.

It is given no data: it attacks a few made-up rows, and leaves the compiled code in numba's cache.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import numpy as np

from sosie.attacks.evidence import with_holdout
from sosie.attacks.linkage_kernels import compare_blocks
from sosie.stats.parallel import awaits_compiler, cores
from sosie.table import Column, Kind, Table


@contextmanager
def compiling_attacks(wanted: bool) -> Iterator[None]:
    """Nothing waits for the other process: what it has not stored in time is compiled here."""
    with ExitStack() as stack:
        if wanted and sys.executable and cores() > 1 and awaits_compiler(compare_blocks):
            # With -P, no file of the working folder can pass for a module.
            command, nowhere = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
            with suppress(OSError):
                other = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere)
                stack.enter_context(other)
                stack.callback(other.kill)
        yield


def attack_made_up_rows() -> None:
    rng, columns = np.random.default_rng(0), tuple(Column(name, Kind.WHOLE) for name in "abc")
    real, holdout, release = (
        Table(columns, rows) for rows in rng.integers(50, size=(3, 3, 99)) * 1.0
    )
    with_holdout(real, holdout, release, rng)


if __name__ == "__main__":
    attack_made_up_rows()
