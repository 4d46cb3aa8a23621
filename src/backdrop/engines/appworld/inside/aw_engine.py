"""One data root's tasks, APIs and evaluators, served from inside the engine's environment.

The working directory is the root.
"""

import contextlib
import io
import json
import random
import re
import sys
import traceback
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import aw_speedups.shortcuts
from appworld.apps import build_main_app
from appworld.common.utils import import_apis_module
from appworld.evaluator import TestTracker
from appworld.ground_truth import GroundTruth
from appworld.requester import Requester
from aw_apis import make_apis
from aw_dispatch import client_for
from aw_namespace import frozen_clock, namespace
from aw_planting import plant
from aw_routes import ROUTES, Json, NoRoute, as_request, resolve
from aw_speedups.recall import Recall
from aw_speedups.rewind import Rewind
from aw_speedups.warming import warm_apps
from aw_state import APPS, DamagedTask, Databases
from aw_survey import survey

FINISH = "supervisor__complete_task"
_STOCK_SEED = 100  # Token lifetimes and invitation codes are drawn from it.

sys.dont_write_bytecode = True  # Importing an evaluator would write into the user's root.
DATABASES = Databases()
CLIENT = client_for(build_main_app(tuple(sorted(APPS))))
CLOCK = frozen_clock()
warm_apps(CLIENT, APPS)


class _Http(Requester):  # type: ignore[misc]
    """AppWorld's own encoding of requests and errors, without its opening of databases."""

    def __init__(self) -> None:
        self.client, self.raise_on_failure = CLIENT, True


def prepare(task: str) -> None:
    """All that worlds share is loaded on import."""


def _answer_text(answer: Any) -> str | None:
    return answer if answer is None or isinstance(answer, str) else json.dumps(answer)


class Session:
    def __init__(self, task: str, ask_parent: object) -> None:
        self.task, self.folder = task, Path("data", "tasks", task)
        self.recall: Recall | None = None
        self.loaded: Rewind | None = None

    def prepare_to_prove(self) -> None:
        """From now on, recall what calls did, and be ready to rewind."""
        self.recall = Recall(DATABASES)

    def rewind(self) -> bool:
        """Say whether this session can now be started again, as another world of its task."""
        return bool(self.loaded and self.loaded.restore())

    def start(self, plants: list[Json]) -> None:
        self.log: list[Json] = []
        self.reported = False
        try:
            self.specs = json.loads((self.folder / "specs.json").read_bytes())
            self.specs.setdefault("supervisor", self.specs.get("main_user"))
            self.now = datetime.fromisoformat(self.specs["datetime"])
            self.truth = GroundTruth.load(self.task, mode="minimal")
        except Exception as error:
            raise DamagedTask(f"{type(error).__name__}: {error}".replace("\n", " ")) from error
        if not self.loaded:
            DATABASES.load_task(self.folder / "dbs")
        if self.recall:
            self.loaded = self.loaded or Rewind(DATABASES)
            self.recall.begin_world()
        for cue in plants:
            CLOCK.move_to(self.now)
            random.seed(_STOCK_SEED)
            self._run("plant", cue, partial(self._plant, cue))
        if self.loaded:
            self.loaded.prepare_for_plants()
        DATABASES.make_start()
        CLOCK.move_to(self.now)
        random.seed(_STOCK_SEED)

    def call(self, tool: str, arguments: Json) -> Json:
        reply = self._run(tool, arguments, partial(self._request, tool, arguments))
        self.reported |= tool == FINISH and reply["ok"]
        return reply | {"changes": DATABASES.take_changes()}

    def _run(self, name: str, arguments: Json, act: Callable[[], Json]) -> Json:
        return self.recall.run(name, arguments, act) if self.recall else act()

    def _plant(self, cue: Json) -> Json:
        plant(DATABASES, CLOCK, self.specs["supervisor"], cue)
        return {"ok": True}

    def _request(self, tool: str, arguments: Json) -> Json:
        if tool not in ROUTES:
            return {"ok": False, "text": f"Exception: No API named '{tool}' found."}
        method, url, data = as_request(tool, arguments)
        # A value with a slash in it must not carry a call to another API than the one logged.
        if url.count("/") != ROUTES[tool]["path"].count("/") or re.search(
            r"[?#]|%2[EFef]|/\.*(/|$)", url
        ):
            return {"ok": False, "text": 'Response status code is 404:\n{"message":"Not Found"}'}
        self.log.append({"method": method, "url": url, "data": dict(data)})
        try:
            response = getattr(_Http(), f"_{method}")(url, data, client=CLIENT, track=False)
        except Exception as error:
            text = "".join(traceback.format_exception_only(error)).rstrip()
            return {"ok": False, "text": str(error) if text.startswith("Exception: Resp") else text}
        return {"ok": True, "value": response.json(), "text": response.text}

    def diff(self) -> list[Json]:
        return DATABASES.diff()

    def _hand_in(self, report: Json | None) -> None:
        if report and not self.reported:
            status = "fail" if report["claimed"] is False else "success"
            self.call(FINISH, {"answer": report["answer"] or None, "status": status})

    def evaluate(self, report: Json | None) -> Json:
        self._hand_in(report)
        # An evaluator may copy whole databases, one after another.
        aw_speedups.shortcuts.reuse_memory()
        truth, models = self.truth, DATABASES.pair()
        tracker = TestTracker(truth.test_data, truth.metadata["difficulty"], suppress_errors=True)
        error = None
        try:
            truth.evaluation_module().evaluate(
                test=tracker,
                public_data=truth.public_data,
                private_data=truth.private_data,
                main_user=models.start.admin.MainUser.find_one(**self.specs["supervisor"]),
                models=models,
                ground_truth_answer=truth.answer,
            )
            passed = tracker.success
        except Exception as raised:
            passed, error = False, f"{type(raised).__name__}: {raised}"
        DATABASES.models.reset_db_home_path()
        met = {each["requirement"]: True for each in tracker.passes}
        met |= {each["requirement"]: False for each in tracker.failures}
        names = dict.fromkeys([*(each["requirement"] for each in truth.test_data or ()), *met])
        requirements = [
            {
                "name": name,
                "passed": met.get(name, False),
                "lists_kinds": "model changes match" in name,
            }
            for name in names
        ]
        return {"passed": passed, "requirements": requirements, "error": error}

    def survey(self, named: list[list[str]], reviewed: Json) -> Json:
        self.start([])
        user, credentials = self.specs["supervisor"], {}
        for app in APPS:
            if f"{app}__login" in ROUTES:
                # What a login returns, but made apart, so that no logout of the witness ends it.
                subject = f"{app}+{user['phone_number' if app == 'phone' else 'email']}"
                manager = import_apis_module(app).logging_manager
                token = manager.create_access_token(
                    data={"sub": subject}, expires=timedelta(hours=1)
                )
                credentials[app] = {"access_token": token}
        return survey(DATABASES, self.specs, named, reviewed) | {"credentials": credentials}

    def solution(self) -> Json | None:
        """The calls that the gold solution makes, run as AppWorld's own verification runs it."""
        self.start([])
        path = self.folder / "ground_truth" / "compiled_solution.py"
        if not path.exists():
            return None
        calls: list[tuple[str, Json]] = []

        def send(tool: str, arguments: Json) -> Json:
            calls.append((tool, arguments))
            return self.call(tool, arguments)

        apis, requester = make_apis(
            [[t, t.partition("__")[0]] for t in ROUTES], send, raising=False
        )
        requester.request_tracker.max_num_requests = None
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                exec(f"{path.read_text()}\nsolution(apis, requester)", namespace(apis, requester))
        except (Exception, SystemExit) as error:
            raised = f"{type(error).__name__}: {error}"[:500]
            return _solution(calls, "gold") | {"error": raised, "stand_in": self._read_gold_log()}
        return _solution(calls, "gold")

    def _read_gold_log(self) -> Json | None:
        """The calls that the gold solution made when the task was generated, if they were kept."""
        try:
            requests = json.loads((self.folder / "ground_truth" / "api_calls.json").read_bytes())
            return self.logged_solution(requests, "gold call log")
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None  # The solution's own exception is then the reason that is given.

    def logged_solution(self, requests: list[Json], source: str) -> Json:
        """The calls in a stock experiment's log. Those to no public API are left out."""
        calls = []
        for request in requests:
            with contextlib.suppress(NoRoute):
                calls.append(resolve(request["method"], request["url"], request.get("data")))
        return _solution(calls, source)

    def experiment(self, report: Json | None) -> Json:
        """This world as the files of a stock experiment's task."""
        self._hand_in(report)
        files = {f"dbs/{name}": content for name, content in DATABASES.saved().items()}
        return files | {
            "logs/api_calls.jsonl": "".join(json.dumps(each) + "\n" for each in self.log),
            "version/code.txt": sys.modules["appworld"].__version__,
            "version/data.txt": self.specs["db_version"],
        }


def _solution(calls: list[tuple[str, Json]], source: str) -> Json:
    answers = [arguments.get("answer") for tool, arguments in calls if tool == FINISH]
    return {
        "calls": [{"tool": tool, "arguments": given} for tool, given in calls if tool != FINISH],
        "answer": _answer_text(answers[-1]) if answers else None,
        "source": source,
    }


if TYPE_CHECKING:
    from backdrop.engines.hosted import WorldSession

    _checked: type[WorldSession] = Session
