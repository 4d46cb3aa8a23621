"""What a server's tool means, as far as its name, its schema and its effects tell."""

import re
from collections.abc import Sequence
from typing import Any

from backdrop.engines.base import Call
from backdrop.engines.own.english import singular, spaced, wordings
from backdrop.engines.own.free_text import is_text_name
from backdrop.engines.own.manifest import OwnTool, Parameter
from backdrop.engines.own.servers.repository import BRANCHES, COMMITS, HEAD, STAGED
from backdrop.engines.own.servers.tracking import FILES
from backdrop.engines.values import WORKSPACE, elements


def is_named(what: str, name: str) -> bool:
    return bool(re.search(wordings()["servers"][what], spaced(name)))


def refine_roles(tool: OwnTool, calls: Sequence[Call]) -> OwnTool:
    """Tell paths, names and nested texts apart, which a JSON Schema does not."""

    def refine(name: str, given: Parameter) -> dict[str, Any]:
        values = [v for call in calls for v in elements(call.arguments.get(name))]
        schema = tool.json_schema["properties"][name]
        inner = schema.get("items") if isinstance(schema, dict) else None
        keys = inner.get("properties", {}) if isinstance(inner, dict) else {}
        if given.role == "other":
            return {"role": "text"} if keys and all(map(is_text_name, keys)) else {}
        if given.role != "word":
            return {}
        if is_named("root", name):
            return {"role": "other"}
        if is_named("path", name) or any(str(each).startswith(WORKSPACE) for each in values):
            return {"role": "id", "kind": FILES}
        if is_text_name(name):
            return {"role": "text"}
        return {"role": "id"} if given.required and is_named("name", name) else {}

    refined = {k: each.model_copy(update=refine(k, each)) for k, each in tool.parameters.items()}
    return tool.model_copy(update={"parameters": refined})


def guess_kind(words: str, has_repository: bool) -> str:
    """The kind of record that a write is about, by its name, where no task has shown that."""
    kinds = {"branch|tag": BRANCHES, "checkout|switch": HEAD, "commit": COMMITS}
    kinds |= {"git (add|reset)|(un)?stage": STAGED}
    named = (kind for pattern, kind in kinds.items() if re.search(rf"\b({pattern})\b", words))
    return next(named, FILES) if has_repository else FILES


def draft_phrases(tool: OwnTool) -> OwnTool:
    """Give a write its topics and its ways to say what it does, from specific to general."""
    table = wordings()["servers"]
    words = [word for word in spaced(tool.name).split() if word not in spaced(tool.app).split()]
    words = words or spaced(tool.name).split()
    verb = next((word for word in words if is_named("writes", word)), words[0])
    place = words.index(verb)
    noun = " ".join(words[place + 1 :] or words[:place])
    noun, verb = table["nouns"].get(noun, noun), table["verbs"].get(verb, verb)
    if tool.changes == STAGED and verb == "add":
        verb = "stage"
    if tool.changes == COMMITS and not noun:  # It names no file, but the write before it may.
        things = ["the changes to {files}", "the changes"]
        return _with_phrases(tool, verb, things, ["the commit of {files}", "the commit"])
    if any(is_named("query", name) for name in tool.needs):
        return _with_phrases(tool, "update", ["the database"], ["the database update"])
    noun = noun or {HEAD: "branch", STAGED: "files"}.get(tool.changes, "changes")
    named = [said for name in tool.parameters if (said := _say_argument(tool, name, noun))]
    ends = [name for name in tool.having("id") if name in tool.needs and is_named("end", name)]
    things = [f"{named[0]} to {{{ends[0]}}}"] if len(named) > 1 and ends else []
    general = f"the {noun}"
    return _with_phrases(tool, verb, [*things, *named[:1], general], [*named[:1], general])


def _with_phrases(tool: OwnTool, verb: str, things: list[str], topics: list[str]) -> OwnTool:
    phrases = tuple(f"{verb} {thing}" for thing in things)
    return tool.model_copy(update={"phrases": phrases, "topics": tuple(topics)})


def _say_argument(tool: OwnTool, name: str, noun: str) -> str:
    """How people name the write's record by an argument. It is empty if they would not."""
    given, slot = tool.parameters[name], f"{{{name}}}"
    if not given.required or is_named("root", name):
        return ""
    if given.kind == FILES:
        return f"the {slot} folder" if noun == "folder" else slot
    if given.role == "id" and is_named("name", name):
        stem = re.sub(wordings()["servers"]["name"], "", spaced(name)).strip()
        return f"the {slot} {stem or singular(noun)}"
    if given.role == "id":
        stem = singular(re.sub(r" ?\bids?$", "", spaced(name))) or singular(noun)
        return f"{stem} {slot}" if stem == singular(noun) else f"the {noun} for {stem} {slot}"
    if given.role in ("person", "other"):
        return f"the {noun} for {slot}"
    return f'the {noun} "{slot}"' if name in ("title", "subject") else ""
