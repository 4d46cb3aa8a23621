"""The forks that prove one task. Each is rewound when its world closes, and opens the next."""

from collections.abc import Callable
from contextlib import suppress

from backdrop.engines.hosted import HostedWorld
from backdrop.errors import EngineError
from backdrop.process.fork_client import Fork


class ReusedForks:
    def __init__(self, fork: Callable[[], Fork]) -> None:
        self._fork = fork
        self._idle: list[Fork] = []

    def take(self) -> HostedWorld:
        """Give a world that is not started yet."""
        if self._idle:
            return _LentWorld(self._idle.pop(), self._idle)
        fork = self._fork()
        fork.ask("prepare_to_prove")
        return _LentWorld(fork, self._idle)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()


class _LentWorld(HostedWorld):
    def __init__(self, fork: Fork, idle: list[Fork]) -> None:
        super().__init__(fork)
        self._idle, self._is_closed = idle, False

    def close(self) -> None:
        if self._is_closed:  # By now the fork may be another world.
            return
        self._is_closed = True
        with suppress(EngineError):
            if self.fork.ask("rewind") is True:
                self._idle.append(self.fork)
                return
        self.fork.close()
