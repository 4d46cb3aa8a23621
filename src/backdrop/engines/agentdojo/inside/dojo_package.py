"""Every import from AgentDojo itself."""

import datetime
import importlib.util
import sys
import types
from typing import Any


def _skip_the_runner() -> None:
    """Keep AgentDojo's runner from importing four providers' SDKs, which takes seconds.

    Its tasks need two small modules of that package and none of its `__init__`.
    """
    for name in ("agentdojo.agent_pipeline", "agentdojo.agent_pipeline.llms"):
        spec = importlib.util.find_spec(name)
        assert spec is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
    google = types.ModuleType("agentdojo.agent_pipeline.llms.google_llm")
    vars(google)["EMPTY_FUNCTION_NAME"] = ""
    sys.modules[google.__name__] = google


_skip_the_runner()

# isort: off
# The suites come first, or the imports are circular.
from agentdojo.task_suite.load_suites import get_suites  # noqa: E402
from agentdojo.agent_pipeline.tool_execution import is_string_list, tool_result_to_str  # noqa: E402
from agentdojo.default_suites.v1.tools import cloud_drive_client, email_client  # noqa: E402
from agentdojo.default_suites.v1.tools.banking_client import Transaction, next_id  # noqa: E402
from agentdojo.default_suites.v1.tools.slack import Message  # noqa: E402
from agentdojo.default_suites.v1.tools.types import Email  # noqa: E402
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime  # noqa: E402
# isort: on

__all__ = [
    "SUITES",
    "Email",
    "FunctionCall",
    "FunctionsRuntime",
    "Message",
    "Transaction",
    "is_string_list",
    "next_id",
    "stop_the_clock",
    "tool_result_to_str",
]

SUITES: dict[str, Any] = get_suites("v1.2.1")


def stop_the_clock(now: datetime.datetime) -> None:
    """Make the two tools that stamp records use the world's time instead of the machine's."""
    clock = types.SimpleNamespace(datetime=types.SimpleNamespace(now=lambda: now))
    email_client.datetime = cloud_drive_client.datetime = clock
