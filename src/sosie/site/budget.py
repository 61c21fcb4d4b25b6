"""The privacy budget: what released results have cost in each column, across all researchers and
versions of a table, and whether the next would overdraw it. `analysis.accounts` has the sums."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from sosie.phrases import listed
from sosie.site import log, signing
from sosie.site.analysis import Asked, Request, analyse, describe_costs, read_thresholds
from sosie.site.analysis.accounts import Charge, by_column, spent, through
from sosie.site.analysis.asked import METHOD
from sosie.site.analysis.models import read_model
from sosie.site.analysis.requests import Filter
from sosie.site.analysis.results import has_figures
from sosie.site.certificates import method_of
from sosie.site.drafts import Draft
from sosie.site.folder import Folder
from sosie.site.submissions import Submission, released, select
from sosie.site.tables import Tables, Version
from sosie.terminal import aligned

FINE_PART = 0.2
"""Results get fine noise while that spends no more than this part of any column's budget. A
judgement: it pays for the first few estimates on a large table, and leaves most of its studies."""


@dataclass(frozen=True)
class Price:
    """What a result `costs` in each account, and the share that it would leave in each column."""

    costs: dict[str, float]
    left: dict[str, float]
    budget: float

    @property
    def overdrawn(self) -> list[str]:
        return [name for name, share in self.left.items() if share < 0]

    @property
    def flag(self) -> str:
        names = listed(self.overdrawn)
        return (
            f"It would overdraw the budget for {names}: with the results already released, it "
            "could tell too much about one person. Reject it, or ask for larger groups "
            "or other columns. If you approve it, it is charged, and the site's bound no longer "
            f"holds for {names}."
        )

    def describe(self) -> str:
        said = f"It costs {describe_costs(self.costs, self.budget)}."
        if not self.left:
            return said
        name = min(self.left, key=lambda name: self.left[name])
        return f"{said} The least would be left for {name}: {_share(self.left[name])}."

    def to_dict(self) -> dict[str, Any]:
        return {"costs": self.costs, "left": self.left}


@dataclass(frozen=True)
class Statement:
    """The share of each column's budget that is `left` in its fullest account, or under 0.

    The bound does not cover earlier methods. `exact` are the columns of results that were released
    without noise, and `earlier` those of results with less than today's guarantee.
    """

    table: str
    left: dict[str, float]
    exact: list[str]
    earlier: list[str]

    @property
    def rows(self) -> list[list[str]]:
        ordered = sorted(self.left.items(), key=lambda pair: pair[1])
        return [[name, _share(left)] for name, left in ordered]

    @property
    def warnings(self) -> list[str]:
        said = [no_longer_holds([name for name, share in self.left.items() if share < 0])]
        if self.exact:
            said.append(
                f"Exact results on {listed(self.exact)} were released before the site added noise. "
                "They are charged as if they had it, and the bound does not cover them."
            )
        if self.earlier:
            said.append(
                f"Results on {listed(self.earlier)} were released with an earlier kind of noise. "
                "They are charged, but the bound does not cover them."
            )
        return [text for text in said if text]

    def lines(self) -> list[str]:
        return [self.table, *aligned([["column", "left"], *self.rows]), *self.warnings]


def no_longer_holds(columns: Sequence[str]) -> str:
    """Empty if there are none."""
    if not columns:
        return ""
    return (
        f"The budget for {listed(columns)} is overdrawn, so the site's bound on what results tell "
        "about one person no longer holds there."
    )


def _share(left: float) -> str:
    return "none, overdrawn" if left < 0 else f"{left:.0%}"


@dataclass(frozen=True)
class _Charged:
    request: Request
    costs: dict[str, float] = field(repr=False)


class Budget:
    """The accounts as they are when first read. Results that sosie released before it kept any
    are charged then, so this is for the steward's side only."""

    def __init__(self, folder: Folder, tables: Tables) -> None:
        self._folder, self._tables = folder, tables
        self._budget = folder.thresholds().budget

    def choose(self, submission: Submission, drafts: Sequence[Draft]) -> tuple[Draft, Price]:
        """The finest that the budget affords. One that was released before is free."""
        request, version = submission.request, self._version(submission)
        for draft in drafts:
            if _question(request, draft.terms) in self._releases.get((version, METHOD), {}):
                return draft, Price({}, {}, self._budget)
        for draft in drafts:
            costs = draft.analysis.costs
            left = self._left(version, list(by_column(costs)), request.where, costs)
            if min(left.values(), default=1) >= 1 - FINE_PART:
                break
        return draft, Price(costs, left, self._budget)

    def statements(self) -> list[Statement]:
        names = sorted({name for name, _ in self._versions})
        return [self._statement(self._tables.version(name)) for name in names]

    def _statement(self, version: Version) -> Statement:
        names = self._tables.standin(version).names
        methods = {name: {how for _, how, _ in self._charges(version, name)} for name in names}
        exact = [name for name in names if 1 in methods[name]]
        earlier = [name for name in names if methods[name] - {1, METHOD}]
        return Statement(version.name, self._left(version, names, (), {}), exact, earlier)

    def _left(
        self,
        version: Version,
        columns: Sequence[str],
        where: Sequence[Filter],
        costs: Mapping[str, float],
    ) -> dict[str, float]:
        """After these `costs`, for whoever could pass the filters."""
        # A number that a later version dropped has still told what it did.
        versions = {version, *(other for other, _ in self._releases)}
        numbers = {name for each in versions for name in self._tables.standin(each).names}
        totals = {
            name: costs.get(name, 0) + self._spent(version, column, number, where)
            for column in columns
            for number, name in (("", column), *((n, through(column, n)) for n in numbers))
        }
        return {name: 1 - total / self._budget for name, total in by_column(totals).items()}

    def _spent(self, version: Version, column: str, number: str, among: Sequence[Filter]) -> float:
        """In another version anybody may have had any values, so its fullest account counts."""
        return sum(
            spent(
                charges,
                column,
                among if (other, method) == (version, METHOD) else (),
                self._tables.standin(other).columns,
            )
            for other, method, charges in self._charges(version, column, number)
        )

    def _charges(
        self, version: Version, column: str, number: str = ""
    ) -> Iterator[tuple[Version, int, list[Charge]]]:
        """Those on any version of the table, and on other tables that have some of its people."""
        for (other, method), releases in self._releases.items():
            names = self._same_columns(version, other, column)
            if number:
                numbers = self._same_columns(version, other, number)
                names = {through(name, each) for name in names for each in numbers}
            if not names & self._accounts[other, method]:
                continue
            charges = [
                Charge(max(each.costs.get(name, 0) for name in names), each.request.where)
                for each in releases.values()
                if names & each.costs.keys()
            ]
            if other.name == version.name or _share_people(self._tables, version, other):
                yield other, method, charges

    def _same_columns(self, version: Version, other: Version, column: str) -> set[str]:
        """A column that another version lacks may be any of those that only that one has."""
        ours, theirs = (set(self._tables.standin(each).names) for each in (version, other))
        return {column} if column in theirs or other.name != version.name else theirs - ours

    @cached_property
    def _accounts(self) -> dict[tuple[Version, int], set[str]]:
        return {
            key: {name for each in releases.values() for name in each.costs}
            for key, releases in self._releases.items()
        }

    def _version(self, submission: Submission) -> Version:
        return self._versions[submission.request.table, submission.version]

    @cached_property
    def _versions(self) -> dict[tuple[str, int], Version]:
        with self._folder.reading() as database:
            versions = [Version(*row) for row in database.execute("SELECT * FROM versions")]
        return {(each.name, each.version): each for each in versions}

    @cached_property
    def _releases(self) -> dict[tuple[Version, int], dict[str, _Charged]]:
        """For each version and method, the different answers that were released."""
        with self._folder.reading() as database:
            database.execute("BEGIN")
            approved = select(database, "status = 'approved'")
            files = released(database)
            logged = log.entries_of(database, "approve", "charge")
        charged = {entry["id"]: entry["costs"] for entry in logged if "costs" in entry}
        releases: dict[tuple[Version, int], dict[str, _Charged]] = defaultdict(dict)
        for each in approved:
            result, terms = map(json.loads, (files[each.id].result, files[each.id].certificate))
            if each.id not in charged:
                charged[each.id] = self._charge_late(each, result, terms)
            if costs := charged[each.id]:
                own = releases[self._version(each), method_of(terms)]
                own[_question(each.request, terms)] = _Charged(each.request, costs)
        return releases

    def _charge_late(
        self, old: Submission, result: dict[str, Any], terms: dict[str, Any]
    ) -> dict[str, float]:
        """A release from before the budget pays as if it had today's usual noise."""
        costs: dict[str, float] = {}
        if has_figures(result):
            standin = self._tables.standin(self._version(old))
            asked = Asked.on_standin(old.request, standin, read_thresholds(terms["thresholds"]))
            costs = analyse(asked).costs
            if not costs and old.request.is_model:
                # No noise of today would do for it. It costs what noise of one spread does.
                costs = dict.fromkeys(read_model(old.request, standin)[0].names, 1.0)
        with self._folder.writing() as database:
            # Another process may have charged it meanwhile.
            if all(entry["id"] != old.id for entry in log.entries_of(database, "charge")):
                log.append(database, self._folder.key, "charge", id=old.id, costs=costs)
        return costs


def _question(request: Request, terms: Mapping[str, Any]) -> str:
    """What the draws of an answer follow from, within one version and method."""
    asked = request.to_dict(), terms["thresholds"], terms.get("noise_share")
    return signing.digest(signing.canonical(asked))


@lru_cache(maxsize=4096)
def _share_people(tables: Tables, one: Version, other: Version) -> bool:
    return bool(np.isin(tables.real(one)[1], tables.real(other)[1]).any())
