"""The everyday suite: our own tasks on AppWorld's nine apps, generated from a seed."""

from typing import TYPE_CHECKING

from backdrop.engines.appworld import AppWorldEngine
from backdrop.engines.engine import Engine, SuiteOptions

if TYPE_CHECKING:
    from backdrop.engines.base import Suite


class EverydayEngine(Engine):
    name = "everyday"
    table_folder = AppWorldEngine.table_folder
    options = ("instances",)
    # An episode takes many times as long as one of AgentDojo's, so the demo has only a few.
    demo_tasks = ("logexpense_1", "potluck_1", "splitbill_1")
    experiments = "AppWorld"
    licensed = True

    def open(self, source: str, options: SuiteOptions) -> "Suite":
        from backdrop.engines.everyday.suite import INSTANCES, Everyday

        return Everyday(options.seed, options.instances or INSTANCES)
