"""Turn the options that `sosie.options` declares into flags, and name those of the servers."""

import gc
import os
from collections.abc import Callable, Mapping
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Optional, TypeAlias

import typer

from sosie.options import READING, Context, FileOptions, Option

if TYPE_CHECKING:
    from sosie import ReadOptions

Command = Callable[..., None]
Reading: TypeAlias = Optional["ReadOptions"]


def _flag(name: str, option: Option | None = None) -> Any:
    option = option or FileOptions.declared()[name]
    flag = option.flag(name)
    return typer.Option(flag, metavar=option.metavar, help=option.help, case_sensitive=False)


Seed = Annotated[int | None, _flag("seed")]
Json = Annotated[Path | None, _flag("json")]
Report = Annotated[Path | None, _flag("report")]
Schema = Annotated[Path | None, _flag("schema")]
For = Annotated[Context, _flag("context")]

PORT, HOST = 8000, "127.0.0.1"
Port = Annotated[int, typer.Option("--port", metavar="P", help="0 takes any free port.")]
Host = Annotated[
    str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in; use HTTPS then.")
]
Certificate = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A PEM certificate chain, for HTTPS.")
]
Key = Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate's private key.")]


def with_flags(declared: Mapping[str, Option]) -> Callable[[Command], Command]:
    """Offer these options and those for reading. The command gets the ones that were given as
    keywords, and the latter together as `read`."""
    offered = {name: option for name, option in {**declared, **READING}.items() if option.kind}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            # Importing makes 400,000 objects and little garbage, and these commands end soon.
            gc.set_threshold(500_000)
            # They use threads of their own, and those of BLAS would spin idle as it loads.
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
            from sosie import ReadOptions

            read = ReadOptions(**{name: given.pop(name) for name in READING})
            for name in offered.keys() - READING.keys():
                if (value := given.pop(name)) is not None:
                    given[name] = not value if offered[name].default is True else value
            command(**given, read=read)

        own = signature(command).parameters.values()
        parameters = [p for p in own if p.name != "read" and p.kind is not p.VAR_KEYWORD]
        parameters += map(_parameter, offered, offered.values())
        run.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _parameter(name: str, option: Option) -> Parameter:
    kinds: dict[Any, Any] = {list: list[str], tuple: str}
    kind: Any = kinds.get(option.kind, option.kind)
    typed: Any = Annotated[kind | None, _flag(name, option)]
    default = False if option.kind is bool else option.default or None
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=typed)


reads_tables = with_flags({})
