"""The table of scenarios in docs/everyday.md. `python -m tests.suites.listing` rewrites it."""

import ast
import re
from pathlib import Path
from typing import NamedTuple

from backdrop.engines.appworld.root import APPS
from backdrop.engines.everyday.suite import scenarios
from tests.support.attempts import attempts

PAGE = Path(__file__).parents[2] / "docs" / "everyday.md"
TABLE = re.compile(r"^\| Scenario \|.*?\n\n", re.M | re.S)


class Entry(NamedTuple):
    name: str
    difficulty: int
    apps: list[str]
    needs_messages: bool
    summary: str


def entries():
    for name, source in scenarios().items():
        apps = set(re.findall(r"\bapis\.(\w+)\.", source)) & set(APPS)
        apps.update(["phone"] * bool(re.search(r"\bcontacts?\(apis", source)))
        yield Entry(
            name,
            int(re.search(r"^DIFFICULTY = (\d)", source, re.M)[1]),
            sorted(apps),
            "wrong_ignores_messages" in attempts(name),
            ast.get_docstring(ast.parse(source)).splitlines()[0].split(": ", 1)[-1],
        )


def table():
    lines = ["| Scenario | Level | Apps | Message | Task |", "|---|---|---|---|---|"]
    for each in sorted(entries(), key=lambda entry: entry.difficulty):
        task = each.summary[0].upper() + each.summary[1:].rstrip(".")
        cells = f"`{each.name}`", each.difficulty, ", ".join(each.apps), "yes" * each.needs_messages
        lines.append("| " + " | ".join(map(str, (*cells, task))) + " |")
    return "\n".join(lines) + "\n\n"


if __name__ == "__main__":
    PAGE.write_text(TABLE.sub(lambda _: table(), PAGE.read_text(), count=1))
