"""Doing once, before any fork, what each world would otherwise do on first using something.

Nothing here writes to a database or knows a task.
"""

import importlib
from datetime import timedelta
from typing import Any
from unittest import mock

from appworld.common.utils import (
    cached_pluralize,
    cached_singularize,
    import_apis_module,
    modelize,
)
from sqlalchemy import Column

from aw_speedups.records import STOCK

_NOBODY = "nobody@nowhere.example.com"


def warm_models(models: list[Any]) -> None:
    importlib.import_module("pytest")  # Every assertion of an evaluator imports it.
    # A model's validator is a subclass with no table. Copying its fields would copy their
    # columns too, and through them the whole schema, which takes 100 ms a model.
    with mock.patch.object(Column, "__deepcopy__", lambda self, _: self, create=True):
        for model in models:
            model.validator()
    for model in models:
        STOCK["by_id"](model, 0)  # SQLAlchemy keeps what it compiles, and each update needs this.
        model.field_names(keep_computed=True)
        model.field_mapping()
        model.round_fields_to()
        for name in (model.table_name, *model.relation_field_names()):
            for form in (name, cached_singularize(name), cached_pluralize(name)):
                cached_singularize(form), cached_pluralize(form), modelize(form)
        if model.__name__ == "User":
            STOCK["_exists"](model, 0)  # Saving a record checks that its owner exists.
            model.find_all_take_fields(["id", "record_hash"], id=0)


def warm_apps(client: Any, apps: list[str]) -> None:
    """Make requests that find nobody. An app builds its middleware for the first that it gets."""
    for app in apps:
        client.get(f"{app}/")
        if manager := getattr(import_apis_module(app), "logging_manager", None):
            client.post(f"{app}/auth/token", data={"username": _NOBODY, "password": "none"})
            data = {"sub": f"{app}+{_NOBODY}"}
            token = manager.create_access_token(data=data, expires=timedelta(hours=1))
            client.get(f"{app}/account", headers={"Authorization": f"Bearer {token}"})
    client.get("api_docs/api_descriptions", params={"app_name": "supervisor"})
    client.get("api_docs/api_doc", params={"app_name": "supervisor", "api_name": "complete_task"})
    client.get("api_docs/api_docs", params={"query": "task"})
