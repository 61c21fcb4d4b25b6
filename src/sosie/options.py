"""The options of the commands on a table, each declared once.

The command line's flags, the keywords of the Python functions, the fields of the workbench's forms
and the commands that sosie advises all follow from the classes here. To add an option, add a field.
This module loads no NumPy, so that `--help` is quick.
"""
# ruff: noqa: RUF009 (`_option` makes a field)

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from enum import StrEnum
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from sosie.errors import InputError

if TYPE_CHECKING:
    from sosie import ReadOptions

Choice = TypeVar("Choice", bound=StrEnum)
File = str | PathLike[str]
Texts = str | Sequence[str]
Words = tuple[str | Path, ...]
"""What follows `sosie` on the command line. A file stays a path, whose folder reports hide."""
MAX_POPULATION = 10**11
"""About as many people as have ever lived, so a larger number is a slip."""


class MethodName(StrEnum):
    AVATAR = "avatar"
    CLASSIC = "classic"
    TREES = "trees"


class Context(StrEnum):
    """Who receives a table: anyone, a party under contract, or colleagues."""

    OPEN = "open"
    PARTNER = "partner"
    INTERNAL = "internal"


class Model(StrEnum):
    CHAIN = "chain"
    COPULA = "copula"


def choose(kind: type[Choice], name: str) -> Choice:
    try:
        return kind(str(name).lower())
    except ValueError:
        what = kind.__name__.lower().removesuffix("name")
        raise InputError(f"There is no {what} {name!r}. Choose {', '.join(kind)}.") from None


def whole_number(name: str, value: object, least: int) -> None:
    """Refuse anything but None or a whole number of at least `least`."""
    if value is None:
        return
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}. Give a whole number of at least {least}.")


def read_population(given: object) -> int:
    """
    >>> {read_population(n) for n in ("5,000,000", "5 000 000", "5.000.000", "5e6", 5e6)}
    {5000000}
    """
    text = str(given).strip()
    if isinstance(given, str) and re.fullmatch(r"\d{1,3}([,.'\s]\d{3})+", text):
        text = re.sub(r"\D", "", text)
    try:
        size = float(text)
    except ValueError:
        size = 0.0
    if not (1 <= size <= MAX_POPULATION and size.is_integer()):
        raise InputError(
            f"The population is {given!r}. Give a whole number of people, such as 5,000,000 or 5e6."
        )
    return int(size)


Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, the steps done and the steps in all."""


def silent(stage: str, done: int, total: int) -> None:
    """Show no progress."""


@dataclass(frozen=True)
class Option:
    """`kind` is what a typed value becomes: `list` for an option that may be repeated, `tuple` for
    names between commas, and None for one that only Python can give. A whole number has a `least`.
    """

    help: str
    metavar: str | None = None
    kind: type | None = str
    least: int | None = None
    default: Any = None

    def flag(self, name: str) -> str:
        """
        >>> [FileOptions.declared()[name].flag(name) for name in ("k", "require_pass", "audit")]
        ['-k', '--require-pass', '--no-audit']
        """
        prefix = "--no-" if self.default is True else "--" if len(name) > 1 else "-"
        return prefix + name.replace("_", "-")


def _option(*described: Any, **more: Any) -> Any:
    option = Option(*described, **more)
    return field(default=option.default, metadata={Option: option})


READING = {
    "sheet": Option("The sheet to read in a workbook.", "NAME"),
    "encoding": Option("For CSV in neither UTF nor cp1252.", "NAME"),
    "date_order": Option("If the dates do not tell.", "day-first|month-first"),
    "decimal": Option("The decimal mark, if numbers do not tell.", ".|,"),
}
"""The flags that make up the option `read`."""


def as_tuple(given: Texts) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


# These classes have no repr, since it would show the seed.
@dataclass(frozen=True, kw_only=True, repr=False)
class Options:
    """What every command on a table takes."""

    schema: File | Mapping[str, Any] | None = _option(
        "Your corrections to what sosie inspect shows.", "FILE.toml", Path
    )
    seed: int | None = _option(
        "Make the run repeatable on this machine. Keep the seed secret.", "N", int, least=0
    )
    read: "ReadOptions | None" = _option("What a file does not tell of itself.", kind=None)
    progress: Progress = _option("Is told of each stage.", kind=None, default=silent)

    def __post_init__(self) -> None:
        for name, option in self.declared().items():
            value = getattr(self, name)
            if option.least is not None:
                whole_number(name, value, option.least)
            if option.kind and issubclass(option.kind, StrEnum) and value != option.default:
                choose(option.kind, value)

    @classmethod
    def declared(cls) -> dict[str, Option]:
        return {own.name: own.metadata[Option] for own in fields(cls) if own.metadata}

    def words(self, **changes: Any) -> Words:
        """The flags that give these options, with some changed. The seed is never among them.

        >>> SynthesisOptions(k=5, keep=["y ~ x"], seed=1).words(attacker_knows=["age", "sex"])
        ('--attacker-knows', 'age,sex', '--keep', 'y ~ x', '-k', '5')
        >>> SynthesisOptions(audit=1, require_pass=0).words()
        ()
        """
        values = vars(self) | {name: getattr(self.read, name, None) for name in READING} | changes
        words: list[str | Path] = []
        for name, option in (self.declared() | READING).items():
            flag, value = option.flag(name), values[name]
            if value is None or value is option.default or option.kind is None or name == "seed":
                continue
            if option.kind is bool:
                words += [flag] * (bool(value) != option.default)
            elif option.kind is list:
                words += [word for text in as_tuple(value) for word in (flag, text)]
            elif option.kind is tuple:
                words += [flag, ",".join(map(str, as_tuple(value)))]
            elif value != option.default:
                words += [flag, value if isinstance(value, Path) else str(value)]
        return tuple(words)


@dataclass(frozen=True, kw_only=True, repr=False)
class InspectOptions(Options):
    person: str | None = _option("The column that holds each person's key.", "COLUMN")


@dataclass(frozen=True, kw_only=True, repr=False)
class _Judging(InspectOptions):
    context: str = _option(
        "Who gets it: anyone, a partner, colleagues.", kind=Context, default=Context.OPEN
    )
    attacker_knows: Texts | None = _option(
        "The only columns that the attacker knows.  [default: all]", "A,B,C", tuple
    )
    keep: Texts = _option(
        'An analysis that must come out alike, such as "pressure ~ age + sex". Repeatable.',
        "FORMULA",
        list,
        default=(),
    )
    check: Texts = _option("An analysis only to compare. Repeatable.", "FORMULA", list, default=())


@dataclass(frozen=True, kw_only=True, repr=False)
class _Withholding(_Judging):
    require_pass: bool = _option(
        "Treat an unclear audit as a failed one: exit 3.", kind=bool, default=False
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class _RealRisk(Options):
    known: Texts | None = _option("Columns known, for the risk of real rows.", "A,B,C", tuple)
    population: int | float | str | None = _option("How many people the table was drawn from.", "N")


@dataclass(frozen=True, kw_only=True, repr=False)
class RiskOptions(_RealRisk):
    model: str = _option("The copula is a baseline.", kind=Model, default=Model.CHAIN)
    person: str | Mapping[str, object] | None = _option(
        "Score one described person.", "age=46,sex=F"
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class AuditOptions(_Withholding):
    holdout: object = _option("Real people who were not used. Needed to pass.", "FILE", Path)
    pairs: File | Sequence[int] | None = _option(
        "Which real row each row came from, if known.", "FILE", Path
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class TuneOptions(_Judging):
    method: str | None = _option(
        "How rows are made.  [default: trees, or avatar with --pairs]", kind=MethodName
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class SynthesisOptions(_RealRisk, _Withholding, TuneOptions):
    k: int | None = _option(
        "Real people behind each value.  [default: 20 or more]", "K", int, least=2
    )
    epsilon: float | None = _option(
        "Make it differentially private, such as at 1, with no audit.", "E", float
    )
    delta: float | None = _option("The delta of --epsilon.  [default: 1e-7]", "D", float)
    rows: int | None = _option("People to make.  [default: as many as IN]", "N", int, least=1)
    share: Texts = _option(
        """A group's share of the rows, such as "hiv = 'yes': 0.5". Repeatable.""",
        '"CONDITION: P"',
        list,
        default=(),
    )
    syntheses: int | None = _option(
        "Write M tables in one file, audited together.", "M", int, least=1
    )
    audit: bool = _option("Skip the audit (in Python, audit=False).", kind=bool, default=True)


@dataclass(frozen=True, kw_only=True, repr=False)
class FileOptions(SynthesisOptions):
    """For a synthesis from a file to a file."""

    report: File | None = _option("Write a report, in one file.", "FILE.html", Path)
    codebook: File | None = _option("Write a page to send with the table.", "FILE.html", Path)
    json: File | None = _option("Write the figures as JSON.", "FILE", Path)
    pairs: File | None = _option(
        "Write which real row each row came from. Never share it.", "FILE", Path
    )
    scheduler: str | None = _option("Work in blocks, on this Dask cluster.", "ADDRESS")
    scratch: File | None = _option(
        "Work in blocks, keeping real rows here for the time of the run.", "DIR", Path
    )
    block_cells: int | None = _option("Work in blocks of about so many cells.", kind=None)
