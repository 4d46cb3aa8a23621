"""Importing a user's Python file, and finding the line of theirs that an error came from."""

import sys
import traceback
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType


def import_source(name: str, file: str, source: str | bytes) -> ModuleType:
    """Run `source` as the module `name`. `file` names it in tracebacks, and need not exist."""
    spec = spec_from_loader(name, SourceFileLoader(name, file))
    assert spec
    module = sys.modules[name] = module_from_spec(spec)  # Dataclasses look their module up.
    exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    return module


def import_script(name: str, file: Path) -> ModuleType:
    """Import a file that has this process to itself, so that it finds the modules beside it."""
    sys.path.insert(0, str(file.parent))
    sys.argv = [str(file)]
    return import_source(name, str(file), file.read_bytes())


def find_line(error: BaseException, is_users: Callable[[str], object]) -> tuple[str, int] | None:
    """The last file and line that `error` passed through, of the files that `is_users` accepts."""
    lines = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        lines.append((error.filename, error.lineno))
    return next(((file, line or 1) for file, line in reversed(lines) if is_users(file)), None)
