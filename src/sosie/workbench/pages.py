"""The pages and the downloads. Loading one changes nothing, so reload and Back always work."""

from functools import cache

from fastapi import APIRouter, HTTPException
from starlette.responses import FileResponse, HTMLResponse, Response

from sosie.report.pages import render
from sosie.web.middleware import HEADERS, page_policy
from sosie.workbench import uploads
from sosie.workbench.forms import NO_KEY
from sosie.workbench.messages import Command, Failure, Outcome
from sosie.workbench.session import OpenTable, Run, Session

_REPORT_POLICY = f"{HEADERS['content-security-policy']}; style-src 'unsafe-inline'; img-src data:"


class Pages:
    def __init__(self, session: Session, root: str) -> None:
        self._session, self._root = session, root
        self.router = APIRouter()
        self.router.get("/")(self.start)
        self.router.get("/tables/{number}")(self.columns)
        self.router.get("/tables/{number}/{command}")(self.form)
        self.router.get("/runs/{number}")(self.run)
        self.router.get("/runs/{number}/report")(self.report)
        self.router.get("/runs/{number}/download/{kind}")(self.download)

    async def start(self) -> Response:
        return self.page("start", tables=list(self._session.tables.values()))

    async def columns(self, number: int) -> Response:
        return self.page("columns", table=find_table(self._session, number))

    async def form(self, number: int, command: Command, like: int = 0) -> Response:
        """Filled in as for the run `like`."""
        table, run = find_table(self._session, number), self._session.runs.get(like)
        if command == "inspect" or not table.reading:
            return self.page("columns", table=table)
        return self._form(table, command, run if run and run.table is table else None, None)

    async def run(self, number: int) -> Response:
        run = find_run(self._session, number)
        # The task's own thread may end it at any moment, so its result is read once.
        result = run.task.result
        if isinstance(result, Failure) and not run.table.reading:
            return self.page("columns", table=run.table)
        if isinstance(result, Failure):
            return self._form(run.table, run.request.command, run, result)
        if isinstance(result, Outcome):
            return self.page("result", table=run.table, run=run)
        return self.page("progress", table=run.table, run=run)

    async def report(self, number: int) -> Response:
        """The file as it is downloaded, under a line that leads back."""
        run, name = self._file(number, "report")
        back = render("workbench/back.html", number=number)
        html = (run.task.folder / name).read_text("utf-8").replace("<body>", f"<body>{back}", 1)
        headers = {"content-security-policy": _REPORT_POLICY}
        return HTMLResponse(html, headers=headers)

    async def download(self, number: int, kind: str) -> Response:
        run, name = self._file(number, kind)
        path = run.task.folder / name
        return FileResponse(path, filename=name, media_type="application/octet-stream")

    def page(self, name: str, status: int = 200, **values: object) -> Response:
        script = _asset("workbench/workbench.js")
        style = _asset("style.css") + _asset("workbench/workbench.css")
        common = {"root": self._root, "running": self._session.running, "uploads": uploads}
        values = {"table": None, "run": None, "NO_KEY": NO_KEY, **common, **values}
        if isinstance(table := values["table"], OpenTable):
            values["spent_beside"] = self._session.spent_beside(table)
        html = render(f"workbench/{name}.html", script=script, style=style, **values)
        return HTMLResponse(html, status, {"content-security-policy": page_policy(script, style)})

    def _form(
        self, table: OpenTable, command: Command, run: Run | None, failure: Failure | None
    ) -> Response:
        options = run.request.options if run and run.request.command == command else {}
        return self.page(command, table=table, run=run, options=options, failure=failure)

    def _file(self, number: int, kind: str) -> tuple[Run, str]:
        """Only what a finished run lists can be fetched."""
        run = find_run(self._session, number)
        if kind not in run.files:
            raise HTTPException(404)
        return run, run.files[kind]


def find_table(session: Session, number: int) -> OpenTable:
    if number not in session.tables:
        raise HTTPException(404)
    return session.tables[number].settle()


def find_run(session: Session, number: int) -> Run:
    if number not in session.runs:
        raise HTTPException(404)
    session.runs[number].table.settle()
    return session.runs[number]


@cache
def _asset(name: str) -> str:
    return render(name)
