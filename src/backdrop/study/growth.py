"""A study that grows: its later tasks are proved while the runs of earlier ones are made."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import AbstractContextManager

from backdrop.corpus.store import Corpus
from backdrop.corpus.threads import make_pool
from backdrop.study.plan import list_runs
from backdrop.study.store.schema import AskedRuns, RunKey
from backdrop.study.store.study import Study

# Adding a family writes the whole corpus again, so that gets about a twentieth of the time.
_WAIT_PER_SECOND_OF_SAVING = 20


class Upcoming:
    """Hands over each task's part of the corpus in the order of adding, whichever is done first."""

    def __init__(self) -> None:
        self._pool = make_pool()
        self._waiting: deque[tuple[str, Future[Corpus]]] = deque()

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def tasks(self) -> list[str]:
        """Those that have not been handed over."""
        return [task for task, _ in self._waiting]

    @property
    def is_all_ready(self) -> bool:
        return all(future.done() for _, future in self._waiting)

    def add(self, tasks: Iterable[str], prove: Callable[[str], Corpus]) -> None:
        self._waiting.extend((task, self._pool.submit(prove, task)) for task in tasks)

    def take_next(self) -> Corpus:
        """Wait for the next task. If its proving raised an error, so does this."""
        part = self._waiting[0][1].result()
        self._waiting.popleft()
        return part

    def take_ready(self) -> list[Corpus]:
        """Take what needs no waiting. An error is raised once all before it has been taken."""
        parts: list[Corpus] = []
        while self._waiting and (future := self._waiting[0][1]).done():
            if parts and future.exception():
                break
            parts.append(self.take_next())
        return parts

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


class Growth:
    """Adds upcoming tasks to a study that has `begun`, and plans the runs asked of them."""

    def __init__(
        self,
        study: Study,
        asked: AskedRuns,
        begun: Corpus,
        upcoming: Upcoming,
        on_whole: Callable[[Corpus], None],
    ) -> None:
        self._study, self._asked, self._corpus = study, asked, begun
        self._upcoming, self._on_whole = upcoming, on_whole
        self._saving_again_at = 0.0
        self.proved, self.unproved = len(begun.tasks), len(upcoming)

    def plan_more(self, lock: AbstractContextManager[object]) -> dict[str, list[RunKey]]:
        """Store what has been proved, and give its runs by agent. `lock` guards the database.

        A family is saved before its runs are planned, and they are planned before the task stops
        counting as unproved. So a study that is killed at any point never looks complete.
        """
        began = time.thread_time()
        is_due = time.monotonic() >= self._saving_again_at or self._upcoming.is_all_ready
        if not is_due or not (parts := self._upcoming.take_ready()):
            return {}
        new = parts[0].followed_by(parts[1:])
        self._study.add_corpus(new)
        wait = _WAIT_PER_SECOND_OF_SAVING * (time.thread_time() - began)
        self._saving_again_at = time.monotonic() + wait
        self._corpus = self._corpus.followed_by(parts)
        agents, variants, attempts = self._asked
        plans = {name: list_runs(name, new.families, variants, attempts) for name in agents}
        with lock:
            self._study.plan(key for keys in plans.values() for key in keys)
            self._study.note_planned(new.tasks, self._asked)
            self.proved, self.unproved = self.proved + len(parts), len(self._upcoming)
            if not self.unproved:
                self._on_whole(self._corpus)
        return plans
