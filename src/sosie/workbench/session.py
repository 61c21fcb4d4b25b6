"""What the workbench remembers while it runs: the tables that are open, and their runs."""

import hashlib
import os
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from sosie.documents import read_toml
from sosie.errors import InputError, Question
from sosie.example.clinic import clinic_csv
from sosie.notes import Change
from sosie.options import Context
from sosie.workbench.messages import (
    READY,
    Command,
    Entry,
    Failure,
    Outcome,
    Overview,
    Request,
    Suggestion,
    column_entry,
)
from sosie.workbench.tasks import Task, Workers
from sosie.workbench.uploads import Uploads, remove


@dataclass(eq=False)
class OpenTable:
    """One table, or several linked ones. `settled` is the request that gave `reading`.

    `attempt` is a reading under way. If it is refused, `failure` says why, and what was settled
    stays, unless corrections were only taken back. `beside` holds the files for an audit, and
    `asked` the reader's questions so far, by their option and table. `openings` has a table for
    each time that the same files were opened, under any name, even if it was removed since.
    """

    number: int
    settled: Request
    attempt: Task | None
    uploads: list[Path]
    openings: list["OpenTable"]
    is_example: bool = False
    reading: Overview | None = None
    failure: Failure | None = None
    beside: dict[str, tuple[Path, ...]] = field(default_factory=dict)
    asked: dict[tuple[str, str | None], Question] = field(default_factory=dict)
    runs: list["Run"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return ", ".join(file.name for file in self.settled.files["real"])

    @property
    def wanted(self) -> Request:
        """With every correction, including one that is still being tried."""
        return self.attempt.request if self.attempt else self.settled

    @property
    def every_run(self) -> list["Run"]:
        """On these files, however often they were opened."""
        return [run for table in self.openings for run in table.runs]

    @property
    def epsilon_spent(self) -> float:
        return sum(run.epsilon_spent for run in self.every_run)

    def holding(self, name: str) -> list[str]:
        """Those of several tables that have a column of this name."""
        known = [(c.table, c.name) for c in self.reading.columns] if self.reading else []
        known = known or [*(self.failure.columns if self.failure else ())]
        return [table for table, column in known if table and column == name]

    def entries_for(self, name: str) -> list[Entry]:
        """The columns that advice means by a name. Where two clash, one has its table in front."""
        columns = self.reading.columns if self.reading else ()
        meant = (c for c in columns if name in (c.name, f"{c.table}: {c.name}"))
        return [column_entry(c.table, c.name) for c in meant] or [column_entry(None, name)]

    def ask(self, question: Question) -> None:
        self.asked[question.option, question.table] = question

    def maker_of(self, audited: bytes) -> "Run | None":
        """The run that made the synthetic table with this digest, even if it was dropped in."""
        made = ((run, run.outcome.tables) for run in self.every_run if run.outcome)
        kept = ((run, files) for run, files in made if files and files[0].exists())
        return next((run for run, files in kept if _digest(files) == audited), None)

    def put_beside(self, role: str, files: tuple[Path, ...]) -> None:
        """What they replace is deleted, unless a run that could be repeated has used it."""
        earlier = self.beside.get(role, ())
        if all(run.request.files.get(role) != earlier for run in self.runs):
            remove(earlier)
        self.beside[role] = files
        self.uploads += files

    def settle(self) -> "OpenTable":
        """Take in the attempt, if it has ended."""
        if not self.attempt or not (result := self.attempt.result):
            return self
        self.failure = result if isinstance(result, Failure) else None
        if isinstance(result, Overview):
            self.reading = result
            for question in result.questions:
                self.ask(question)
        elif self.failure and self.failure.question:
            self.ask(self.failure.question)
        if self.failure and self.attempt.request.undoes(self.settled):
            self.reading = None
        if not (self.failure and self.reading):
            self.settled = self.attempt.request
        self.attempt = None
        return self


@dataclass(frozen=True, eq=False)
class Run:
    """`corrected` holds the user's corrections at its start, and `advice` the changes to columns
    that it follows besides. `audited` is the digest of the synthetic table that it audits, and
    `maker` the run that made that table. `drawn_in` is the run whose table it hands over to
    narrower recipients.
    """

    number: int
    table: OpenTable
    task: Task
    corrected: Request
    advice: tuple[Change, ...]
    audited: bytes
    maker: "Run | None"
    drawn_in: "Run | None" = None

    @property
    def draw(self) -> "Run":
        return self.drawn_in or self

    @property
    def request(self) -> Request:
        return self.task.request

    @property
    def outcome(self) -> Outcome | None:
        return self.task.result if isinstance(self.task.result, Outcome) else None

    @property
    def failure(self) -> Failure | None:
        return self.task.result if isinstance(self.task.result, Failure) else None

    @property
    def epsilon_spent(self) -> float:
        if self.outcome:
            return float(self.request.options.get("epsilon", 0))
        return self.failure.epsilon if self.failure else 0

    @property
    def failed_by(self) -> "Run | None":
        """An audit that the table which it made or audited has failed since, for its recipients
        or for more trusted ones.
        """
        if not self.outcome or self.outcome.has_failed:
            return None
        audits = (
            run for run in self.table.every_run if run.audited and run.number > self.draw.number
        )
        own = (
            run
            for run in audits
            if (run.maker and run.maker.draw is self.draw) or run.audited == self.audited
        )
        failed = (run for run in own if run.outcome and run.outcome.has_failed)
        return next((run for run in failed if run.trust >= self.trust), None)

    @property
    def trust(self) -> int:
        """The contexts are listed from the strictest."""
        return list(Context).index(self.request.options.get("context", Context.OPEN))

    @property
    def files(self) -> Mapping[str, str]:
        """What can be downloaded. The pages that vouch for a table are withdrawn with it."""
        files = self.outcome.files if self.outcome else {}
        return {"schema": files["schema"]} if self.failed_by else files

    @property
    def before(self) -> "Run | None":
        """The last run of the same command on the same table that gave a result."""
        if self.drawn_in:
            return None
        earlier = reversed(self.table.runs[: self.table.runs.index(self)])
        alike = (run for run in earlier if run.request.command == self.request.command)
        return next((run for run in alike if run.outcome), None)


class Session:
    """Only the server's one thread calls it."""

    def __init__(self, home: Path, workers: Workers) -> None:
        self.uploads, self._workers = Uploads(home), workers
        self.tables: dict[int, OpenTable] = {}
        self.runs: dict[int, Run] = {}
        self._openings: dict[bytes, list[OpenTable]] = defaultdict(list)
        self._table_numbers, self._run_numbers = count(1), count(1)

    @property
    def running(self) -> Run | None:
        return next((run for run in self.runs.values() if not run.task.result), None)

    def spent_beside(self, table: OpenTable) -> float:
        """The epsilon of the runs on other files, which may be the same table saved anew."""
        others = (own for own in self._openings.values() if own is not table.openings)
        return sum(own[0].epsilon_spent for own in others)

    def open(self, files: Sequence[Path]) -> OpenTable:
        """A schema may be among the files."""
        schemas = [file for file in files if file.suffix.lower() == ".toml"]
        real = tuple(file for file in files if file not in schemas)
        try:
            if not real:
                raise InputError("Give at least one table. A schema goes along with its table.")
            request = Request("inspect", {"real": real}, read_schema(schemas) if schemas else {})
        except InputError:
            remove(files)
            raise
        task, openings = self._workers.start(request), self._openings[_digest(real)]
        table = OpenTable(next(self._table_numbers), request, task, [*files], openings)
        openings.append(table)
        self.tables[table.number] = table
        return table

    def open_example(self) -> OpenTable:
        if table := next((table for table in self.tables.values() if table.is_example), None):
            return table
        (file := self.uploads.place("clinic.csv")).write_bytes(clinic_csv())
        table = self.open([file])
        table.is_example = True
        return table

    def close(self, table: OpenTable) -> None:
        """Delete its files, and all that was made from them."""
        for task in filter(None, [table.attempt, *(run.task for run in table.runs)]):
            self._workers.cancel(task)
            shutil.rmtree(task.folder, ignore_errors=True)
        remove(table.uploads)
        table.reading = None
        self.runs = {number: run for number, run in self.runs.items() if run.table is not table}
        del self.tables[table.number]

    def read_again(self, table: OpenTable, request: Request) -> None:
        if table.attempt and request == table.attempt.request:
            return
        if table.attempt:
            self._workers.cancel(table.attempt)
        table.attempt = self._workers.start(request)

    def answer(self, table: OpenTable, option: str, about: str | None, value: str) -> None:
        """`about` names the table that the question is about, if it is one among several."""
        question, wanted = table.asked.get((option, about)), table.wanted
        if not question or value not in question.answers:
            raise InputError("That was not asked. Load the page again.")
        # Another sheet has other columns, to which the corrections do not apply.
        if about:
            is_same = wanted.entry(("tables", about)).get(option, value) == value
            keys = {option: value} | ({} if is_same else {"columns": None})
            wanted = wanted.corrected(("tables", about), keys)
        else:
            is_other_table = option == "sheet" and wanted.read.get(option, value) != value
            schema = {} if is_other_table else wanted.schema
            wanted = replace(wanted, schema=schema, read={**wanted.read, option: value})
        self.read_again(table, wanted)

    def start(
        self,
        table: OpenTable,
        command: Command,
        options: Mapping[str, Any],
        beside: Mapping[str, tuple[Path, ...]],
        columns: Mapping[str, Mapping[str, object]],
        advice: Sequence[Change] = (),
    ) -> Run:
        """With the table's corrections as they are now, to which those in `columns` are added.

        `advice` holds for this run alone, and never with epsilon, as it came from the real rows.
        A second click gets the first one's run.
        """
        wanted, advice = table.wanted, () if "epsilon" in options else tuple(advice)
        for name, keys in columns.items():
            wanted = wanted.corrected(column_entry(None, name), keys)
        request = Request(command, {**wanted.files, **beside}, wanted.schema, wanted.read, options)
        for name, keys in (item for change in advice for item in change.columns.items()):
            for entry in table.entries_for(name):
                request = request.corrected(entry, keys)
        if command == "risk" and (made := self._maker_of(table)):
            raise InputError(
                f"This is the synthetic table that run {made.number} made, so a row that is unique "
                "in it is nobody's. That run's result says whether it may go out."
            )
        audited = _digest(beside.get("synthetic", ()))
        maker = table.maker_of(audited) if audited else None
        if maker and maker.outcome and not maker.failed_by:
            request = replace(request, proof=maker.outcome.proof)
        if running := self.running:
            if running.request == request:
                return running
            raise InputError(f"Run {running.number} is under way. Wait for it, or cancel it.")
        task = self._workers.start(request)
        run = Run(next(self._run_numbers), table, task, wanted, advice, audited, maker)
        self.runs[run.number] = run
        table.runs.append(run)
        if wanted != table.wanted:
            self.read_again(table, wanted)
        return run

    def _maker_of(self, table: OpenTable) -> Run | None:
        """A CSV file has no mark, but one that was made here is known again."""
        digest = _digest(table.settled.files["real"])
        return next(filter(None, (each.maker_of(digest) for each in self.tables.values())), None)

    def follow(self, run: Run, suggestion: Suggestion) -> Run:
        assert suggestion.change
        if not suggestion.ready:
            return self.again(run, suggestion.change)
        if earlier := next((own for own in run.table.runs if own.drawn_in is run), None):
            return earlier
        request = replace(run.request, options={**run.request.options, **suggestion.change.options})
        task = Task(request, run.task.folder / READY).end(suggestion.ready)
        own = replace(run, number=next(self._run_numbers), task=task, drawn_in=run)
        self.runs[own.number] = own
        run.table.runs.append(own)
        return own

    def again(self, run: Run, change: Change) -> Run:
        options = {**run.request.options, **change.options}
        if change.keep:
            options["keep"] = tuple(dict.fromkeys([*options.get("keep", ()), change.keep]))
        given = {name: value for name, value in options.items() if value is not None}
        advice = (*run.advice, change) if change.columns else run.advice
        return self.start(run.table, run.request.command, given, run.request.files, {}, advice)

    def cancel(self, run: Run) -> None:
        self._workers.cancel(run.task)


def _digest(files: Sequence[Path]) -> bytes:
    digests = []
    for file in files:
        with file.open("rb") as content:
            digests.append(hashlib.file_digest(content, "sha256").digest())
    return b"".join(sorted(digests))


def read_schema(files: Sequence[Path]) -> dict[str, Any]:
    # Imported late: it loads the libraries for tables, which the server otherwise does without.
    from sosie.table.columns.choices import read_choices

    if len(files) != 1:
        raise InputError("Give one schema file.")
    try:
        read_choices(schema := read_toml(files[0], "schema"))
    except InputError as error:
        raise InputError(str(error).replace(f"{files[0].parent}{os.sep}", "")) from None
    return schema
