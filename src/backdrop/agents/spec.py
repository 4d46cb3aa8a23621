"""Making an agent from what a user asked for."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from backdrop.agents.base import Agent
from backdrop.agents.controls import CONTROLS, ScriptedAgent
from backdrop.agents.python.agent import PythonAgent
from backdrop.agents.with_defences import DefenceSource, Defended
from backdrop.errors import BadInput, suggestion
from backdrop.prices import Price
from backdrop.records import Record

if TYPE_CHECKING:
    from backdrop.agents.model_agent import ModelAgent


class AgentSpec(Record):
    """All that makes an agent, less any key, so that another machine can make it too."""

    kind: Literal["model", "control", "python", "command"]
    spelling: str
    base_url: str | None = None
    max_steps: int = 70
    scaffold: str | None = None
    prompt: Path | None = None
    settings: dict[str, Any] = {}
    price: Price | None = None
    time_limit: float = 900
    defences: tuple[DefenceSource, ...] = ()

    @property
    def file(self) -> Path | None:
        """The user's own file that it needs."""
        if self.kind == "python":
            return Path(self.spelling.rpartition(":")[0]).expanduser().absolute()
        return self.prompt and self.prompt.absolute()

    def moved_to(self, folder: Path) -> "AgentSpec":
        """With its file in another folder."""
        if not self.file:
            return self
        file, function = folder / self.file.name, self.spelling.rpartition(":")[2]
        change = {"prompt": file} if self.prompt else {"spelling": f"{file}:{function}"}
        return self.model_copy(update=change)

    def make(self) -> Agent:
        """An agent that has not been started."""
        return Defended(self._bare(), self.defences) if self.defences else self._bare()

    def _bare(self) -> Agent:
        if self.kind == "command":
            from backdrop.agents.command.agent import CommandAgent

            return CommandAgent(self.spelling, self.time_limit)
        if self.kind == "control":
            return ScriptedAgent(self.spelling, CONTROLS[self.spelling])
        if self.kind == "python":
            return PythonAgent(self.spelling, self.time_limit)
        return self.model()

    def model(self) -> "ModelAgent":
        """A model with one scaffold, or with each world's own if none is chosen."""
        # The providers' SDKs are slow to import.
        from backdrop.agents.model_agent import ModelAgent, Scaffold
        from backdrop.agents.models import Client
        from backdrop.agents.react import React
        from backdrop.agents.tool_calling import ToolCalling

        if self.prompt and self.scaffold == "tools":
            raise BadInput("--prompt is for the code scaffold. Leave out one of the two options.")
        both: dict[str, Scaffold] = {"tools": ToolCalling(), "code": React(self.prompt)}
        chosen = "code" if self.prompt else self.scaffold
        client = Client(self.spelling, self.base_url, self.settings, self.price)
        scaffolds = {kind: both[chosen or kind] for kind in both}
        return ModelAgent(client, self.base_url, self.max_steps, scaffolds)


def kind_of(agent: str) -> Literal["control", "python"]:
    if agent in CONTROLS:
        return "control"
    if ".py:" in agent:
        return "python"
    raise BadInput(
        f"There is no agent named {agent!r}.{suggestion(agent, CONTROLS)} "
        f"Choose {', '.join(CONTROLS)}, or your own as FILE.py:FUNCTION."
    )


def read_setting(text: str) -> tuple[str, Any]:
    """From NAME=VALUE, where the value is JSON or else plain text."""
    name, equals, value = text.partition("=")
    if not equals:
        raise BadInput(f"--setting is {text!r}. Write NAME=VALUE, such as temperature=0.5.")
    try:
        return name.strip(), json.loads(value, parse_constant=str)
    except (ValueError, RecursionError):
        return name.strip(), value.strip()
