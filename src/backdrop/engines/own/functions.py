"""A declared function as a tool: its name, whether it takes the state, and calling it."""

import inspect
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from backdrop.engines.own.arguments import Arguments, from_annotations, from_schema, read_definition
from backdrop.engines.own.manifest import OwnTool
from backdrop.engines.own.mistakes import Mistake, blame_user_code, place
from backdrop.engines.own.state import Fields, Records, plain
from backdrop.engines.own.tools import await_if_needed, make_tool, require_known
from backdrop.records import storable
from backdrop.world import _Declared


class Runner(Protocol):
    """Carries out one tool's calls."""

    def __call__(self, state: Any, given: Fields) -> Fields:
        """Return the reply's `ok`, `text` and `value`. An exception is shown as a refusal."""


def refusal(text: str) -> Fields:
    return {"ok": False, "text": storable(f"Error: {text}"), "value": None}


@dataclass(frozen=True)
class FunctionRunner:
    function: Any
    arguments: Arguments
    is_error: Callable[[str], bool]

    def __call__(self, state: Any, given: Fields) -> Fields:
        try:
            valid = self.arguments.validate(given)
        except ValueError as error:
            return refusal(f"invalid arguments. {error}")
        first = [state] if self.arguments.after_state else []
        value = plain(await_if_needed(self.function(*first, **valid)), reply=True)
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if value is None:
            return {"ok": True, "text": "OK", "value": None}
        if self.is_error(text):
            return {"ok": False, "text": text, "value": None}
        return {"ok": True, "text": text, "value": value}

    def name_arguments(self, args: tuple[Any, ...], kwargs: Fields) -> Fields:
        """The arguments of a solution's call, as an agent would give them."""
        signature = inspect.signature(self.function)
        named: Fields = {}
        for name, value in signature.bind(*args, **kwargs).arguments.items():
            is_rest = signature.parameters[name].kind == inspect.Parameter.VAR_KEYWORD
            named |= value if is_rest else {name: value}
        given: Fields = plain(dict(list(named.items())[self.arguments.after_state :]))
        return given


def read_errors(head: _Declared) -> Callable[[str], bool]:
    """Make the test for a reply that reports a failure, from `World(errors=...)`."""
    at, errors = place(head.file, head.line), head.options["errors"]
    starts = tuple(errors) if isinstance(errors, list | tuple) else (errors,)
    if not callable(errors) and not all(isinstance(each, str) and each for each in starts):
        raise Mistake(
            at,
            'errors= must be how a failure\'s text starts, such as "Error:", or a function of '
            f"the text, and is {errors!r}.",
        )

    def is_error(text: str) -> bool:
        with blame_user_code(at, "errors=, given a reply's text,"):
            return bool(errors(text)) if callable(errors) else text.startswith(starts)

    return is_error


def _find_original(declared: _Declared) -> Any:
    """The function as the author wrote it, for its name and its docstring."""
    function = declared.function.__wrapped__
    while isinstance(function, partial) and not hasattr(function, "__name__"):
        function = function.func
    return function


def name_tool(declared: _Declared) -> str:
    """The schema's name, or else the function's. Code must be able to call a tool by it."""
    at, original = place(declared.file, declared.line), _find_original(declared)
    if name := read_definition(declared.options["schema"], at).name:
        return re.sub(r"[-. /]", "_", name)
    return str(getattr(original, "__name__", type(original).__name__))


def declare_tool(
    declared: _Declared, records: Records, is_error: Callable[[str], bool]
) -> tuple[OwnTool, Runner]:
    at, function, options = place(declared.file, declared.line), declared.function, declared.options
    name, original = name_tool(declared), _find_original(declared)
    if inspect.isclass(original):
        raise Mistake(
            at, f"a tool must be a function, and {original.__name__} is a class. Give its method."
        )
    definition = read_definition(options["schema"], at)
    with blame_user_code(at, f"reading the arguments of {name}"):
        if definition.schema is None:
            arguments = from_annotations(function, name, at)
        else:
            arguments = from_schema(function, name, definition.schema, at)
    if declared.what == "write":
        require_known(at, "table or attribute", options["changes"], records, "the state")
    description = definition.description or inspect.getdoc(original) or ""
    tool = make_tool(name, description, arguments.schema, options, records, at)
    return tool, FunctionRunner(function, arguments, is_error)
