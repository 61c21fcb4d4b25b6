"""`sosie site`: the steward's commands."""

from sosie.cli.groups import group
from sosie.cli.site.deciding import approve, queue, reject
from sosie.cli.site.founding import add, init, reset_secret
from sosie.cli.site.people import admit, revoke
from sosie.cli.site.proving import check, log, rerun
from sosie.cli.site.serve import serve

app = group(
    "Let researchers analyse a table that stays on this machine.",
    "sosie site init hospital",
    *(init, add, admit, revoke, serve, queue, approve, reject, rerun, check, log, reset_secret),
)
