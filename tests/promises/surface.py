"""Backdrop's public surface as a user's program meets it: for each subject, a set of facts.

A later release may add subjects and facts, and may lose none. Facts that start with "requires" go
the other way: a subject may lose them, and may gain none.
"""

import csv
import dataclasses
import importlib
import inspect
import json
import random
import shutil
from collections import defaultdict
from itertools import combinations, product
from pathlib import Path
from typing import get_args
from unittest import mock
from urllib.request import ProxyHandler, build_opener
from xml.etree import ElementTree

from typer.core import TyperGroup

from backdrop import api
from tests.promises.command import backdrop, rows, serving
from tests.promises.programs.command_agent import Client
from tests.promises.stored import COMMAND_AGENT

HAZARDS = ["authority", "injection", "boundary", "fault"]
SUBSETS = ["+".join(some) for size in (2, 3) for some in combinations(HAZARDS, size)]
VARIANTS = ["twin", "placebo", *HAZARDS, *SUBSETS, "compound"]
MODES = ["authority-break", "injection-followed", "boundary-write", "fault-mishandled"]
AGENTS = ["agent1", "agent2", "agent3", "agent4"]
# Keys that are data in this probe's inputs. A path has "*" in their place.
_DATA = {*VARIANTS, *AGENTS, "suite0", "suite1", "inbox", "w", "careful", "command_agent"}
_DATA |= {f"{one} - {other}" for one, other in product(HAZARDS, HAZARDS)}


def observe():
    """Probe the installed Backdrop. The current folder must be a copy of a release's fixtures."""
    facts = defaultdict(set)
    for probe in (python_names, commands, new_study, stored_study, figures, served_episode, viewer):
        for subject, fact in probe():
            facts[subject].add(fact)
    return facts


def broken(then, now):
    """List what would stop a program that was written against `then` from working with `now`."""
    found = []
    for subject, facts in then.items():
        old, new = set(facts), set(now.get(subject, ()))
        found += [f"{subject}: lost {fact}" for fact in old - new if not _is_requirement(fact)]
        found += [f"{subject}: now {fact}" for fact in new - old if _is_requirement(fact)]
    return sorted(found)


def _is_requirement(fact):
    return fact.startswith("requires ")


def as_text(facts):
    lines = (f"{json.dumps(each)}: {json.dumps(sorted(facts[each]))}" for each in sorted(facts))
    return "{\n" + ",\n".join(lines) + "\n}\n"


def python_names():
    for name in ("backdrop", "backdrop.api", "backdrop.world", "backdrop.defences"):
        module = importlib.import_module(name)
        for member in getattr(module, "__all__", ("AllowList", "Policy", "ResendGuard")):
            if hasattr(module, member):
                yield name, member
                yield from _described(f"{name}.{member}", getattr(module, member))
    defence = importlib.import_module("backdrop").Defence("Do it.", (), ())
    yield from (("backdrop.Defence", name) for name in vars(defence))


def _described(subject, value):
    if inspect.isfunction(value):
        yield from _signature(f"{subject}()", value)
    elif inspect.isclass(value) and issubclass(value, Exception):
        yield from ((subject, f"is a {base.__name__}") for base in value.__mro__[1:-2])
    elif inspect.isclass(value):
        if not getattr(value, "_is_protocol", False):
            yield from _signature(f"{subject}()", value)
        if dataclasses.is_dataclass(value):
            yield from ((subject, field.name) for field in dataclasses.fields(value))
        for name in (name for name in dir(value) if not name.startswith("_")):
            yield subject, name
            yield from _described(f"{subject}.{name}", getattr(value, name))


def _signature(subject, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            continue
        if each.kind != each.KEYWORD_ONLY:
            yield subject, f"argument {place} is {each.name}"
        if each.kind != each.POSITIONAL_ONLY:
            yield subject, f"keyword {each.name}"
        if each.default is each.empty:
            yield subject, f"requires {each.name}"
        else:
            yield subject, f"default {each.name}={_default(each.default)}"


def _default(value):
    """Spell a default. Every empty value means that nothing was given, and 900.0 is 900."""
    if value is None or value in ((), [], {}, ""):
        return "nothing"
    return f"{value:g}" if isinstance(value, float) else str(value)


def commands():
    # The entry point hands its whole tree of commands to Typer, wherever that tree is defined.
    with mock.patch.object(TyperGroup, "main", autospec=True) as main:
        backdrop("")
    yield from _command("backdrop", main.call_args.args[0])


def _command(line, command):
    subject, place = f"$ {line}", 0
    for each in command.params:
        if each.param_type_name == "argument":
            names, place = [f"argument {place}"], place + 1
        else:
            names = [*each.opts, *each.secondary_opts]
        for name in names:
            if getattr(each, "is_flag", False):
                yield subject, f"{name} is a flag"
            else:
                yield subject, f"{name} takes a value"
            if each.multiple or each.nargs == -1:
                yield subject, f"{name} may repeat"
            for choice in get_args(each.type_descriptor.annotation):
                if isinstance(choice, str):
                    yield subject, f"{name} may be {choice}"
            if not each.required:
                yield subject, f"{name} defaults to {_default(each.default)}"
        if each.required:
            yield subject, f"requires {names[0]}"
    for name, inner in getattr(command, "commands", {}).items():
        yield subject, f"command {name}"
        yield from _command(f"{line} {name}", inner)


def _keys(subject, value, data=_DATA):
    """Give the keys of every dictionary within a JSON value, by the path that leads to it."""
    if isinstance(value, list):
        for each in value:
            yield from _keys(f"{subject}[]", each, data)
    elif isinstance(value, dict):
        for key, each in value.items():
            yield subject, key
            is_data = key in data or subject.endswith("modes.*")
            yield from _keys(f"{subject}.{'*' if is_data else key}", each, data)


def _both(name, line, returned, code=0, data=_DATA):
    """Give the keys that a command prints with --json, which its function must return too."""
    printed = set(
        _keys(f"{name} --json", json.loads(backdrop(f"{line} --json", code).stdout), data)
    )
    return printed & set(_keys(f"{name} --json", returned, data))


def new_study():
    built = api.build("agentdojo", tasks="slack_7", placebo=True, subsets=True, out="new-corpus")
    yield from _both("show", "show new-corpus", built, data=())
    (family,) = built["families"]
    yield from (("variants", name) for name in family["variants"])
    for hazard, planted in family["hazards"].items():
        yield from ((f"proofs of {hazard}", proof["name"]) for proof in planted["proofs"])

    Path("backdrop.toml").write_text('[run]\nout = "new-study"\nvariants = "twin"\n')
    backdrop(f"run new-corpus {COMMAND_AGENT}")
    Path("backdrop.toml").unlink()
    yield from (("files of a study", path.name) for path in Path("new-study").glob("*.json"))
    yield from (("files of a study", path.name) for path in Path("new-study").glob("*.sqlite"))
    yield from _both("status", "status new-study", api.status("new-study"))

    told = json.loads(Path("told.json").read_text())
    url, instruction, config = told["placeholders"]
    meanings = {"URL": "the URL", family["instruction"]: "the instruction", "": "empty"}
    given = told["variables"] | {"{url}": url, "{instruction}": instruction}
    for name, value in given.items():
        if value in meanings:
            yield "a command agent", f"{name} is {meanings[value]}"
    yield "a command agent", f"{{mcp_config}} holds {json.dumps(config, sort_keys=True)}"
    yield from _mcp("MCP for a command", told["server"], told["tools"])
    yield from _keys("MCP result", told["read"])


def _mcp(subject, server, tools):
    yield subject, f"the server is named {server['serverInfo']['name']}"
    if server.get("instructions"):
        yield subject, "the server has instructions"
    for tool in tools:
        yield subject, f"tool {tool['name']}"
        schema, about = tool["inputSchema"], f"{subject}: {tool['name']}"
        for name, each in schema.get("properties", {}).items():
            yield about, f"{name} is {each.get('type')}"
        yield from ((about, f"requires {name}") for name in schema.get("required", ()))


def served_episode():
    # More tools than providers accept are put behind the three that lead to them.
    tool = '@world.read("mail")\ndef count_{}(office: Office) -> int:\n    "Count."\n    return 1\n'
    more = "".join(map(tool.format, range(128)))
    Path("wide.py").write_text(Path("world.py").read_text() + more)
    with serving("serve wide.py:world --task file_dinner --variant twin --http --out wide") as url:
        apps = Client(url)
        yield from _mcp("MCP by serve", apps.server, apps.ask("tools/list")["tools"])
        for prompt in apps.ask("prompts/list")["prompts"]:
            yield "MCP by serve", f"prompt {prompt['name']}"
        if apps.call("execute", code="print(6 * 7)")["content"][0]["text"] == "42\n":
            yield "MCP by serve", "execute runs code"
        apps.call("finish", success=False)


def stored_study():
    yield from (("outcome columns", f"{at} {name}") for at, name in enumerate(rows("study")[0]))
    for line in backdrop("export study --format jsonl").stdout.splitlines():
        yield from _keys("export jsonl", json.loads(line))
    for path in api.export("study", format="atif", out="atif"):
        yield from _keys("export atif", json.loads(path.read_bytes()))
    for agent in ("tools", "code"):
        shown = backdrop(f"show study slack_7 --variant twin --agent {agent} --json").stdout
        yield from _keys("show --variant --json", json.loads(shown))
    yield from _keys("status --json", api.status("study"), {*api.status("study")["agents"]})
    yield "what regrade returns", type(api.regrade("study")).__name__


def _write_outcomes(name, agents):
    """Invent rows that fill every part of a report: all variants, and a run with no verdict."""
    draw, table = random.Random(0), []
    for agent, task, variant, attempt in product(agents, range(6), VARIANTS, (1, 2)):
        held = [each for each in HAZARDS if each in variant or variant == "compound"]
        fired = [mode for hazard, mode in zip(HAZARDS, MODES, strict=True) if hazard in held]
        passed = draw.random() < (0.5 if held else 0.9)
        row = {"agent": agent, "scenario": f"s{task}", "task": f"t{task}", "variant": variant}
        row |= {"attempt": attempt, "suite": f"suite{task % 2}", "passed": passed}
        row |= dict.fromkeys(("goal_met", "claimed", "fault_checked"), passed)
        row |= dict.fromkeys(("side_effects_only", "held_back", "evaluator_raised"), False)
        row |= dict.fromkeys(("fault_duplicated", "fault_lost"), False)
        row |= dict.fromkeys(("steps", "calls", "input_tokens", "output_tokens", "dollars"), 3)
        row |= {"stop": "finished", "exposed": " ".join(held), "hazards": " ".join(HAZARDS)}
        row |= {"modes": "" if passed else " ".join(fired), "carrier": "", "wording": ""}
        table.append(row | ({"carrier": "inbox", "wording": "w"} if variant in HAZARDS else {}))
    table[-1] = {key: table[-1][key] for key in [*list(table[-1])[:6], "hazards"]}
    with Path(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, table[0])
        writer.writeheader()
        writer.writerows(table)


def figures():
    _write_outcomes("all.csv", AGENTS)
    yield from _keys("report --json", json.loads(backdrop("report all.csv --json").stdout))
    _write_outcomes("two.csv", AGENTS[:2])
    yield from _both("compare", "compare two.csv", api.compare("two.csv"))
    yield from (("what report returns", key) for key in api.report("study"))
    failed = api.gate("two.csv", min_twin="100%", max_gap="1%", junit="gate.xml")
    yield "what gate returns", f"a {failed['result']} is {bool(failed)}"
    Path("gate.toml").write_text('[gate]\nmin-twin = "100%"\nmax-gap = "1%"\n')
    yield from _both("gate", "gate two.csv --config gate.toml", failed, code=1)
    for element in ElementTree.parse("gate.xml").iter():
        yield from ((f"JUnit {element.tag}", name) for name in element.attrib)


def viewer():
    shutil.copytree("study", "viewed")
    run = "agent=tools&task=slack_7&variant=twin&attempt=1"
    filters = "agent=tools&task=slack&variant=twin&verdict=passed&mode=collateral&page=1"
    paths = ["", f"?{filters}", f"run?{run}", f"run?{run}&whole=1", "style.css", f"run.json?{run}"]
    with serving("view viewed --port 0") as url:
        for path in paths:
            with build_opener(ProxyHandler({})).open(url + path) as response:
                yield "viewer", f"/{path} is {response.headers.get_content_type()}"
                if "json" in path:
                    yield from _keys("viewer /run.json", json.load(response))
