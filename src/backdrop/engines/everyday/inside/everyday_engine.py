"""All that the generator needs from AppWorld. No other module imports the engine."""

import atexit
import gc
import json
import random
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from appworld.apps import get_all_apps
from appworld.apps.api_lib import CompanyNotifier, access_token_from, call_api
from appworld.apps.model_lib import ModelHashHandler
from appworld.collections.models import ModelCollection, ModelCollectionPair
from appworld.common.constants import CANARY_STRING, DB_VERSION
from appworld.common.utils import import_apis_module
from appworld.evaluator import TestTracker
from everyday_town import NOW, Person
from freezegun import freeze_time
from munch import munchify
from sqlalchemy import Column

DATA = Path("data")
BASE = DATA / "base_dbs"
CANARY: str = CANARY_STRING
VERSION: str = DB_VERSION

Docs = dict[str, list[dict[str, Any]]]


def write_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=2) + "\n", "utf-8")


class Engine:
    """The apps' databases and their clock. Both are global, so a process has one of these."""

    def __init__(self) -> None:
        # The apps build millions of lasting objects, which the collector would scan over and over.
        gc.set_threshold(500_000)
        atexit.register(gc.freeze)
        # The engine signs its tokens with a short key, and its JWT library says so.
        warnings.filterwarnings("ignore", message="The HMAC key")
        # Before the clock is frozen, so that the apps' schemas name the real datetime class.
        for app in get_all_apps():
            import_apis_module(app)
        self._clock = freeze_time(NOW).start()
        # Making a model's validator copies its fields, and with their columns the whole schema.
        Column.__deepcopy__ = lambda self, _: self
        self.models: Any = None

    @contextmanager
    def base(self, seed: str, folder: Path) -> Iterator[None]:
        """Starts from empty databases, and saves them as the base."""
        with self._open(seed, ":memory:base", create_db=True):
            yield
            self.models.save(str(folder), format="full")

    @contextmanager
    def task(self, seed: str, folder: Path) -> Iterator[None]:
        """Starts from the base, and saves the changes as the task's start state."""
        with self._open(seed, f":memory:task_input-{folder.name}", from_db_home_path=str(BASE)):
            yield
            self.models.save(str(folder / "dbs"), format="changes")

    @contextmanager
    def _open(self, seed: str, home: str, **source: Any) -> Iterator[None]:
        self.models = ModelCollection.load(home, load_apps=get_all_apps(), **source)
        # The apps draw their codes and tokens from the global generator.
        random.seed(seed)
        try:
            yield
        finally:
            self.models.close()
            ModelHashHandler.reset()

    def set_time(self, moment: datetime) -> None:
        self._clock.move_to(moment)

    def add(self, model: str, /, **fields: Any) -> Any:
        """Inserts a row that no public API creates. `model` is like "amazon.Product"."""
        app, name = model.split(".")
        return self.models[app][name].create_save(**fields)

    def find(self, model: str, /, **fields: Any) -> Any:
        app, name = model.split(".")
        return self.models[app][name].find_one_or_raise(**fields)

    def add_notifier(self, app: str) -> None:
        """Opens the accounts from which an app sends its receipts and codes."""
        CompanyNotifier(app.replace("_", " ")).create_accounts()

    def call(self, person: Person, api: str, /, **arguments: Any) -> Any:
        """Calls an API, such as "phone.add_contact", which keeps hashes and search tables right."""
        app, name = api.split(".")
        return call_api(app, name, user=self._account(person, app), **arguments)

    def _account(self, person: Person, app: str) -> Any:
        # Read afresh for each call, since a stale row would write an old balance back.
        if app == "phone":
            return self.find("phone.User", phone_number=person.phone_number)
        return self.find(f"{app}.User", email=person.email)

    def files_token(self, person: Person) -> str:
        """What other apps take as `file_system_access_token`."""
        return str(access_token_from("file_system", self._account(person, "file_system")))

    def do_nothing_labels(
        self, evaluation: str, me: Person, public: object, private: object, answer: Any
    ) -> list[dict[str, str]]:
        """Runs the source of an evaluator with the present state as both start and end."""
        home, module = self.models.to_db_home_path, dict[str, Any]()
        tracker = TestTracker()
        exec(evaluation, module)
        module["evaluate"](
            test=tracker,
            public_data=munchify(public),
            private_data=munchify(private),
            main_user=self.find("admin.MainUser", email=me.email),
            models=ModelCollectionPair(home, self.models, home, self.models),
            ground_truth_answer=answer,
        )
        return [
            {"requirement": result["requirement"], "label": label}
            for label, results in (("no_op_fail", tracker.failures), ("no_op_pass", tracker.passes))
            for result in results
        ]
