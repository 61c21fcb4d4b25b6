"""Turn the fields of a form into a command's options. The command itself checks them."""

from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from starlette.datastructures import QueryParams

from sosie.errors import InputError
from sosie.options import Option
from sosie.workbench.messages import OPTIONS, Command

FIELDS = (
    "context attacker_knows k rows share syntheses require_pass epsilon person known population"
)
"""The options that a form may set. None of them names a file, a cluster or the seed."""
NO_KEY = "%none"
"""Says that no column is a person's key. No name is encoded like this."""


def options_for(command: Command, form: QueryParams) -> dict[str, Any]:
    """Each option is read from the field of its name. Names and formulas come percent-encoded,
    since a browser would change their line ends."""
    declared = OPTIONS[command].declared()
    given = {
        name: _value(form, name, declared[name]) for name in FIELDS.split() if name in declared
    }
    epsilon, person = given.pop("epsilon", None), given.pop("person", None)
    if command == "risk" and not given["known"]:
        raise InputError("Tick at least one column that an outsider could know.")
    # The form holds the fields for both kinds of protection.
    if command == "synthesize" and form.get("protection") == "epsilon":
        if not isinstance(epsilon, float):
            raise InputError("Give epsilon as a number, such as 1.")
        person = None if person in (None, NO_KEY) else unquote(person)
        given = {"epsilon": epsilon, "person": person, "rows": given["rows"]}
    elif command != "risk":
        given["keep"] = tuple(dict.fromkeys([*_every(form, "keep"), *_analysis(form)])) or None
    return {name: value for name, value in given.items() if value is not None}


def _value(form: QueryParams, name: str, option: Option) -> Any:
    """None if the field is empty. What is no number is left for the command to refuse."""
    if option.kind is tuple:
        return _every(form, name) or None
    if not (text := form.get(name, "").strip()):
        return None
    if option.kind is list:
        return tuple(filter(None, map(str.strip, text.splitlines())))
    with suppress(ValueError):
        if option.kind in (int, float, bool):
            return option.kind(text.replace(",", "."))
    return text


def corrections(form: QueryParams) -> dict[str, dict[str, object]]:
    """A run with epsilon goes by names alone, so the user names identifiers and denies keys."""
    if form.get("protection") != "epsilon":
        return {}
    denied = _every(form, "named_key") if form.get("person") == NO_KEY else ()
    found: dict[str, dict[str, object]] = {name: {"person": False} for name in denied}
    for name in _every(form, "leave_out"):
        found.setdefault(name, {})["role"] = "drop"
    return found


def _analysis(form: QueryParams) -> list[str]:
    """
    >>> _analysis(QueryParams("model=survival&time=t&event=died&predictor=age&predictor=t"))
    ['Surv(t, died) ~ age']
    """
    if not (model := form.get("model")):
        return []
    places = ("time", "event") if model == "survival" else ("outcome",)
    left = [piece for place in places if (piece := unquote(form.get(place, "")))]
    predictors = [piece for piece in _every(form, "predictor") if piece not in left]
    if len(left) < len(places) or not predictors:
        raise InputError(
            f"For the analysis, choose the {' and the '.join(places)}, and tick at least one "
            "other column that explains it."
        )
    outcome = f"Surv({', '.join(left)})" if model == "survival" else left[0]
    return [f"{outcome} ~ {' + '.join(predictors)}"]


def _every(form: QueryParams, name: str) -> tuple[str, ...]:
    return tuple(map(unquote, form.getlist(name)))
