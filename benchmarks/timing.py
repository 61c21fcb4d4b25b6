"""What the benchmarks share: reference tables, peers' environments, and timing of processes."""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
# ru_maxrss counts bytes on macOS and KiB on Linux.
RSS_UNITS_PER_MIB = 2**20 if sys.platform == "darwin" else 2**10

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mib: float


def reference_table(name: str) -> Path:
    """Find a real table in the folder that SOSIE_DATA names."""
    path = Path(os.environ.get("SOSIE_DATA") or CHECKOUT.parent / "shared" / "data") / name
    if not path.is_file():
        raise SystemExit(f"{path} is missing; set SOSIE_DATA to the folder that holds {name}.")
    return path


def peer_python(name: str, version: str) -> Path:
    """Return an interpreter that has the peer, installed apart so that its pins stay its own."""
    home = CHECKOUT / "build" / "peers" / name
    python = home / "bin" / "python"
    stamp = home / "installed.stamp"
    requirement = f"{name}=={version}"
    if not stamp.exists() or stamp.read_text() != requirement:
        print(f"Installing {requirement} in {home}", file=sys.stderr)
        venv.create(home, with_pip=True, symlinks=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", requirement], check=True)
        stamp.write_text(requirement)
    return python


def time_once(command: Command, **environment: str) -> Timing:
    """Time one process from start to exit. Its output is shown only if it fails."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=os.environ | environment
        )
        # getrusage would give the largest of all children so far; wait4 gives this one's peak.
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            shown = shlex.join(map(str, command))
            raise SystemExit(f"{shown} exited with {process.returncode}:\n{log.read()}")
    return Timing(seconds, usage.ru_maxrss / RSS_UNITS_PER_MIB)


def compare(commands: Mapping[str, Command], repeats: int) -> dict[str, Timing]:
    """Return each command's median wall time and highest peak memory, after one warm-up.

    The commands take turns, so that a change in the machine's load falls on all alike.
    """
    for command in commands.values():
        time_once(command)
    rounds = [
        {name: time_once(command) for name, command in commands.items()} for _ in range(repeats)
    ]
    return {
        name: Timing(
            statistics.median(timings[name].seconds for timings in rounds),
            max(timings[name].peak_mib for timings in rounds),
        )
        for name in commands
    }
