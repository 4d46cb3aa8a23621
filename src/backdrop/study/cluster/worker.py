"""A worker's end: its own engines and agents, and a line to the coordinator."""

import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

from distributed import Queue, get_client

from backdrop.agents.base import Agent, Paused, StoredReply
from backdrop.engines.base import Suite
from backdrop.engines.registry import Suites, require_engine
from backdrop.errors import BadInput
from backdrop.sandbox.shell import stop_shells
from backdrop.study.cluster.files import download_archive
from backdrop.study.cluster.wire import Brief, edition, put
from backdrop.study.threads import allow_many_sockets
from backdrop.study.worker import Failure, FinishedRun, Job, Permission, run_ticket

_ANSWER_SECONDS = 60
_IDLE_SECONDS = 60


class _Line:
    """Raises `Paused` once the coordinator has gone, so that nothing more is bought."""

    def __init__(self, channel: str) -> None:
        self._channel, self._client = channel, get_client()
        self._answers = Queue(f"{channel}-{uuid.uuid4().hex}", self._client)
        self._gone = False

    def ask(self, method: str, *arguments: Any) -> Any:
        if not self._gone:
            with suppress(KeyError, OSError):  # No such queue, no answer in time, or no scheduler.
                put(self._client, self._channel, [self._answers.name, method, list(arguments)])
                return self._answers.get(timeout=_ANSWER_SECONDS)[0]
        self._gone = True
        raise Paused

    def begin(self, ticket: int) -> Job | None:
        job = self.ask("begin", ticket)
        return Job.model_validate_json(job) if job else None

    def ask_to_send(self, lease: str) -> Permission:
        turn: Permission = self.ask("turn", lease)
        return turn

    def store_reply(self, lease: str, reply: StoredReply) -> None:
        self.ask("bought", lease, reply.model_dump_json())

    def record_retry(self, lease: str, cause: str, slow_down: float | None) -> None:
        self.ask("failed", lease, cause, slow_down)

    def discard_replies(self, lease: str, why: str) -> None:
        self.ask("restarted", lease, why)

    def end(self, lease: str, result: FinishedRun | Failure) -> None:
        self.ask("ended", lease, result.model_dump_json())

    def close(self) -> None:
        self._answers.close()


class _Kit:
    """The suites and agents of one sitting, which a worker's threads share."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._brief: Brief | None = None
        self._suites, self._agents = Suites(), dict[str, Agent]()
        self._closed = False
        self.users, self.used = 0, time.monotonic()

    def equip(self, line: _Line, job: Job) -> tuple[Suite, Agent]:
        try:
            with self._lock:
                if self._closed:
                    raise Paused
                brief = self._brief = self._brief or Brief.model_validate_json(line.ask("brief"))
                suite, agent = self._suite(line, brief, job), self._agent(line, brief, job)
            if suite.fingerprint(job.family.task) != job.family.fingerprint:
                raise BadInput(f"its copy of the task {job.family.task} is not the corpus's.")
            return suite, agent
        except BadInput as error:
            raise BadInput(f"On the worker {socket.gethostname()}: {error}") from error

    def _suite(self, line: _Line, brief: Brief, job: Job) -> Suite:
        name = job.family.suite
        if name not in self._suites:
            stock = brief.suites[name]
            source = stock.source
            if stock.parcel:
                download = partial(download_archive, stock.parcel, partial(line.ask, "piece"))
                source = require_engine(source).source_on_worker(source, download)
            self._suites.reopen(source, brief.seed)
        return self._suites[name]

    def _agent(self, line: _Line, brief: Brief, job: Job) -> Agent:
        if (name := job.key.agent) not in self._agents:
            recipe, parcel, settings = brief.agents[name]
            if parcel:
                recipe = recipe.moved_to(download_archive(parcel, partial(line.ask, "piece")))
            agent = recipe.make()
            if others := [key for key in settings if agent.settings.get(key) != settings[key]]:
                raise BadInput(
                    f"{name} differs from the coordinator's in its {', '.join(others)}. "
                    "Put the same files in the worker's working directory."
                )
            agent.start()
            self._agents[name] = agent
        return self._agents[name]

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for agent in self._agents.values():
                agent.close()
            self._suites.close()


_KITS: dict[str, _Kit] = {}
_LOCK = threading.RLock()


def work(channel: str, ticket: int, theirs: str) -> None:
    """The task that the coordinator submits."""
    if theirs != edition():
        raise BadInput(
            f"The worker {socket.gethostname()} has Backdrop {edition()}, and this is {theirs}. "
            "Install the same on both."
        )
    with _kit(channel) as kit, closing(_Line(channel)) as line, suppress(Paused):
        run_ticket(line, ticket, partial(kit.equip, line))


def release(channel: str) -> None:
    """End a sitting's processes on this worker. It returns at once, as it runs on Dask's loop."""
    with _LOCK:
        if kit := _KITS.pop(channel, None):
            threading.Thread(target=_close, args=[kit], daemon=True).start()


def _close(kit: _Kit) -> None:
    kit.close()
    with _LOCK:
        if not _KITS:
            stop_shells()


@contextmanager
def _kit(channel: str) -> Iterator[_Kit]:
    with _LOCK:
        if channel not in _KITS:
            allow_many_sockets()
            _KITS[channel] = _Kit()
            threading.Thread(target=_watch, args=[channel, _KITS[channel]], daemon=True).start()
        kit = _KITS[channel]
        kit.users += 1
    try:
        yield kit
    finally:
        with _LOCK:
            kit.users, kit.used = kit.users - 1, time.monotonic()


def _watch(channel: str, kit: _Kit) -> None:
    """A coordinator that was killed releases nothing."""
    while _KITS.get(channel) is kit:
        time.sleep(1)
        with _LOCK:
            idle = not kit.users and time.monotonic() - kit.used > _IDLE_SECONDS
            if idle and _KITS.get(channel) is kit:
                release(channel)
