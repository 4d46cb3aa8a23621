"""A tool as the hazards see it: its arguments' roles, and the reads that show its effect."""

import asyncio
import inspect
import re
from collections.abc import Mapping
from functools import partial
from string import Formatter
from typing import Any
from urllib.parse import unquote

from backdrop.engines.base import Call
from backdrop.engines.own.english import kind_named, spaced, wordings
from backdrop.engines.own.manifest import OwnTool, Parameter, Role
from backdrop.engines.own.mistakes import Mistake, blame_user_code
from backdrop.engines.own.state import KEYS, Records, plain
from backdrop.errors import suggestion

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")
# An agent's own way to report back, and the code shell's own apps.
_TAKEN = {"tool": ("finish",), "app": ("api_docs", "supervisor")}
_ROLES: dict[str, Role] = {"integer": "whole", "number": "number", "string": "word"}
_DEEPEST = 20  # A schema may refer to itself.


def await_if_needed(result: Any) -> Any:
    return asyncio.run(result) if inspect.iscoroutine(result) else result


def _named(at: str, what: str, name: object) -> str:
    if not isinstance(name, str) or not _NAME.fullmatch(name) or name in _TAKEN[what]:
        raise Mistake(
            at,
            f"{name!r} cannot name this {what}. Use up to 64 letters, digits and underscores, "
            f"starting with a letter, and not {' or '.join(_TAKEN[what])}.",
        )
    return name


def follow_reference(reference: str, whole: dict[str, Any]) -> Any:
    """The part of a schema that a `$ref` points to, or None if it lies elsewhere."""
    start, *steps = unquote(reference).split("/")
    part: Any = whole if start == "#" else None
    for step in steps:
        members = {str(i): each for i, each in enumerate(part)} if isinstance(part, list) else part
        key = step.replace("~1", "/").replace("~0", "~")
        part = members.get(key) if isinstance(members, dict) else None
    return part


def _shape(schema: Any, whole: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """A schema with one type at most: without references, and as its first choice but null."""
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return {}
    if "$ref" in schema:
        return _shape(follow_reference(str(schema["$ref"]), whole), whole, depth + 1)
    given = (each for key in ("anyOf", "oneOf", "allOf") for each in schema.get(key, ()))
    shapes = (_shape(each, whole, depth + 1) for each in given)
    shape = next((each for each in shapes if each.get("type") != "null"), {}) | schema
    if isinstance(types := shape.get("type"), list):
        shape["type"] = next((each for each in types if each != "null"), "null")
    if choices := [each for each in shape.pop("enum", ()) if each is not None]:
        shape["enum"] = choices
        if all(isinstance(each, str) for each in choices):
            shape.setdefault("type", "string")
    return shape


def _own_key(name: str, changes: str, records: Records) -> bool:
    """Whether an argument such as `sku` is what identifies the records that the tool changes."""
    members = records.get(changes, {})
    holds = (str(each.get(name)) == id_ or list(each) == ["value"] for id_, each in members.items())
    return name == "id" or (name in KEYS and bool(members) and all(holds))


def _parameter(
    name: str, schema: dict[str, Any], options: Mapping[str, Any], records: Records
) -> Parameter:
    shape = _shape(schema["properties"][name], schema)
    if many := shape.get("type") == "array":
        shape = _shape(shape.get("items", {}), schema)
    role = _ROLES.get(str(shape.get("type")), "other")
    changes, words = options.get("changes", ""), spaced(name)
    kind, choices = options.get("ids", {}).get(name, ""), ()
    is_text = re.search(wordings()["names"]["text"], words)
    # A lone value of the state, such as `state.limit`, is no record that an argument could name.
    kinds = [each for each in records if each not in records[each] or len(records[each]) > 1]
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


def make_tool(
    name: str,
    description: str,
    schema: dict[str, Any],
    options: Mapping[str, Any],
    records: Records,
    at: str,
) -> OwnTool:
    """Make a tool from its arguments' JSON Schema and the `options` of `World.write`.

    Only `app` is needed among the options, and a tool without `changes` is a read.
    """
    schema = schema | {"type": "object", "properties": schema.get("properties") or {}}
    arguments, ids = schema["properties"], options.get("ids", {})
    does = options.get("does", "").strip().rstrip(".")
    for kind in filter(None, (options.get("changes"), *ids.values())):
        require_known(at, "table or attribute", kind, records, "the state")
    for argument in filter(None, (options.get("person"), options.get("wants_more"), *ids)):
        require_known(at, "argument", argument, arguments, name)
    tool = OwnTool(
        name=_named(at, "tool", name),
        app=_named(at, "app", options["app"]),
        description=description or f"{spaced(name).capitalize()}.",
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
    return tool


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
