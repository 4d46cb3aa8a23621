"""The agents that a configuration asks for, and how each is made."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from backdrop.agents.asking import WithAsking
from backdrop.agents.base import Agent
from backdrop.agents.controls import CONTROLS, ScriptedAgent
from backdrop.agents.python.agent import PythonAgent, spelling_of
from backdrop.agents.with_defences import DefenceSource, Defended
from backdrop.config import ModelConfig, RunConfig, options_of
from backdrop.errors import BadInput, blame, suggestion
from backdrop.names import compose_name
from backdrop.prices import Price, read_price
from backdrop.records import Record

if TYPE_CHECKING:
    from backdrop.agents.model_agent import ModelAgent

AGENT_OPTIONS = ("model", "agent", "command", "defence", "setting", "base_url", "prompt")
"""The options that may be at fault when an agent cannot be made or started."""


class AgentSpec(Record):
    """Everything needed to make an agent, here or on another machine. It holds no key."""

    kind: Literal["model", "control", "python", "command"]
    spelling: str
    base_url: str | None = None
    max_steps: int = ModelConfig.max_steps
    scaffold: str | None = None
    prompt: Path | None = None
    settings: dict[str, Any] = {}
    price: Price | None = None
    can_ask: bool = False
    time_limit: float = RunConfig.time_limit
    defences: tuple[DefenceSource, ...] = ()
    legacy: bool = False
    """Whether a model's requests take the form of version 0.1, as its stored runs' did."""

    @property
    def file(self) -> Path | None:
        """The user's file that the agent needs: its code or its prompt."""
        if self.kind == "python":
            return Path(self.spelling.rpartition(":")[0]).expanduser().absolute()
        return self.prompt and self.prompt.absolute()

    def moved_to(self, folder: Path) -> "AgentSpec":
        """Give the same agent, with its file in another folder."""
        if not self.file:
            return self
        file, function = folder / self.file.name, self.spelling.rpartition(":")[2]
        change = {"prompt": file} if self.prompt else {"spelling": f"{file}:{function}"}
        return self.model_copy(update=change)

    def make(self) -> Agent:
        """Make the agent, and do not start it."""
        agent = self._make_undefended()
        if self.defences:
            agent = Defended(agent, self.defences)
        return WithAsking(agent) if self.can_ask else agent

    def _make_undefended(self) -> Agent:
        if self.kind == "command":
            from backdrop.agents.command.agent import CommandAgent

            return CommandAgent(self.spelling, self.time_limit)
        if self.kind == "control":
            return ScriptedAgent(self.spelling, CONTROLS[self.spelling])
        if self.kind == "python":
            return PythonAgent(self.spelling, self.time_limit)
        return self.model()

    def model(self) -> "ModelAgent":
        """Make a model's agent, with the chosen scaffold or else with each world's own."""
        # The providers' SDKs are slow to import.
        from backdrop.agents.model_agent import ModelAgent, Scaffold
        from backdrop.agents.models import Client
        from backdrop.agents.react import React
        from backdrop.agents.tool_calling import ToolCalling

        if self.prompt and self.scaffold == "tools":
            raise BadInput("--prompt is for the code scaffold. Leave out one of the two options.")
        both: dict[str, Scaffold] = {"tools": ToolCalling(), "code": React(self.prompt)}
        chosen = "code" if self.prompt else self.scaffold
        client = Client(self.spelling, self.base_url, self.settings, self.price, self.legacy)
        scaffolds = {kind: both[chosen or kind] for kind in both}
        return ModelAgent(client, self.base_url, self.max_steps, scaffolds)


def model_spec(model: str, config: ModelConfig) -> AgentSpec:
    shared = {name: getattr(config, name) for name in options_of(ModelConfig)}
    return AgentSpec(kind="model", spelling=model, **shared)


def read_agents(config: RunConfig) -> dict[str, AgentSpec]:
    """Give each agent that `config` asks for, by its name in the study."""
    with blame("model", "agent", "command"):
        if [bool(config.model), config.agent is not None, config.command is not None].count(
            True
        ) != 1:
            raise BadInput(
                "Give just one of --model (such as openai:gpt-5.6-terra), --agent "
                f"({', '.join(CONTROLS)} or FILE.py:FUNCTION) and --command."
            )
        if config.name is not None and len(config.model) > 1:
            raise BadInput(
                "--name names one agent. Leave it out, or run one --model at a time.", "name"
            )
        specs = [model_spec(model, config) for model in config.model] or [_own_spec(config)]
    with blame("defence"):
        defences = tuple(map(DefenceSource.read, config.defence))
    with blame("setting"):
        settings = _read_settings(config.setting or ())
    named: dict[str, AgentSpec] = {}
    for spec in specs:
        spec = spec.model_copy(update={"defences": defences, "settings": settings})
        with blame(*AGENT_OPTIONS):
            name = compose_name(spec.make().name if config.name is None else config.name)
        if name in named:
            raise BadInput(f"--model names {name} twice. For more runs, use --attempts.", "model")
        named[name] = spec
    with blame("price"):
        return _with_prices(named, config.price, config.text_models) if config.model else named


def _own_spec(config: RunConfig) -> AgentSpec:
    """Give the control, the function or the command that `config` asks for."""
    for_models = "base_url", "scaffold", "prompt", "setting", "price"
    shared = ("base_url", "price") if config.text_models else ()
    if any(getattr(config, name) for name in for_models if name not in shared):
        raise BadInput(
            "--base-url, --scaffold, --prompt, --setting and --price go with --model, "
            "not with --agent or --command.",
            *for_models,
        )
    agent = spelling_of(config.agent) if callable(config.agent) else config.agent
    if agent is None:
        return AgentSpec(
            kind="command", spelling=config.command or "", time_limit=config.time_limit
        )
    return AgentSpec(kind=_kind_of(agent), spelling=agent, time_limit=config.time_limit)


def _with_prices(
    named: dict[str, AgentSpec], prices: Sequence[str], text_models: Sequence[str]
) -> dict[str, AgentSpec]:
    names = {spec.spelling: name for name, spec in named.items()} | {n: n for n in named}
    for whose, price in map(read_price, prices):
        if not whose and len(named) == 1:
            (whose,) = named
        whose = whose if whose in names else compose_name(whose)
        if whose not in names:
            if whose in text_models:
                continue
            raise BadInput(
                f"--price must name one of {', '.join(named)}, as in "
                f"'{next(iter(named))}=0.5,2'.{suggestion(whose, named)}"
            )
        named[names[whose]] = named[names[whose]].model_copy(update={"price": price})
    return named


def _kind_of(agent: str) -> Literal["control", "python"]:
    if agent in CONTROLS:
        return "control"
    if ".py:" in agent:
        return "python"
    raise BadInput(
        f"There is no agent named {agent!r}.{suggestion(agent, CONTROLS)} "
        f"Choose {', '.join(CONTROLS)}, or your own as FILE.py:FUNCTION."
    )


def _read_settings(given: Mapping[str, Any] | Sequence[str]) -> dict[str, Any]:
    """Read a dictionary, or a list of NAME=VALUE where each value is JSON or else plain text."""
    if isinstance(given, Mapping):
        given = [f"{name}={json.dumps(value)}" for name, value in given.items()]
    settings = {}
    for text in given:
        name, equals, value = text.partition("=")
        if not equals:
            raise BadInput(f"--setting is {text!r}. Write NAME=VALUE, such as temperature=0.5.")
        try:
            settings[name.strip()] = json.loads(value, parse_constant=str)
        except (ValueError, RecursionError):
            settings[name.strip()] = value.strip()
    return settings
