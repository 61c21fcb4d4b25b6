"""Send 500 submissions a second for 30 seconds on loopback, kill the server, and count them.

Each comes on a new connection and on schedule, whether or not earlier ones were answered.
"""

import asyncio
import json
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from timing import CHECKOUT

from sosie import export_survey

sys.path.append(str(CHECKOUT / "tests"))
from servers import serving

RATE, SECONDS, PATIENCE = 500, 30, 10
SURVEY = CHECKOUT / "tests" / "collector" / "survey.toml"
REPORTS = {"cheated": 1, "stole": 0, "drugs": 3, "job": [0, 4], "visits": 2, "income": 7}


async def submit(port: int, collection: str, number: int, due: float) -> float | None:
    """Seconds from when it was due to its acknowledgement, if that came."""
    body = json.dumps({"collection": collection, "id": f"{number:032x}", "reports": REPORTS})
    head = (
        "POST /reports HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    try:
        async with asyncio.timeout(PATIENCE):
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write((head + body).encode())
            reply = await reader.read()
            writer.close()
    except OSError:
        return None
    return time.perf_counter() - due if reply.startswith(b"HTTP/1.1 204") else None


async def load(port: int, collection: str) -> tuple[list[float], float]:
    start, tasks = time.perf_counter(), []
    for number in range(RATE * SECONDS):
        due = start + number / RATE
        if (early := due - time.perf_counter()) > 0:
            await asyncio.sleep(early)
        tasks.append(asyncio.create_task(submit(port, collection, number, due)))
    waits = await asyncio.gather(*tasks)
    return [wait for wait in waits if wait is not None], time.perf_counter() - start


def main() -> None:
    # Not the system's temporary folder, which may be in memory and make commits free.
    (CHECKOUT / "build").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CHECKOUT / "build") as folder:
        store = Path(folder) / "answers.sqlite"
        with serving("survey", "serve", SURVEY, "--store", store) as server:
            html = server.request("GET", "/")[2].decode()
            collection = re.findall(r'"collection": "(\w+)"', html)[0]
            waits, seconds = asyncio.run(load(server.port, collection))
        stored = len(export_survey(SURVEY, store=store))
    sent, centiles = RATE * SECONDS, statistics.quantiles(waits, n=100)
    print(f"{sent:,} sent in {seconds:.1f} s; {len(waits):,} acknowledged; {stored:,} stored")
    print(f"Wait: median {1000 * centiles[49]:.0f} ms, 99th centile {1000 * centiles[98]:.0f} ms")
    if not sent == len(waits) == stored or seconds > SECONDS + 1:
        raise SystemExit("The server lost submissions or fell behind.")


if __name__ == "__main__":
    main()
