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
from sosie.workbench.forms import corrections, options_for
from sosie.workbench.messages import Command, column_entry
from sosie.workbench.pages import find_run, find_table
from sosie.workbench.session import OpenTable, Run, Session, read_schema

WAIT_SECONDS = 2.0
"""How long an answer waits for a table to be read, before a page shows progress. A shorter wait
makes the page flicker at each correction, and a longer one seems stuck."""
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
        """One key of a table or of some of its columns. Without a key, undo all of theirs."""
        table = find_table(self._session, number)
        wanted, holder, entries = table.wanted, unquote(form.get("table", "")), []
        for name in map(unquote, form.getlist("column")):
            wanted = wanted.apart(name, table.holding(name))
            entries.append(column_entry(holder, name))
        key, value = form.get("key"), form.get("value", "")
        for entry in entries or [("tables", holder)]:
            keys = {key: _VALUES.get(value, value)} if key else dict.fromkeys(wanted.entry(entry))
            wanted = wanted.corrected(entry, keys)
        self._session.read_again(table, wanted)
        return await _once_read(table)

    async def answer(self, number: int, form: Form) -> Next:
        table = find_table(self._session, number)
        about, value = (unquote(form.get(field, "")) for field in ("table", "value"))
        self._session.answer(table, form.get("option", ""), about or None, value)
        return await _once_read(table)

    async def take_schema(self, number: int, form: Form) -> Next:
        """Without a file, every correction is undone."""
        table = find_table(self._session, number)
        files = self._session.uploads.claim(form.getlist("upload"))
        table.uploads += files
        schema = read_schema(files) if files else {}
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
        earlier = {f"{r.number}.{i}": c for r in table.runs for i, c in enumerate(r.advice)}
        advice = [earlier[ticked] for ticked in form.getlist("advice") if ticked in earlier]
        return _to(self._session.start(table, command, options, beside, corrections(form), advice))

    async def cancel(self, number: int) -> Next:
        self._session.cancel(find_run(self._session, number))
        return {}

    async def take_advice(self, number: int, place: int) -> Next:
        run = find_run(self._session, number)
        suggestions = run.outcome.suggestions[place:] if run.outcome else ()
        if not suggestions or not suggestions[0].change:
            raise HTTPException(404)
        return _to(self._session.follow(run, suggestions[0]))

    async def answer_and_run(self, number: int, form: Form) -> Next:
        run = find_run(self._session, number)
        if not run.failure or not (question := run.failure.question):
            raise HTTPException(404)
        run.table.ask(question)
        value = unquote(form.get("value", ""))
        self._session.answer(run.table, question.option, question.table, value)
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


async def _once_read(table: OpenTable) -> Next:
    if table.attempt:
        await asyncio.to_thread(table.attempt.ended.wait, WAIT_SECONDS)
    return {}


def _to(run: Run) -> Next:
    return {"next": f"/runs/{run.number}"}
