"""A declared function as a tool: its name, its schema, and calling it."""

import inspect
import json
import typing
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from backdrop.engines.own.manifest import OwnTool
from backdrop.engines.own.mistakes import Mistake, blame_user_code, describe_error, place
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
class _Function:
    """A tool's function, and the model that validates its arguments."""

    function: Any
    model: type[BaseModel]

    def __call__(self, state: Any, given: Fields) -> Fields:
        try:
            valid = self.model.model_validate(given)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            return refusal(f"invalid arguments. {'; '.join(problems)}")
        except Exception as error:  # The user's own validator.
            return refusal(f"invalid arguments. {describe_error(error)}")
        fields = self.model.model_fields.items()
        arguments = {str(each.alias): getattr(valid, key) for key, each in fields}
        value = plain(await_if_needed(self.function(state, **arguments)), reply=True)
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return {"ok": True, "text": "OK" if value is None else text, "value": value}


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _model(function: Any, at: str) -> tuple[type[BaseModel], dict[str, Any]]:
    name, parameters = function.__name__, list(inspect.signature(function).parameters.values())
    if not parameters or parameters[0].kind > inspect.Parameter.POSITIONAL_OR_KEYWORD:
        raise Mistake(at, f"{name} must take the state as its first argument.")
    fields: dict[str, Any] = {}
    for number, each in enumerate(parameters[1:]):
        if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            raise Mistake(at, f"{name} takes {each}, which an agent cannot give by name. Name it.")
        if each.annotation is each.empty:
            raise Mistake(
                at, f"the argument {each.name} of {name} has no type. Add one: `{each.name}: str`."
            )
        # One by one, since the state's own type may be imported for type checkers only.
        holder = type("holder", (), {"__annotations__": {"it": each.annotation}})
        with blame_user_code(at, f"the type of {name}'s argument {each.name}"):
            names = inspect.unwrap(function).__globals__
            hint = typing.get_type_hints(holder, names, include_extras=True)["it"]
        # Under an alias, an argument may have any name, even one of pydantic's own.
        aliased = typing.Annotated[hint, Field(alias=each.name)]  # type: ignore[valid-type]
        fields[f"field_{number}"] = aliased, ... if each.default is each.empty else each.default
    config = ConfigDict(extra="forbid", allow_inf_nan=False)
    try:
        model = create_model(name, __config__=config, **fields)
        schema = model.model_json_schema(schema_generator=_Untitled)
    except Exception as error:
        raise Mistake(
            at,
            f"an agent cannot give {name}'s arguments as JSON "
            f"({describe_error(error).partition('. ')[0]}). "
            "Take the state first, then text, numbers, dates, lists, literals or models of those.",
        ) from error
    del schema["title"]
    return model, schema


def declare_tool(declared: _Declared, records: Records) -> tuple[OwnTool, Runner]:
    at, function, options = place(declared.file, declared.line), declared.function, declared.options
    if not inspect.isroutine(inspect.unwrap(function)):
        raise Mistake(at, f"a tool must be a function, and this is {type(function).__name__}.")
    model, schema = _model(function, at)
    if declared.what == "write":
        require_known(at, "table or attribute", options["changes"], records, "the state")
    description = inspect.getdoc(function) or ""
    tool = make_tool(function.__name__, description, schema, options, records, at)
    return tool, _Function(function, model)
