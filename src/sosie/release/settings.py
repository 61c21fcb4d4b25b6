"""What the user asked for, checked once, and the recipe that follows for a given table."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sosie.disclosure.floors import FEW_PEOPLE
from sosie.errors import InputError
from sosie.fidelity.kept import check_formula
from sosie.options import Context, Method, whole_number
from sosie.rules import find_rules
from sosie.stats.formulas import Formula, parse_formula
from sosie.synthesis.methods import Recipe
from sosie.table import Source, Table

DEFAULT_K = 20
MIN_ROWS = 20
MAX_CELLS = 200_000_000


@dataclass(frozen=True)
class Settings:
    method: Method = Method.AVATAR
    k: int | None = None
    rows: int | None = None
    audit: bool = True
    context: Context = Context.OPEN
    keep: tuple[str, ...] = ()
    seed: int | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for name, least in (("k", 2), ("rows", 1), ("seed", 0)):
            whole_number(name, getattr(self, name), least)
        if self.keep and self.method is Method.CLASSIC:
            raise InputError("The classic method cannot be steered. Drop --keep, or --method.")


def require_rows(table: Table, role: str = "table") -> None:
    if table.rows < MIN_ROWS:
        raise InputError(
            f"The {role} has {table.rows} rows, which is too few. Give at least {MIN_ROWS}."
        )


def starting_k(people: int) -> int:
    """A small table needs a few groups of k to keep any shape; ten is the least that hides."""
    return min(DEFAULT_K, max(FEW_PEOPLE, people // 4))


def make_recipe(source: Source, settings: Settings) -> Recipe:
    real = source.table
    require_rows(real)
    k = settings.k or starting_k(real.rows)
    if k > real.rows:
        raise InputError(f"k is {k}, but the table has {real.rows} rows. Choose 2 to {real.rows}.")
    most = max(real.rows, MAX_CELLS // max(len(real.columns), 10))
    if (settings.rows or 0) > most:
        raise InputError(f"{settings.rows:,} rows are too many. Ask for at most {most:,}.")
    rows = int(settings.rows or real.rows)
    rules = () if settings.method is Method.CLASSIC else find_rules(real, source.schema.rules)
    keep = formulas(real, settings.keep)
    return Recipe(settings.method, min(int(k), real.rows - 1), rows, keep, rules)


def formulas(real: Table, texts: tuple[str, ...]) -> tuple[Formula, ...]:
    parsed = tuple(parse_formula(text, real.columns) for text in texts)
    for formula in parsed:
        check_formula(formula, real)
    return parsed


def as_texts(keep: str | Sequence[str]) -> tuple[str, ...]:
    return (keep,) if isinstance(keep, str) else tuple(keep)
