"""A small site, made once and copied for each test."""

import atexit
import shutil
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import polars as pl
from made_up import people

import sosie

BY_SEX = {"table": "staff", "analysis": "table", "by": ["sex"]}
MODEL = {"table": "staff", "analysis": "linear", "outcome": "pressure", "predictors": ["age"]}
RARE_JOB = "astronaut"


def staff(rows=420, seed=0):
    """With an identifier, and a job that one person holds."""
    table = people(rows, seed)
    emails = pl.Series("email", [f"person{n}@example.org" for n in range(rows)])
    return table.with_columns(emails, table["job"].scatter(0, RARE_JOB))


@dataclass
class SmallSite:
    """Ada and Bob are admitted to `staff`, and nobody to `other`."""

    path: Path
    secret: str
    tokens: dict[str, str]

    @property
    def steward(self):
        return sosie.open_site(self.path)

    def admit(self, name, tables="staff", purpose="Blood pressure at work"):
        return self.steward.admit(name, tables=tables, until="2999-01-01", purpose=purpose)


@cache
def _original():
    path = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, path)
    site = SmallSite(path, sosie.create_site(path), {})
    site.steward.add("staff", staff(), context="internal")
    site.steward.add("other", people(300, 1).select("age", "sex", "job"), context="internal")
    site.tokens.update({name: site.admit(name) for name in ("ada", "bob")})
    return site


def small_site(path):
    original = _original()
    shutil.copytree(original.path, path)
    return SmallSite(path, original.secret, dict(original.tokens))
