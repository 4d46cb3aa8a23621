"""The agents of one `run`, from its options."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from backdrop.agents.controls import CONTROLS
from backdrop.agents.spec import AgentSpec, kind_of, read_setting
from backdrop.agents.with_defences import DefenceSource
from backdrop.errors import BadInput, suggestion
from backdrop.prices import read_price


@dataclass(frozen=True)
class Choice:
    models: Sequence[str] = ()
    agent: str | None = None
    command: str | None = None
    name: str | None = None
    base_url: str | None = None
    max_steps: int = 70
    time_limit: float = 900
    scaffold: str | None = None
    prompt: Path | None = None
    settings: Sequence[str] = ()
    prices: Sequence[str] = ()
    defences: Sequence[str] = ()

    def recipes(self) -> dict[str, AgentSpec]:
        """By each agent's name in the study."""
        if bool(self.models) + (self.agent is not None) + (self.command is not None) != 1:
            raise BadInput(
                "Give just one of --model (such as openai:gpt-5.6-terra), --agent "
                f"({', '.join(CONTROLS)} or FILE.py:FUNCTION) and --command."
            )
        if not (self.max_steps >= 1 and self.time_limit > 0):
            raise BadInput("max_steps and time_limit must be above 0.")
        if self.scaffold not in (None, "tools", "code"):
            raise BadInput(f"There is no scaffold {self.scaffold!r}. Choose tools or code.")
        if self.name is not None and len(self.models) > 1:
            raise BadInput("--name names one agent. Leave it out, or run one --model at a time.")
        named: dict[str, AgentSpec] = {}
        defences = tuple(map(DefenceSource.read, self.defences))
        for bare in self._models() or [self._own()]:
            recipe = bare.model_copy(update={"defences": defences})
            name = recipe.make().name if self.name is None else self.name
            if name in named:
                raise BadInput(f"--model names {name} twice. For more runs, use --attempts.")
            named[name] = recipe
        return self._priced(named)

    def _models(self) -> list[AgentSpec]:
        return [
            AgentSpec(
                kind="model",
                spelling=model,
                base_url=self.base_url,
                max_steps=self.max_steps,
                scaffold=self.scaffold,
                prompt=self.prompt,
                settings=dict(map(read_setting, self.settings)),
            )
            for model in self.models
        ]

    def _own(self) -> AgentSpec:
        if self.base_url or self.scaffold or self.prompt or self.settings or self.prices:
            raise BadInput(
                "--base-url, --scaffold, --prompt, --setting and --price go with --model, "
                "not with --agent or --command."
            )
        if self.agent is None:
            return AgentSpec(
                kind="command", spelling=self.command or "", time_limit=self.time_limit
            )
        return AgentSpec(kind=kind_of(self.agent), spelling=self.agent, time_limit=self.time_limit)

    def _priced(self, named: dict[str, AgentSpec]) -> dict[str, AgentSpec]:
        names = {recipe.spelling: name for name, recipe in named.items()} | {n: n for n in named}
        for whose, price in map(read_price, self.prices):
            if not whose and len(named) == 1:
                (whose,) = named
            if whose not in names:
                raise BadInput(
                    f"--price must name one of {', '.join(named)}, as in "
                    f"'{next(iter(named))}=0.5,2'.{suggestion(whose, named)}"
                )
            named[names[whose]] = named[names[whose]].model_copy(update={"price": price})
        return named
