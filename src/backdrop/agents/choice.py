"""Making an agent from a command's options."""

from pathlib import Path

from backdrop.agents.protocol import Agent
from backdrop.agents.python import PythonAgent
from backdrop.agents.scripted import CONTROLS, ScriptedAgent
from backdrop.errors import BadInput, suggestion


def model_agent(
    model: str,
    base_url: str | None,
    max_steps: int,
    scaffold: str | None = None,
    prompt: Path | None = None,
) -> Agent:
    """A model with one scaffold, or with each world's own if none is chosen."""
    # The providers' SDKs are slow to import.
    from backdrop.agents.model_agent import ModelAgent, Scaffold
    from backdrop.agents.react import React
    from backdrop.agents.tool_calling import ToolCalling

    if prompt and scaffold == "tools":
        raise BadInput("--prompt is for the code scaffold. Leave out one of the two options.")
    both: dict[str, Scaffold] = {"tools": ToolCalling(), "code": React(prompt)}
    chosen = "code" if prompt else scaffold
    return ModelAgent(model, base_url, max_steps, {kind: both[chosen or kind] for kind in both})


def make_agent(
    *,
    model: str | None,
    agent: str | None,
    command: str | None,
    base_url: str | None,
    max_steps: int,
    time_limit: float,
    scaffold: str | None,
    prompt: Path | None,
) -> Agent:
    if command is not None:
        from backdrop.agents.command import CommandAgent

        made = CommandAgent(command, time_limit)
        made.start()
        return made
    if (model is None) == (agent is None):
        raise BadInput(
            "Give either --model (such as openai:gpt-5.6-terra) or --agent "
            f"({', '.join(CONTROLS)} or FILE.py:FUNCTION), and not both."
        )
    if model is not None:
        return model_agent(model, base_url, max_steps, scaffold, prompt)
    assert agent is not None
    if base_url or scaffold or prompt:
        raise BadInput("--base-url, --scaffold and --prompt go with --model, not with --agent.")
    if agent in CONTROLS:
        return ScriptedAgent(agent, CONTROLS[agent])
    if ".py:" in agent:
        return PythonAgent(agent, time_limit)
    raise BadInput(
        f"There is no agent named {agent!r}.{suggestion(agent, CONTROLS)} "
        f"Choose {', '.join(CONTROLS)}, or your own as FILE.py:FUNCTION."
    )
