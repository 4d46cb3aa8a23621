"""The AgentDojo adapter, on our side of the process boundary."""

from collections.abc import Sequence
from pathlib import Path

from backdrop.engines.hosted import HostedSuite
from backdrop.interface import Tool
from backdrop.process.venv import Venv


class AgentDojo(HostedSuite):
    name = source = "agentdojo"
    version = "agentdojo 0.1.35, benchmark v1.2.1"

    def __init__(self) -> None:
        super().__init__(Venv(self.name, Path(__file__).parent / "inside"))
        self._tools: dict[str, Sequence[Tool]] = {}

    def tools(self, task: str) -> Sequence[Tool]:
        group = task.rpartition("_")[0]
        if group not in self._tools:
            self._tools[group] = super().tools(task)
        return self._tools[group]
