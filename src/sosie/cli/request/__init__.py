"""`sosie request`: the researcher's commands."""

from sosie.cli.groups import group
from sosie.cli.request.offline import rehearse, verify
from sosie.cli.request.online import fetch, list_requests, standin, submit

app = group(
    "Have a site run an analysis on its real table. Your token goes in SOSIE_TOKEN.",
    "sosie request submit request.toml --site https://site.example",
    *(standin, rehearse, submit, fetch, verify),
)
app.command("list")(list_requests)
