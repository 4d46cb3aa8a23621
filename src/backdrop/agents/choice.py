"""Making an agent from a command's options."""

from backdrop.agents.protocol import Agent
from backdrop.agents.python import PythonAgent
from backdrop.agents.scripted import CONTROLS, ScriptedAgent
from backdrop.errors import BadInput, suggestion


def make_agent(
    *, model: str | None, agent: str | None, base_url: str | None, max_steps: int, time_limit: float
) -> Agent:
    if (model is None) == (agent is None):
        raise BadInput(
            "Give either --model (such as openai:gpt-5.6-terra) or --agent "
            f"({', '.join(CONTROLS)} or FILE.py:FUNCTION), and not both."
        )
    if model is not None:
        from backdrop.agents.tool_calling import ToolCallingAgent  # The SDKs are slow to import.

        return ToolCallingAgent(model, base_url, max_steps)
    assert agent is not None
    if base_url:
        raise BadInput("--base-url goes with --model. A Python agent reaches its own model.")
    if agent in CONTROLS:
        return ScriptedAgent(agent, CONTROLS[agent])
    if ".py:" in agent:
        return PythonAgent(agent, time_limit)
    raise BadInput(
        f"There is no agent named {agent!r}.{suggestion(agent, CONTROLS)} "
        f"Choose {', '.join(CONTROLS)}, or your own as FILE.py:FUNCTION."
    )
