"""Turns a scenario's functions into files that run with none of our modules present."""

import ast
import inspect
import re
from collections.abc import Callable
from functools import cache
from pprint import pformat
from typing import Any

import everyday_expect
from everyday_town import APPS, content

_EVALUATE = """
def evaluate(test, public_data, private_data, main_user, models, ground_truth_answer):
    judge(_evaluate, LEDGERS, **locals())
"""


@cache
def standalone(function: Callable[..., None]) -> str:
    """The function's source, after the imports, constants and helpers that it reaches."""
    header: dict[str, str] = {}
    definitions: dict[str, str] = {}

    def include(current: Any) -> None:
        source = definitions[current.__name__] = inspect.getsource(current)
        names = {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}
        for name in sorted(names & current.__globals__.keys()):
            value = current.__globals__[name]
            if vars(everyday_expect).get(name) is value and function.__name__ == "evaluate":
                continue
            if inspect.ismodule(value):
                header[name] = f"import {value.__name__}"
            elif isinstance(value, str | int | float | tuple | list | dict):
                header[name] = f"{name} = {value!r}"
            elif value.__module__.startswith("freezegun"):  # The frozen clock's stand-ins.
                header[name] = f"from datetime import {name}"
            elif not value.__module__.startswith("everyday_"):
                header[name] = f"from {value.__module__} import {name}"
            elif not inspect.isfunction(value):
                raise TypeError(
                    f"{current.__module__}.{current.__name__} uses {name}, which cannot be copied "
                    "into a task. Use only functions, plain constants and the standard library."
                )
            elif name not in definitions:
                include(value)

    include(function)
    return "\n\n".join(["\n".join(sorted(header.values())) + "\n", *reversed(definitions.values())])


@cache
def evaluation(function: Callable[..., None]) -> str:
    """A task's evaluation.py."""
    own = standalone(function).replace("def evaluate(", "def _evaluate(")
    tables = f"LEDGERS = {pformat(ledgers(), width=1000, sort_dicts=False)}\n"
    # AppWorld quotes the lines after a failure in `evaluate`, and raises if there are none.
    return "\n\n".join([inspect.getsource(everyday_expect), _EVALUATE, own, tables])


@cache
def ledgers() -> dict[str, dict[str, Any]]:
    """Each ledger's app and its query in plain SQL. Every app also has one of its accounts."""
    given, found = content("ledgers"), {}
    for app in APPS:
        address = "phone_number" if app == "phone" else "email"
        accounts = f"SELECT id, first_name, last_name, {address}, password FROM users"
        for name, entry in (given[app] | {f"{app}_accounts": accounts}).items():
            query = entry["grows"] if isinstance(entry, dict) else entry
            for lookup, select in given["lookups"].items():
                query = re.sub(
                    rf"\b{lookup}\(((?:[^()]|\([^()]*\))*)\)",
                    rf"({select} named WHERE named.id = \1)",
                    query,
                )
            query = re.sub(r"\bME\b", f"(SELECT id FROM users WHERE {address} = :address)", query)
            rows = f"{' '.join(query.split())} ORDER BY 1"
            found[name] = {"app": app, "rows": rows, "grows": isinstance(entry, dict)}
    return found
