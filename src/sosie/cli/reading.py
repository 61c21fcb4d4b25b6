"""The options that say how to read a table, declared once for every command."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import TYPE_CHECKING, Annotated, Any, Optional, TypeAlias

from typer import Option

if TYPE_CHECKING:
    from sosie.table import ReadOptions

Reading: TypeAlias = Optional["ReadOptions"]

_OPTIONS = {
    "sheet": Option("--sheet", metavar="NAME", help="The sheet to read in a workbook."),
    "encoding": Option("--encoding", metavar="NAME", help="For CSV in neither UTF nor cp1252."),
    "date_order": Option(
        "--date-order", metavar="day-first|month-first", help="If the dates do not tell."
    ),
    "decimal": Option("--decimal", metavar=".|,", help="The decimal mark, if numbers do not tell."),
}


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Offer these options in the place of the command's `read` parameter, which receives them."""

    @wraps(command)
    def run(**given: Any) -> None:
        from sosie.table import ReadOptions

        read = ReadOptions(**{name: given.pop(name) for name in _OPTIONS})
        command(**given, read=read)

    parameters = [p for p in signature(command).parameters.values() if p.name != "read"]
    parameters += [
        Parameter(
            name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[str | None, flag]
        )
        for name, flag in _OPTIONS.items()
    ]
    run.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
