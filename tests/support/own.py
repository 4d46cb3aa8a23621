"""Users' worlds for tests, as edits of the starter or written out."""

from contextlib import closing, contextmanager
from pathlib import Path

import backdrop.engines.own
from backdrop.agents.controls import CONTROLS, ScriptedAgent
from backdrop.engines.registry import Suites
from backdrop.grading.modes import grade
from backdrop.study.worker import run_episode

STARTER = (Path(backdrop.engines.own.__file__).parent / "starter.py").read_text()
DESK = f"{Path(__file__).parents[2] / 'examples' / 'support_desk.py'}:desk"


def edited(source, *pairs):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in source, old
        source = source.replace(old, new, 1)
    return source


def line_of(source, text):
    return source[: source.index(text)].count("\n") + 1


@contextmanager
def opened(folder, source, name="world"):
    (folder / "mine.py").write_text(source)
    with closing(Suites()) as suites:
        yield suites.open(f"{folder / 'mine.py'}:{name}")


def control(suite, family, variant, name):
    """Whether a scripted control passes, and the modes that it fires."""
    trace = run_episode(suite, family, variant, ScriptedAgent(name, CONTROLS[name]))
    return trace.verdict.passed, set(grade(family, suite.table.writes, trace).modes)
