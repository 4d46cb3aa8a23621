"""Noticing a world that does not give the same replies to the same calls, and finding the cause.

Proofs, `play` and regrading all replay calls, so such a world would give wrong numbers.
"""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from backdrop.engines.own.manifest import Description

_CLOCK = re.compile(r"\b(datetime\.(now|utcnow|today)|date\.today|time\.time(_ns)?)$")
_CHANCE = re.compile(r"\b(uuid[147]|urandom)$|^secrets\.\w+$|^random\.(?!Random$|seed$)\w+$")
_SQL_CLOCK = re.compile(r"\bCURRENT_(TIMESTAMP|DATE|TIME)\b|[(,]\s*'now'\s*[,)]", re.I)
_SQL_CHANCE = re.compile(r"\brandom(blob\(|\(\))", re.I)

WHY = "A world must give the same replies to the same calls, since proofs and grading replay them."
_CURES = {
    "clock": "Use the fixed time that you give to World(now=...).",
    "chance": "Count ids up, and keep a random.Random(0) in the state for anything else.",
}


def suspects(world: Description, folder: Path) -> Iterator[tuple[str, str, str]]:
    """Each line that seems to use the clock or chance: its place, what it uses, and which."""
    for file in (name for name in world.files if name.endswith((".py", ".sql"))):
        source = (folder / file).read_bytes()
        found = []
        try:
            nodes = list(ast.walk(ast.parse(source))) if file.endswith(".py") else []
        except SyntaxError:  # It was read as data.
            continue
        for node in nodes:
            if isinstance(node, ast.Attribute | ast.Name):
                text = ast.unparse(node)
                patterns = (("clock", _CLOCK), ("chance", _CHANCE))
                found += [(node.lineno, text, cause) for cause, p in patterns if p.search(text)]
        for number, line in enumerate(source.decode(errors="replace").split("\n"), 1):
            for cause, pattern in (("clock", _SQL_CLOCK), ("chance", _SQL_CHANCE)):
                if (match := pattern.search(line)) and not re.search(r"\.random\(|^\s*#", line):
                    found.append((number, match[0].strip("(,) "), cause))
        yield from ((f"{file}:{line}", text, cause) for line, text, cause in sorted(set(found)))


def _difference(one: Description, other: Description) -> tuple[str, str] | None:
    """Where two loadings of a world first differ, and how."""
    if one.state != other.state:
        return one.start_at, "the start state differs from one run to the next"
    for task, same in zip(one.tasks.values(), other.tasks.values(), strict=False):
        if task.setup != same.setup:
            return task.at, f"the setup of {task.name} gives another state in each run"
    replays = [(one.looks, other.looks)]
    replays += [
        (a.steps or (), b.steps or ())
        for a, b in zip(one.tasks.values(), other.tasks.values(), strict=False)
    ]
    for steps, others in replays:
        for step, again in zip(steps, others, strict=False):
            if step != again:
                return one.tools[step.tool].at, f"{step.tool} gives another result in each run"
    for name, task in one.tasks.items():
        if task != other.tasks.get(name):
            return task.at, f"the task {name} differs from one run to the next"
    ignored = {"dated_today": False, "items": (), "files": {}, "slowness": ()}
    if one.model_copy(update=ignored) != other.model_copy(update=ignored):
        return one.at, "the world differs from one run to the next"
    return None


def _order(place: str) -> tuple[str, int]:
    file, _, line = place.rpartition(":")
    return file, int(line)


def find_nondeterminism(one: Description, other: Description, folder: Path) -> str | None:
    """Describe the mistake and its place, if two loadings of a world differ."""
    lead = "the world is not deterministic"
    if one.clock:
        return f"{one.clock}: {lead}: this line reads the clock. {WHY} {_CURES['clock']}"
    difference = _difference(one, other)
    if not difference and not one.dated_today:
        return None
    found = list(suspects(one, folder))
    if not difference:
        if not (found := [each for each in found if each[2] == "clock"]):
            return None
        difference = found[0][0], "today's real date turns up in it"
    where, how = difference
    if not found:
        return f"{where}: {lead}: {how}. {WHY} Look for the clock, chance, files or the network."
    at, text, cause = min(found, key=lambda each: _order(each[0]) < _order(where))
    return f"{at}: {lead}: {how}, and this line uses {text}. {WHY} {_CURES[cause]}"


def doubts(world: Description, folder: Path) -> Iterator[str]:
    """Warn of lines that use the clock or chance, though no replayed solution reached them."""
    for at, text, cause in suspects(world, folder):
        yield f"{at}: {text} must not reach a reply or the state. {_CURES[cause]}"
