"""Turns a scenario's function into a file that runs with none of our modules present."""

import ast
import inspect
from collections.abc import Callable
from functools import cache
from typing import Any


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
            if inspect.ismodule(value):
                header[name] = f"import {value.__name__}"
            elif isinstance(value, str | int | float | tuple | list | dict):
                header[name] = f"{name} = {value!r}"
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
