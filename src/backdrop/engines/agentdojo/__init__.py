"""AgentDojo's four suites of tasks, run as one."""

from pathlib import Path
from typing import TYPE_CHECKING

from backdrop.engines.engine import Engine, SuiteOptions

if TYPE_CHECKING:
    from backdrop.engines.base import Suite


class AgentDojoEngine(Engine):
    name = "agentdojo"
    table_folder = Path(__file__).parent
    demo_tasks = ("banking_*", "slack_*", "travel_*", "workspace_*")

    def open(self, source: str, options: SuiteOptions) -> "Suite":
        from backdrop.engines.agentdojo.suite import AgentDojo

        return AgentDojo()
