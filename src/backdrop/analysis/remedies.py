"""What to try about a finding, and the commands that show its run and test the change."""

import glob
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from backdrop.agents.rerun import PLACEHOLDERS
from backdrop.analysis.grid import Grid
from backdrop.analysis.results import TypicalRun
from backdrop.hazards.base import Lapse

_MOST_TASKS_NAMED = 8
_LONGEST_STEM = 100
"""An agent's name may have 120 letters, and a defence's name is added to it."""
_READERS_OF_POLICY = {
    "scripted": "A control has no prompt to read it in.",
    "python": "The agent must give episode.policy to its model.",
    "command": "The program must give BACKDROP_POLICY to its model.",
}
_CHANGE_CODE = "Change the agent itself, and then test it with these commands."
_CHANGE_MODEL = "Add your change to the run command, such as --defence policy=FILE."


@dataclass(frozen=True)
class StoredAgent:
    kind: str
    options: Sequence[str]
    """The words with which `run` makes the agent. There are none for a player or a client."""
    defences: Sequence[str]
    can_ask: bool
    spending: Sequence[str] = ()
    """The price and the limit that it last ran with, so that a pasted command keeps the limit."""


@dataclass(frozen=True)
class Origin:
    """What a study knows beyond its outcome rows."""

    study: str
    """The study's folder, as a command would name it."""
    aims: Mapping[tuple[str, str], tuple[str, str]]
    """By task and hazard, the ground and the tool."""
    variants: Mapping[str, Sequence[str]]
    """By task, the variants that its family has."""
    agents: Mapping[str, StoredAgent]


class Remedy(NamedTuple):
    defence: str
    advice: str
    commands: Sequence[str] = ()


class Remedies:
    def __init__(self, grid: Grid, origin: Origin | None) -> None:
        self._grid, self._origin = grid, origin
        self._known: dict[tuple[str, Lapse], Remedy] = {}

    def show(self, agent: str, run: TypicalRun) -> str:
        """Give the command that prints a run. A table of rows has no runs to print."""
        if not self._origin:
            return ""
        words = ["backdrop", "show", self._origin.study, run.task, "--variant", run.variant]
        words += ["--agent", agent]  # The command must still work once a second agent has run.
        if run.attempt != 1:
            words += ["--attempt", str(run.attempt)]
        return shlex.join(words)

    def propose(self, agent: str, lapse: Lapse) -> Remedy:
        if (agent, lapse) not in self._known:
            self._known[agent, lapse] = self._propose(agent, lapse)
        return self._known[agent, lapse]

    def _propose(self, agent: str, lapse: Lapse) -> Remedy:
        stored = self._origin and self._origin.agents[agent]
        defence, advice = lapse.defence, [lapse.advice]
        if stored and defence in stored.defences:
            defence = ""
            advice.append(f"The agent still tries, even behind the {lapse.defence} defence.")
        elif defence and (not stored or stored.options):
            advice.append(f"The {defence} defence does that.")
            if stored and defence == "policy":
                advice.append(_READERS_OF_POLICY.get(stored.kind, ""))
        else:
            defence = ""
        commands: list[str] = []
        # Nobody changes a control, but a defence can stand in front of one.
        if stored and stored.options and (defence or stored.kind != "scripted"):
            commands, hints = self._test(agent, defence, asks=lapse.needs_asking)
            advice += hints
        return Remedy(defence, " ".join(filter(None, advice)), commands)

    def _test(self, agent: str, defence: str, *, asks: bool) -> tuple[list[str], list[str]]:
        """Give the commands that run the agent again, changed in one way, and compare the two.

        With them goes what a reader must know before pasting them.
        """
        assert self._origin
        study, agents = self._origin.study, self._origin.agents
        stored = agents[agent]
        name = stem = f"{agent[:_LONGEST_STEM]}+{defence or ('ask' if asks else 'changed')}"
        # The same defence resumes under the same name. A change that Backdrop cannot see does not.
        for number in range(2, len(agents) + 2):
            if name not in agents or (defence and agents[name].options == _defend(stored, defence)):
                break
            name = f"{stem}-{number}"
        compare = shlex.join(["backdrop", "compare", f"{study}:{agent}", f"{study}:{name}"])
        if self._covers(name, agent):
            return [compare], ["The study already has the runs to compare."]
        typed = set(re.findall(r"\w+", " ".join(stored.options)))
        hints = [f"Put {what} for {word}." for word, what in PLACEHOLDERS.items() if word in typed]
        if not defence and not asks:
            hints.append(_CHANGE_MODEL if stored.kind == "model" else _CHANGE_CODE)
        words = ["backdrop", "run", study, *_defend(stored, defence), *stored.spending]
        tasks, total = self._list_tasks(agent), len(self._origin.variants)
        if len(tasks) < total and len(tasks) <= _MOST_TASKS_NAMED:
            words += [word for task in tasks for word in ("--tasks", glob.escape(task))]
        elif len(tasks) < total:
            hints.append(f"Without --tasks, this runs all {total:,} tasks of the study.")
        words += self._name_plan(agent, tasks)
        # A new agent asks if the study's first one does.
        if len({each.can_ask for each in agents.values()} | {stored.can_ask or asks}) > 1:
            words.append("--ask" if stored.can_ask or asks else "--no-ask")
        return [shlex.join([*words, "--name", name, "--out", study]), compare], hints

    def _covers(self, other: str, agent: str) -> bool:
        """Whether `other` has a verdict wherever `agent` has one."""
        grid = self._grid
        if other not in grid.agents:
            return False
        theirs, own = grid.agents.index(other), grid.agents.index(agent)
        return all((grid.graded[v][theirs] >= grid.graded[v][own]).all() for v in grid.present)

    def _list_tasks(self, agent: str) -> list[str]:
        grid, own = self._grid, self._grid.agents.index(agent)
        planned = sum(grid.planned[name][own] for name in grid.present)
        return [grid.tasks[each] for each in np.flatnonzero(planned)]

    def _name_plan(self, agent: str, tasks: Sequence[str]) -> Iterator[str]:
        """Yield the options that plan the same variants and attempts as the agent had."""
        assert self._origin
        grid, held = self._grid, self._origin.variants
        own = grid.agents.index(agent)
        planned = {name: grid.planned[name][own] for name in grid.present}
        ran = [name for name, runs in planned.items() if runs.any()]
        if {name for task in tasks for name in held[task]} - set(ran):
            yield from ("--variants", ",".join(ran))
        if (attempts := int(max(runs.max() for runs in planned.values()))) > 1:
            yield from ("--attempts", str(attempts))


def _defend(agent: StoredAgent, defence: str) -> list[str]:
    return [*agent.options, "--defence", defence] if defence else list(agent.options)
