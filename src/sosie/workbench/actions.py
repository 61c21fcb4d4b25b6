"""What the pages can ask for. Each answer names the page to go to next, if it is another."""

import asyncio
import signal
from dataclasses import replace
from typing import Annotated, Literal
from urllib.parse import unquote

from fastapi import APIRouter, BackgroundTasks, Depends, HTTPException, Request
from starlette.datastructures import QueryParams

from sosie.errors import InputError
from sosie.notes import Change
from sosie.workbench.exchange import Command
from sosie.workbench.forms import corrections, options_for
from sosie.workbench.pages import find_run, find_table
from sosie.workbench.session import Run, Session, Table, read_schema

PATIENCE = 2.0
"""The seconds for which an answer waits for a table to be read, before a page shows progress."""
_VALUES = {"": None, "true": True, "false": False}

Next = dict[str, str]


async def _fields(request: Request) -> QueryParams:
    return QueryParams(await request.body())


Form = Annotated[QueryParams, Depends(_fields)]


class Actions:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.router = APIRouter()
        self.router.post("/tables")(self.open)
        self.router.post("/example")(self.open_example)
        self.router.post("/tables/{number}/close")(self.close)
        self.router.post("/tables/{number}/correct")(self.correct)
        self.router.post("/tables/{number}/answer")(self.answer)
        self.router.post("/tables/{number}/schema")(self.take_schema)
        self.router.post("/tables/{number}/files/{role}")(self.put_beside)
        self.router.post("/tables/{number}/{command}")(self.start)
        self.router.post("/runs/{number}/cancel")(self.cancel)
        self.router.post("/runs/{number}/advice/{place}")(self.take_advice)
        self.router.post("/runs/{number}/answer")(self.answer_and_run)
        self.router.post("/runs/{number}/audit")(self.audit_own)
        self.router.post("/quit")(self.quit)

    async def open(self, form: Form) -> Next:
        table = self._session.open(self._session.uploads.claim(form.getlist("upload")))
        return await _once_read(table) | {"next": f"/tables/{table.number}"}

    async def open_example(self) -> Next:
        table = self._session.open_example()
        return await _once_read(table) | {"next": f"/tables/{table.number}"}

    async def close(self, number: int) -> Next:
        self._session.close(find_table(self._session, number))
        return {"next": "/"}

    async def correct(self, number: int, form: Form) -> Next:
        """One key of one column or table or, without a key, undo all of its keys."""
        table = find_table(self._session, number)
        part = "tables" if "table" in form else "columns"
        name, value = unquote(form.get("table", form.get("column", ""))), form.get("value", "")
        keys: dict[str, object] = dict.fromkeys(table.wanted.schema.get(part, {}).get(name, ()))
        if key := form.get("key"):
            keys = {key: _VALUES.get(value, value)}
        table.advised -= {(name, key) for key in keys}
        self._session.read_again(table, table.wanted.corrected(part, name, keys))
        return await _once_read(table)

    async def answer(self, number: int, form: Form) -> Next:
        table = find_table(self._session, number)
        self._session.answer(table, form.get("option", ""), unquote(form.get("value", "")))
        return await _once_read(table)

    async def take_schema(self, number: int, form: Form) -> Next:
        """Without a file, every correction is undone."""
        table = find_table(self._session, number)
        files = self._session.uploads.claim(form.getlist("upload"))
        table.uploads += files
        schema = read_schema(files) if files else {}
        table.advised.clear()
        self._session.read_again(table, replace(table.wanted, schema=schema))
        return await _once_read(table)

    async def put_beside(
        self, number: int, role: Literal["synthetic", "holdout"], form: Form
    ) -> Next:
        table = find_table(self._session, number)
        table.put_beside(role, self._session.uploads.claim(form.getlist("upload")))
        return {}

    async def start(self, number: int, command: Command, form: Form) -> Next:
        table = find_table(self._session, number)
        if command == "inspect" or not table.reading:
            raise HTTPException(404)
        beside = table.beside if command == "audit" else {}
        if command == "audit" and not beside.get("synthetic"):
            raise InputError("Give the synthetic table first.")
        options = options_for(command, form)
        return _to(self._session.start(table, command, options, beside, corrections(form)))

    async def cancel(self, number: int) -> Next:
        self._session.cancel(find_run(self._session, number))
        return {}

    async def take_advice(self, number: int, place: int) -> Next:
        run = find_run(self._session, number)
        offers = run.outcome.offers[place:] if run.outcome else ()
        if not offers or not offers[0].change:
            raise HTTPException(404)
        return _to(self._session.again(run, offers[0].change))

    async def answer_and_run(self, number: int, form: Form) -> Next:
        run = find_run(self._session, number)
        if not run.failure or not (question := run.failure.question):
            raise HTTPException(404)
        run.table.asked[question.option] = question
        self._session.answer(run.table, question.option, unquote(form.get("value", "")))
        return _to(self._session.again(run, Change("")))

    async def audit_own(self, number: int) -> Next:
        """The only way to learn how useful a differentially private table is."""
        run = find_run(self._session, number)
        if not run.outcome or not run.outcome.tables:
            raise HTTPException(404)
        return _to(
            self._session.start(run.table, "audit", {}, {"synthetic": run.outcome.tables}, {})
        )

    async def quit(self, later: BackgroundTasks) -> Next:
        later.add_task(signal.raise_signal, signal.SIGTERM)
        return {"stopped": "yes"}


async def _once_read(table: Table) -> Next:
    if table.attempt:
        await asyncio.to_thread(table.attempt.ended.wait, PATIENCE)
    return {}


def _to(run: Run) -> Next:
    return {"next": f"/runs/{run.number}"}
