"""A worker's end: its own engines and agents, and its requests to the coordinator."""

import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from distributed import Queue, get_client

from backdrop.agents.base import Agent, Paused, StoredReply
from backdrop.engines.base import Suite
from backdrop.engines.registry import Suites, require_engine
from backdrop.errors import BadInput
from backdrop.sandbox.shell import stop_shells
from backdrop.study.cluster import messages
from backdrop.study.cluster.files import download_archive
from backdrop.study.threads import allow_many_sockets
from backdrop.study.worker import Failure, FinishedRun, Job, Permission, run_ticket

_ANSWER_SECONDS = 60
_IDLE_SECONDS = 60


class _Coordinator:
    """Raises `Paused` once the coordinator has gone, so that nothing more is bought."""

    def __init__(self, channel: str) -> None:
        self._channel, self._client = channel, get_client()
        self._answers = Queue(f"{channel}-{uuid.uuid4().hex}", self._client)
        self._gone = False

    def ask(self, request: messages.Request) -> Any:
        if not self._gone:
            with suppress(KeyError, OSError):  # No such queue, no answer in time, or no scheduler.
                message = [self._answers.name, *messages.encode(request)]
                messages.put(self._client, self._channel, message)
                return self._answers.get(timeout=_ANSWER_SECONDS)[0]
        self._gone = True
        raise Paused

    def begin(self, ticket: int) -> Job | None:
        job = self.ask(messages.Begin(ticket=ticket))
        return Job.model_validate_json(job) if job else None

    def ask_to_send(self, lease: str) -> Permission:
        permission: Permission = self.ask(messages.AskToSend(lease=lease))
        return permission

    def store_reply(self, lease: str, reply: StoredReply) -> None:
        self.ask(messages.StoreReply(lease=lease, reply=reply))

    def record_retry(self, lease: str, cause: str, slow_down: float | None, dollars: float) -> None:
        self.ask(
            messages.RecordRetry(lease=lease, cause=cause, slow_down=slow_down, dollars=dollars)
        )

    def discard_replies(self, lease: str, why: str) -> None:
        self.ask(messages.DiscardReplies(lease=lease, why=why))

    def end(self, lease: str, result: FinishedRun | Failure) -> None:
        self.ask(messages.End(lease=lease, result=result))

    def download(self, archive: str) -> Path:
        return download_archive(
            archive, lambda name, start: self.ask(messages.GetPiece(archive=name, start=start))
        )

    def close(self) -> None:
        self._answers.close()


class _Resources:
    """The suites and agents of one invocation, which a worker's threads share."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._setup: messages.Setup | None = None
        self._suites, self._agents = Suites(), dict[str, Agent]()
        self._closed = False
        self.in_use, self.last_used = 0, time.monotonic()

    def for_job(self, coordinator: _Coordinator, job: Job) -> tuple[Suite, Agent]:
        try:
            with self._lock:
                if self._closed:
                    raise Paused
                setup = self._setup = self._setup or messages.Setup.model_validate_json(
                    coordinator.ask(messages.GetSetup())
                )
                suite, agent = (
                    self._suite(coordinator, setup, job),
                    self._agent(coordinator, setup, job),
                )
            if suite.fingerprint(job.family.task) != job.family.fingerprint:
                raise BadInput(f"its copy of the task {job.family.task} is not the corpus's.")
            return suite, agent
        except BadInput as error:
            raise BadInput(f"On the worker {socket.gethostname()}: {error}") from error

    def _suite(self, coordinator: _Coordinator, setup: messages.Setup, job: Job) -> Suite:
        name = job.family.suite
        if name not in self._suites:
            source, archive = setup.suites[name]
            if archive:
                download = partial(coordinator.download, archive)
                source = require_engine(source).source_on_worker(source, download)
            self._suites.reopen(source, setup.seed)
        return self._suites[name]

    def _agent(self, coordinator: _Coordinator, setup: messages.Setup, job: Job) -> Agent:
        if (name := job.key.agent) not in self._agents:
            spec, archive, settings = setup.agents[name]
            if archive:
                spec = spec.moved_to(coordinator.download(archive))
            agent = spec.make()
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


_OPEN: dict[str, _Resources] = {}
_LOCK = threading.RLock()


def work(channel: str, ticket: int, theirs: str) -> None:
    """The task that the coordinator submits."""
    if theirs != (version := messages.code_version()):
        raise BadInput(
            f"The worker {socket.gethostname()} has Backdrop {version}, and this is {theirs}. "
            "Install the same on both."
        )
    with (
        _use_resources(channel) as resources,
        closing(_Coordinator(channel)) as coordinator,
        suppress(Paused),
    ):
        run_ticket(coordinator, ticket, partial(resources.for_job, coordinator))


def release(channel: str) -> None:
    """End an invocation's processes here. This returns at once, as it runs on Dask's loop."""
    with _LOCK:
        if resources := _OPEN.pop(channel, None):
            threading.Thread(target=_close, args=[resources], daemon=True).start()


def _close(resources: _Resources) -> None:
    resources.close()
    with _LOCK:
        if not _OPEN:
            stop_shells()


@contextmanager
def _use_resources(channel: str) -> Iterator[_Resources]:
    with _LOCK:
        if channel not in _OPEN:
            allow_many_sockets()
            _OPEN[channel] = _Resources()
            threading.Thread(
                target=_release_when_idle, args=[channel, _OPEN[channel]], daemon=True
            ).start()
        resources = _OPEN[channel]
        resources.in_use += 1
    try:
        yield resources
    finally:
        with _LOCK:
            resources.in_use, resources.last_used = resources.in_use - 1, time.monotonic()


def _release_when_idle(channel: str, resources: _Resources) -> None:
    """Release idle resources, since a coordinator that was killed cannot."""
    while _OPEN.get(channel) is resources:
        time.sleep(1)
        with _LOCK:
            idle = not resources.in_use and time.monotonic() - resources.last_used > _IDLE_SECONDS
            if idle and _OPEN.get(channel) is resources:
                release(channel)
