"""Give a public function the keywords that a class in `sosie.options` declares."""

from collections.abc import Callable
from functools import wraps
from inspect import cleandoc, signature
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast, overload

from sosie.errors import did_you_mean
from sosie.options import Options

Keywords = ParamSpec("Keywords")
A = TypeVar("A")
B = TypeVar("B")
Result = TypeVar("Result")


class _Decorator(Protocol[Keywords]):
    """Tells editors and type checkers of the keywords, after one table or two."""

    @overload
    def __call__(
        self, function: Callable[[A, Any], Result]
    ) -> Callable[Concatenate[A, Keywords], Result]: ...

    @overload
    def __call__(
        self, function: Callable[[A, B, Any], Result]
    ) -> Callable[Concatenate[A, B, Keywords], Result]: ...


def takes(kind: Callable[Keywords, Options]) -> _Decorator[Keywords]:
    """Callers give keywords, and the function gets them, checked, as its last parameter.

    `help` shows each with its type, default and meaning.
    """
    options = cast(type[Options], kind)
    declared = options.declared()
    own = signature(kind).parameters.values()

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        *tables, _ = signature(function).parameters.values()
        public = signature(function).replace(parameters=[*tables, *own])

        @wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Result:
            if unknown := keywords.keys() - public.parameters.keys():
                advice = did_you_mean(min(unknown), declared, f"Use {', '.join(declared)}.")
                raise TypeError(f"{function.__name__}() has no option {min(unknown)!r}. {advice}")
            given = public.bind(*arguments, **keywords)
            return function(*given.args, options(**given.kwargs))

        meanings = (f"{name}: {option.help}" for name, option in declared.items())
        call.__doc__ = "\n".join([cleandoc(function.__doc__ or ""), "", *meanings])
        call.__signature__ = public  # type: ignore[attr-defined]
        return call

    return cast(_Decorator[Keywords], decorate)
