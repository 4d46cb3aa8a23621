"""A declared function as a tool: its schema, its arguments' roles, and calling it."""

import asyncio
import inspect
import re
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from string import Formatter
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.json_schema import GenerateJsonSchema

from backdrop.engines.base import Call
from backdrop.engines.own.english import kind_named, spaced, wordings
from backdrop.engines.own.manifest import OwnTool, Parameter, Role
from backdrop.engines.own.mistakes import Mistake, blame_user_code, describe_error, place
from backdrop.engines.own.state import KEYS, Records, plain
from backdrop.errors import suggestion
from backdrop.world import _Declared

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")
# An agent's own way to report back, and the code shell's own apps.
_TAKEN = {"tool": ("finish",), "app": ("api_docs", "supervisor")}
_ROLES: dict[str, Role] = {"integer": "whole", "number": "number", "string": "word"}


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def await_if_needed(result: Any) -> Any:
    return asyncio.run(result) if inspect.iscoroutine(result) else result


@dataclass(frozen=True)
class Runner:
    """A tool's function, and the model that validates its arguments."""

    function: Any
    model: type[BaseModel]

    def arguments(self, given: Mapping[str, Any]) -> dict[str, Any]:
        valid = self.model.model_validate(given)
        return {
            str(each.alias): getattr(valid, key) for key, each in self.model.model_fields.items()
        }


def _named(at: str, what: str, name: object) -> str:
    if not isinstance(name, str) or not _NAME.fullmatch(name) or name in _TAKEN[what]:
        raise Mistake(
            at,
            f"{name!r} cannot name this {what}. Use up to 64 letters, digits and underscores, "
            f"starting with a letter, and not {' or '.join(_TAKEN[what])}.",
        )
    return name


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


def _shape(schema: dict[str, Any], whole: dict[str, Any]) -> dict[str, Any]:
    """A schema without its references, and without None as an alternative."""
    if "$ref" in schema:
        return _shape(whole["$defs"][schema["$ref"].rpartition("/")[2]], whole)
    options = [each for each in schema.get("anyOf", ()) if each.get("type") != "null"]
    return _shape(options[0], whole) if options else schema


def _own_key(name: str, changes: str, records: Records) -> bool:
    """Whether an argument such as `sku` is what identifies the records that the tool changes."""
    members = records.get(changes, {})
    holds = (str(each.get(name)) == id_ or list(each) == ["value"] for id_, each in members.items())
    return name == "id" or (name in KEYS and bool(members) and all(holds))


def _parameter(
    name: str, schema: dict[str, Any], options: dict[str, Any], records: Records
) -> Parameter:
    shape = _shape(schema["properties"][name], schema)
    if many := shape.get("type") == "array":
        shape = _shape(shape.get("items", {}), schema)
    role = _ROLES.get(str(shape.get("type")), "other")
    changes, words = options.get("changes", ""), spaced(name)
    kind, choices = options.get("ids", {}).get(name, ""), ()
    is_text = re.search(wordings()["names"]["text"], words)
    # A lone value of the state, such as `state.limit`, is no record that an argument could name.
    kinds = [each for each in records if list(records[each]) != [each]]
    guess = kind_named(name, kinds) or (changes if _own_key(name, changes, records) else "")
    if name == options.get("person"):
        role, kind = "person", ""
    elif kind:
        role = "id"
    elif "enum" in shape:
        role, choices = ("choice", shape["enum"]) if role == "word" else ("other", ())
    elif shape.get("format") in ("date", "date-time"):
        role = "day" if shape["format"] == "date" else "moment"
    elif role in ("word", "whole") and re.search(wordings()["names"]["id"], words):
        role, kind = "id", guess
    elif role == "word" and is_text:
        role = "text"
    elif role in ("word", "whole") and guess and (many or not words.endswith("s")):
        role, kind = "id", guess
    required = name in schema.get("required", ())
    return Parameter(role=role, required=required, many=many, kind=kind, choices=choices)


def require_known(at: str, what: str, name: object, known: Any, whose: str) -> None:
    if not isinstance(name, str) or name not in known:
        raise Mistake(
            at,
            f"{whose} has no {what} {name!r}.{suggestion(str(name), known)} "
            f"It has: {', '.join(known) or 'none'}.",
        )


def _check_phrase(at: str, tool: OwnTool) -> None:
    with blame_user_code(at, "reading does="):
        slots = [each for each in Formatter().parse(tool.does) if each[1] is not None]
    for _, slot, spec, conversion in slots:
        require_known(at, "argument", slot, tool.parameters, tool.name)
        if spec or conversion:
            raise Mistake(at, f"does= takes plain slots. Write {{{slot}}}.")
        if slot in tool.having("person") and re.search(rf"\{{{slot}\}}['\u2019]s", tool.does):
            raise Mistake(at, f'"me" may stand for {{{slot}}}. Write "of {{{slot}}}".')
    if tool.does and not tool.does[0].isalpha():
        raise Mistake(at, 'does= must start with a verb, as in "close ticket {ticket_id}".')


def make_tool(declared: _Declared, records: Records) -> tuple[OwnTool, Runner]:
    at, function, options = place(declared.file, declared.line), declared.function, declared.options
    if not inspect.isroutine(inspect.unwrap(function)):
        raise Mistake(at, f"a tool must be a function, and this is {type(function).__name__}.")
    name = _named(at, "tool", function.__name__)
    model, schema = _model(function, at)
    arguments = schema["properties"]
    does = options.get("does", "").strip().rstrip(".")
    if declared.what == "write":
        for kind in (options["changes"], *options["ids"].values()):
            require_known(at, "table or attribute", kind, records, "the state")
        for argument in filter(None, (options["person"], options["wants_more"], *options["ids"])):
            require_known(at, "argument", argument, arguments, name)
    tool = OwnTool(
        name=name,
        app=_named(at, "app", options["app"]),
        description=inspect.getdoc(function) or f"{spaced(name).capitalize()}.",
        json_schema=schema,
        parameters={each: _parameter(each, schema, options, records) for each in arguments},
        at=at,
        does=does[:1].lower() + does[1:] if does[1:2].islower() else does,
        **{key: options[key] for key in ("changes", "wants_more", "undoable") if key in options},
    )
    _check_phrase(at, tool)
    if tool.wants_more and tool.wants_more not in tool.having("whole", "number", "choice"):
        raise Mistake(
            at, f"wants_more= needs a number or a Literal, and {tool.wants_more} is neither."
        )
    return tool, Runner(function, model)


def read_named(at: str, option: str, given: Any, tools: Mapping[str, OwnTool]) -> Call:
    """The read that a declaration names, with any arguments that `partial` gave it."""
    fixed = given.keywords if isinstance(given, partial) else {}
    if isinstance(given, partial) and given.args:
        raise Mistake(at, f"{option}= takes a partial with arguments by name only.")
    function = given.func if isinstance(given, partial) else given
    name = str(getattr(function, "__name__", function))
    reads = [each.name for each in tools.values() if not each.changes]
    require_known(
        at, "read tool", name, reads, f"{option}= must name a declared read, and the world"
    )
    for argument in fixed:
        require_known(at, "argument", argument, tools[name].parameters, name)
    return Call(tool=name, arguments=plain(fixed))


def with_reads(tool: OwnTool, shown_by: Any, tools: Mapping[str, OwnTool]) -> OwnTool:
    given = shown_by if isinstance(shown_by, list | tuple) else [shown_by]
    reads = tuple(read_named(tool.at, "shown_by", each, tools) for each in given)
    for read in reads[:1]:
        if lacking := sorted(tools[read.tool].needs - {*tool.parameters, *read.arguments}):
            raise Mistake(
                tool.at,
                f"shown_by={read.tool} needs {lacking[0]}, and {tool.name} has no argument of that "
                f"name. Name them alike, or use functools.partial({read.tool}, {lacking[0]}=...).",
            )
    return tool.model_copy(update={"shown_by": reads})
