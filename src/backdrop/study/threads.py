"""Running episodes on this machine. They mostly wait, so each has a thread."""

import resource
import threading
from collections.abc import Mapping
from contextlib import suppress

from backdrop.agents.base import Agent
from backdrop.engines.base import Suite
from backdrop.study.dispatcher import Dispatcher
from backdrop.study.worker import Job, run_ticket

MOST_IN_FLIGHT = 1000
_DESCRIPTORS = 16 * MOST_IN_FLIGHT


def allow_many_sockets() -> None:
    """Each episode holds a few, and systems start programs with as few as 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (_DESCRIPTORS, 10_240, hard):
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
                return


class Threads:
    def __init__(self, suites: Mapping[str, Suite], agents: Mapping[str, Agent]) -> None:
        self._suites, self._agents = suites, agents

    def open(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        allow_many_sockets()

    def submit(self, ticket: int) -> None:
        # A daemon, so that an interrupt does not wait for a model's reply.
        arguments = self._dispatcher, ticket, self._equip
        threading.Thread(target=run_ticket, args=arguments, daemon=True).start()

    def close(self) -> None:
        """The suites and the agents are their owner's to close."""

    def _equip(self, job: Job) -> tuple[Suite, Agent]:
        return self._suites[job.family.suite], self._agents[job.key.agent]
