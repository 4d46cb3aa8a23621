"""A function's arguments, as its annotations or a JSON Schema give them, and validating them."""

import inspect
import json
import types
import typing
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from enum import Enum
from functools import partial
from inspect import Parameter
from typing import Any, NamedTuple

from pydantic import ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from backdrop.engines.own.mistakes import Mistake, blame_user_code, describe_error
from backdrop.engines.own.state import Fields
from backdrop.engines.own.tools import follow_reference

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")  # OpenAI, Anthropic and MCP
_BY_NAME = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
_LONE_VALUES = (str, int, float, Decimal, date, time, Enum, types.NoneType)
_LONGEST_PROBLEM = 300


@dataclass(frozen=True)
class Arguments:
    schema: dict[str, Any]
    after_state: bool
    """Whether the function takes the state before them."""
    validate: Callable[[Fields], Fields]
    """Gives what to call the function with, or raises a ValueError that an agent can read."""


class Definition(NamedTuple):
    name: str = ""
    description: str = ""
    schema: dict[str, Any] | None = None


def read_definition(given: Any, at: str) -> Definition:
    """Read `schema=`, which is a bare JSON Schema or any provider's definition of a tool."""
    if given is None:
        return Definition()
    if not isinstance(given, Mapping):
        raise Mistake(at, f"schema= must be a dictionary, and is a {type(given).__name__}.")
    with blame_user_code(at, "reading schema= as JSON"):
        whole = json.loads(json.dumps(dict(given), allow_nan=False))
    whole = whole["function"] if isinstance(whole.get("function"), dict) else whole
    name, description = whole.get("name"), str(whole.get("description") or "")
    held = [whole[key] for key in _SCHEMA_KEYS if key in whole]
    schema = (next(iter(held), None) or {}) if held or isinstance(name, str) else whole
    # Without a type or properties, {"order_id": {...}} would be a schema that allows anything.
    is_object = isinstance(schema, dict) and schema.get("type", "object") == "object"
    if not is_object or (schema and not schema.keys() & {"type", "properties", "$ref"}):
        raise Mistake(
            at, 'schema= must describe the arguments as {"type": "object", "properties": {...}}.'
        )
    return Definition(name if isinstance(name, str) else "", description, schema)


def _list_references(part: Any) -> Iterator[str]:
    if isinstance(part, dict) and isinstance(part.get("$ref"), str):
        yield part["$ref"]
    if isinstance(part, dict | list):
        for each in part.values() if isinstance(part, dict) else part:
            yield from _list_references(each)


def from_schema(function: Any, name: str, schema: dict[str, Any], at: str) -> Arguments:
    """The function takes the state if its first argument is needed, and is not in the schema."""
    from jsonschema import SchemaError
    from jsonschema.validators import Draft202012Validator, validator_for
    from referencing import Registry

    kind = validator_for(schema, Draft202012Validator)
    try:
        kind.check_schema(schema)
    except SchemaError as error:
        raise Mistake(
            at, f"the schema of {name} is not valid at {error.json_path}: {error.message}."
        ) from None
    for reference in _list_references(schema):
        if follow_reference(reference, schema) is None:
            raise Mistake(
                at, f"the schema of {name} refers to {reference}, which is not in it. Put it there."
            )
    if "$ref" in schema:  # Agents and hazards look for the arguments at the top.
        schema = follow_reference(schema["$ref"], schema) | schema
        del schema["$ref"]
    listed = schema.get("properties", {})
    parameters = list(inspect.signature(function).parameters.values())
    after_state = any(
        each.kind in (Parameter.POSITIONAL_ONLY, Parameter.VAR_POSITIONAL)
        or (each.kind == _BY_NAME[0] and each.name not in listed and each.default is each.empty)
        for each in parameters[:1]
    )
    try:
        inspect.signature(function).bind(*[None] * after_state, **listed)
    except TypeError as error:
        raise Mistake(
            at, f"{name} does not take the arguments that its schema lists: {error}."
        ) from None
    validator = kind(schema, registry=Registry())  # With an empty registry, nothing is fetched.

    def validate(given: Fields) -> Fields:
        problems = [
            f"{'.'.join(map(str, each.path))}: {each.message}"[:_LONGEST_PROBLEM].removeprefix(": ")
            for each in validator.iter_errors(given)
        ]
        if problems:
            raise ValueError("; ".join(problems))
        return typing.cast(Fields, json.loads(json.dumps(given)))  # The state may keep a list.

    return Arguments(schema, after_state, validate)


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _is_lone_value(hint: Any) -> bool:
    """Whether a type is one that no state could have, since nothing could change it."""
    origin, inner = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType, typing.Annotated):
        return all(map(_is_lone_value, inner[:1] if origin is typing.Annotated else inner))
    return origin is typing.Literal or (isinstance(hint, type) and issubclass(hint, _LONE_VALUES))


def _list_parameters(function: Any) -> tuple[list[Parameter], dict[str, Any]]:
    """The parameters that no `partial` has filled, and the names that their types may use."""
    parameters = dict(inspect.signature(function).parameters)
    while isinstance(function := inspect.unwrap(function), partial):
        parameters = {key: each for key, each in parameters.items() if key not in function.keywords}
        function = function.func
    written = function if inspect.isroutine(function) else type(function).__call__
    return list(parameters.values()), getattr(written, "__globals__", {})


def from_annotations(function: Any, name: str, at: str) -> Arguments:
    """The function takes the state first, unless it starts with text, a number or the like."""
    parameters, names = _list_parameters(function)

    def read_type(parameter: Parameter) -> Any:
        # One by one, since the state's own type may be imported for type checkers only.
        holder = type("holder", (), {"__annotations__": {"it": parameter.annotation}})
        return typing.get_type_hints(holder, names, include_extras=True)["it"]

    after_state = bool(parameters) and parameters[0].kind <= Parameter.POSITIONAL_OR_KEYWORD
    with suppress(Exception):
        after_state = after_state and not _is_lone_value(read_type(parameters[0]))
    fields: dict[str, Any] = {}
    for number, each in enumerate(parameters[after_state:]):
        if each.kind not in _BY_NAME:
            raise Mistake(
                at,
                f"{name} takes {each}, which an agent cannot give by name. "
                "Name it, or give the tool a schema=.",
            )
        if each.annotation is each.empty:
            raise Mistake(
                at,
                f"the argument {each.name} of {name} has no type. "
                f"Add one, as in `{each.name}: str`, or give the tool a schema=.",
            )
        with blame_user_code(at, f"the type of {name}'s argument {each.name}"):
            hint = read_type(each)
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

    def validate(given: Fields) -> Fields:
        try:
            valid = model.model_validate(given)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise ValueError("; ".join(problems)) from None
        except Exception as error:  # The user's own validator.
            raise ValueError(describe_error(error)) from None
        return {str(each.alias): getattr(valid, key) for key, each in model.model_fields.items()}

    return Arguments(schema, after_state, validate)
