"""The coordinator's end: a task for each ticket, and answers to what the workers ask."""

import threading
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import assert_never
from urllib.parse import urlsplit

from distributed import Client, Future, KilledWorker, Queue

from backdrop.agents.spec import AgentSpec
from backdrop.corpus.store import Corpus
from backdrop.engines.registry import Suites
from backdrop.errors import BadInput
from backdrop.files import with_imports
from backdrop.study.cluster import messages, worker
from backdrop.study.cluster.files import Archive
from backdrop.study.dispatcher import Dispatcher
from backdrop.study.worker import Failure

_CONNECT_SECONDS = 15


class Cluster:
    def __init__(
        self,
        address: str,
        specs: Mapping[str, AgentSpec],
        suites: Suites,
        concurrency: int,
        note: Callable[[str], None],
    ) -> None:
        self._specs, self._suites = specs, suites
        self._channel = f"backdrop-{uuid.uuid4().hex}"
        self._futures: dict[int, Future[None]] = {}
        self._archives: dict[str, Archive] = {}
        self._closed = threading.Event()
        self._client = _connect(address)
        threads = sum(self._client.nthreads().values())
        if not threads:
            note("The cluster has no workers yet. Runs start when one joins.")
        elif threads < concurrency:
            note(
                f"The workers have {threads} threads in all, so no more episodes than that run at "
                "once. Episodes mostly wait: start the workers with more --nthreads."
            )

    def open(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._setup = self._describe(dispatcher.corpus).model_dump_json()
        self._requests = Queue(self._channel, self._client)
        threading.Thread(target=self._answer_all, daemon=True).start()

    def submit(self, ticket: int) -> None:
        try:
            arguments = self._channel, ticket, messages.code_version()
            future = self._client.submit(worker.work, *arguments, pure=False)
        except Exception as error:
            self._dispatcher.settle(ticket, _lost(error))
        else:
            self._futures[ticket] = future
            future.add_done_callback(partial(self._done, ticket))

    def close(self) -> None:
        if self._closed.is_set():
            return
        self._closed.set()
        # A frozen worker must not hold us up. Those that are not told end their engines once idle.
        telling = threading.Thread(target=self._release_workers, daemon=True)
        telling.start()
        telling.join(5)
        self._futures.clear()
        with suppress(Exception):
            self._client.close(timeout=5)
        for archive in self._archives.values():
            archive.close()

    def _release_workers(self) -> None:
        with suppress(Exception):
            messages.put(self._client, self._channel, [])
            self._requests.close()
            self._client.run(worker.release, self._channel, on_error="ignore")

    def _describe(self, corpus: Corpus) -> messages.Setup:
        def keep(archive: Archive) -> str:
            self._archives[archive.name] = archive
            return archive.name

        suites, agents = {}, {}
        for name, suite in self._suites.items():
            files = suite.files_to_ship(
                [each.task for each in corpus.families if each.suite == name]
            )
            archive = files and keep(Archive(*files))
            suites[name] = suite.source, archive
        for name, spec in self._specs.items():
            file = spec.file
            own = file and (with_imports(file) if spec.kind == "python" else [file])
            archive = keep(Archive(file.parent, own)) if file and own else None
            agents[name] = spec, archive, spec.make().settings
        return messages.Setup(seed=corpus.seed, suites=suites, agents=agents)

    def _done(self, ticket: int, future: "Future[None]") -> None:
        """Report a lost task. A result comes by the queue, so its ticket is already settled."""
        self._futures.pop(ticket, None)
        if self._closed.is_set():
            return
        try:
            if future.status != "finished":
                future.result(timeout=5)
        except KilledWorker:
            failure = Failure(kind="killed", cause="The workers that ran it kept dying.")
        except BadInput as error:
            failure = Failure(kind="misconfigured", cause=str(error))
        except BaseException as error:
            failure = _lost(error)
        else:
            failure = Failure(kind="killed", cause="Its worker lost touch with us.")
        self._dispatcher.settle(ticket, failure)

    def _answer_all(self) -> None:
        try:
            # With no timeout, since the scheduler logs each as an error. `close` ends this.
            while question := self._requests.get():
                reply_to, *request = question
                answer = self._answer(messages.decode(*request))
                with suppress(KeyError):  # The worker has given up on it.
                    messages.put(self._client, reply_to, [answer])
        except Exception as error:
            if not self._closed.is_set():
                self._dispatcher.abandon(_lost(error))

    def _answer(self, request: messages.Request) -> str | bytes | None:
        dispatcher = self._dispatcher
        match request:
            case messages.GetSetup():
                return self._setup
            case messages.GetPiece():
                return self._archives[request.archive].piece(request.start)
            case messages.Begin():
                job = dispatcher.begin(request.ticket)
                return job.model_dump_json() if job else None
            case messages.AskToSend():
                return dispatcher.ask_to_send(request.lease)
            case messages.StoreReply():
                dispatcher.store_reply(request.lease, request.reply)
            case messages.RecordRetry():
                dispatcher.record_retry(
                    request.lease, request.cause, request.slow_down, request.dollars
                )
            case messages.DiscardReplies():
                dispatcher.discard_replies(request.lease, request.why)
            case messages.End():
                dispatcher.end(request.lease, request.result)
            case _:
                assert_never(request)
        return None


def _lost(error: BaseException) -> Failure:
    return Failure(
        kind="halt",
        cause=f"The cluster failed: {type(error).__name__}: {str(error)[:600]}\nCheck that the "
        "scheduler is up, and that it and the workers have this version of Backdrop.",
    )


def _connect(address: str) -> Client:
    try:
        url = urlsplit(address if "://" in address else f"tcp://{address}")
        usable = url.scheme in ("tcp", "tls") and url.hostname and url.port
    except ValueError:
        usable = False
    if not usable:
        raise BadInput(f"--scheduler is {address!r}. Write it like tcp://10.0.0.5:8786, or tls://.")
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError, RuntimeError) as error:
        raise BadInput(
            f"Cannot reach a Dask scheduler at {address}: {str(error)[:300]}\nCheck that it is "
            "running, and for tls:// that the DASK_DISTRIBUTED__COMM__TLS variables are set."
        ) from error
