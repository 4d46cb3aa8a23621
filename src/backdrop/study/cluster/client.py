"""The coordinator's end: a task for each ticket, and answers to what the workers ask."""

import threading
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from distributed import Client, Future, KilledWorker, Queue
from pydantic import TypeAdapter

from backdrop.agents.base import StoredReply
from backdrop.agents.spec import AgentSpec
from backdrop.corpus.store import Corpus
from backdrop.engines.registry import Suites
from backdrop.errors import BadInput
from backdrop.files import with_imports
from backdrop.study.cluster import worker
from backdrop.study.cluster.files import Archive
from backdrop.study.cluster.wire import Brief, Stock, edition, put
from backdrop.study.dispatcher import Dispatcher
from backdrop.study.worker import Failure, FinishedRun

_CONNECT_SECONDS = 15
_RESULT: TypeAdapter[FinishedRun | Failure] = TypeAdapter(FinishedRun | Failure)


class Cluster:
    def __init__(
        self,
        address: str,
        recipes: Mapping[str, AgentSpec],
        suites: Suites,
        concurrency: int,
        note: Callable[[str], None],
    ) -> None:
        self._recipes, self._suites = recipes, suites
        self._channel = f"backdrop-{uuid.uuid4().hex}"
        self._futures: dict[int, Future[None]] = {}
        self._parcels: dict[str, Archive] = {}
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
        self._dispatcher, self._brief = (
            dispatcher,
            self._describe(dispatcher.corpus).model_dump_json(),
        )
        self._asked = Queue(self._channel, self._client)
        threading.Thread(target=self._answer_all, daemon=True).start()

    def submit(self, ticket: int) -> None:
        try:
            arguments = self._channel, ticket, edition()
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
        telling = threading.Thread(target=self._take_leave, daemon=True)
        telling.start()
        telling.join(5)
        self._futures.clear()
        with suppress(Exception):
            self._client.close(timeout=5)
        for parcel in self._parcels.values():
            parcel.close()

    def _take_leave(self) -> None:
        with suppress(Exception):
            put(self._client, self._channel, [])
            self._asked.close()
            self._client.run(worker.release, self._channel, on_error="ignore")

    def _describe(self, corpus: Corpus) -> Brief:
        def packed(parcel: Archive) -> str:
            self._parcels[parcel.name] = parcel
            return parcel.name

        suites, agents = {}, {}
        for name, suite in self._suites.items():
            files = suite.files_to_ship(
                [each.task for each in corpus.families if each.suite == name]
            )
            parcel = files and packed(Archive(*files))
            suites[name] = Stock(source=suite.source, parcel=parcel)
        for name, recipe in self._recipes.items():
            file = recipe.file
            own = file and (with_imports(file) if recipe.kind == "python" else [file])
            parcel = packed(Archive(file.parent, own)) if file and own else None
            agents[name] = recipe, parcel, recipe.make().settings
        return Brief(seed=corpus.seed, suites=suites, agents=agents)

    def _done(self, ticket: int, future: "Future[None]") -> None:
        """A result comes by the queue, before its task ends. So this settles only what is lost."""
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
            while question := self._asked.get():
                reply_to, method, arguments = question
                answer = self._answer([method, *arguments])
                with suppress(KeyError):  # The worker has given up on it.
                    put(self._client, reply_to, [answer])
        except Exception as error:
            if not self._closed.is_set():
                self._dispatcher.abandon(_lost(error))

    def _answer(self, question: list[Any]) -> Any:
        dispatcher = self._dispatcher
        match question:
            case ("brief",):
                return self._brief
            case "piece", name, start:
                return self._parcels[name].piece(start)
            case "begin", ticket:
                job = dispatcher.begin(ticket)
                return job and job.model_dump_json()
            case "turn", lease:
                return dispatcher.ask_to_send(lease)
            case "bought", lease, reply:
                dispatcher.store_reply(lease, StoredReply.model_validate_json(reply))
            case "failed", lease, cause, slow_down:
                dispatcher.record_retry(lease, cause, slow_down)
            case "restarted", lease, why:
                dispatcher.discard_replies(lease, why)
            case "ended", lease, result:
                dispatcher.end(lease, _RESULT.validate_json(result))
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
