"""A world's tools as a player reads and types them."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from rich.text import Text

from backdrop.errors import BadInput, suggestion
from backdrop.interface import Tool
from backdrop.report.text.escape import plain

_SHOWN_KEYWORDS = {"type", "title", "description", "enum", "anyOf", "items", "$ref"}


def write_signature(tool: Tool) -> str:
    required, definitions = tool.parameters.get("required", ()), tool.parameters.get("$defs", {})
    arguments = ", ".join(
        f"{name}{'' if name in required else '?'}: {_name_type(schema, definitions)}"
        for name, schema in tool.parameters.get("properties", {}).items()
    )
    return f"{tool.name}({arguments})"


def describe_tool(tool: Tool, *, with_arguments: bool) -> Iterator[Text]:
    """Say what the tool does and, `with_arguments`, all that its schema tells a model."""
    yield plain(write_signature(tool), "bold")
    yield plain(f"  {' '.join(tool.description.split())}")
    if with_arguments:
        for name, schema in tool.parameters.get("properties", {}).items():
            words = schema.get("description", "").split()
            if rules := _find_rules(schema, tool.parameters.get("$defs", {})):
                words.append(json.dumps(rules, ensure_ascii=False))
            yield plain(f"    {name}: {' '.join(words)}", "dim")
        for name, schema in tool.parameters.get("$defs", {}).items():
            if "enum" not in schema:
                yield plain(f"    {name} is {json.dumps(schema, ensure_ascii=False)}", "dim")


def _find_rules(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Return what a signature leaves out of a schema, such as a default, a limit or its fields."""
    rules = {k: v for k, v in schema.items() if k not in _SHOWN_KEYWORDS and v is not None}
    if (name := schema.get("$ref", "").rpartition("/")[2]) and "enum" not in definitions.get(
        name, {}
    ):
        rules["shape"] = name
    for option in schema.get("anyOf", ()):
        rules |= _find_rules(option, definitions)
    if of_items := "items" in schema and _find_rules(schema["items"], definitions):
        rules["items"] = of_items
    return rules


def _name_type(schema: dict[str, Any], definitions: dict[str, Any]) -> str:
    if "$ref" in schema:
        schema = definitions.get(schema["$ref"].rpartition("/")[2], {})
    if "enum" in schema:
        return "|".join(map(str, schema["enum"]))
    if "anyOf" in schema:
        options = (each for each in schema["anyOf"] if each.get("type") != "null")
        return "|".join(_name_type(each, definitions) for each in options)
    if schema.get("type") == "array":
        return f"[{_name_type(schema.get('items', {}), definitions)}]"
    return str(schema.get("type", "any"))


def find_tool(tools: Sequence[Tool], name: str) -> Tool:
    named = {tool.name: tool for tool in tools}
    if name not in named:
        raise BadInput(
            f"There is no tool {name!r}.{suggestion(name, named)} `backdrop play tools` lists them."
        )
    return named[name]


def parse_arguments(tool: Tool, words: Sequence[str]) -> Any:
    """Typed arguments. The tool's schema decides whether `id=7` is a number or text."""
    if len(words) == 1 and words[0].lstrip().startswith("{"):
        try:
            return json.loads(words[0])
        except (ValueError, RecursionError) as error:
            raise BadInput(f"The arguments are not JSON ({error}). Or write name=value.") from error
    arguments, known = {}, tool.parameters.get("properties", {})
    for word in words:
        name, equals, text = word.partition("=")
        if not equals or name not in known:
            raise BadInput(
                f"{word!r} is no argument of {tool.name}. Write name=value, in quotes if it has "
                f"spaces. Its arguments are: {', '.join(known) or 'none'}."
            )
        arguments[name] = _parse_value(known[name], text)
    return arguments


def _parse_value(schema: dict[str, Any], text: str) -> Any:
    types = {each.get("type", "string") for each in schema.get("anyOf", [schema])}
    if "string" in types:
        return text
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = text
    if "array" in types and not isinstance(value, list) and not text.startswith("["):
        return [each.strip() for each in text.split(",")]
    return value
