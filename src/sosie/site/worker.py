"""The process that `background` starts to compute results on the real table. It reads a request's
ID on a line, stores the drafts, and answers with an empty line."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from threadpoolctl import threadpool_limits

from sosie.site.drafts import current_drafts
from sosie.site.service import open_site
from sosie.site.submissions import select


def work(path: Path) -> None:
    """Ends with its input, and so with the server, however that ends."""
    site = open_site(path)
    for line in sys.stdin:
        # The steward's queue tries again, and reports the failure.
        with suppress(Exception), threadpool_limits(1):
            with site.folder.reading() as database:
                found = select(database, "id = ? AND status = 'waiting'", line.strip())
            for submission in found:
                current_drafts(site.tables, submission)
        print(flush=True)


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)
    work(Path(sys.argv[1]))
