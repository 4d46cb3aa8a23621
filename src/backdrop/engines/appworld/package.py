"""AppWorld's environment, which its worlds, its downloader and the code shell all run in."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from backdrop.process.venv import Venv

# With the root as the working directory, the engine never sees its path. It would take any path
# with the word "memory" in it for an in-memory database.
VENV = Venv(
    "appworld",
    Path(__file__).parent / "inside",
    pythons=("3.11", "3.12"),
    finish="finish_install.py",
    variables={
        "APPWORLD_ROOT": ".",
        "APPWORLD_CACHE": ".",
        "PYTHON_DOTENV_DISABLED": "1",
        "PYTHONWARNINGS": "ignore",
    },
)


def docs_file() -> Path:
    """Each app's API docs. They are AppWorld's protected text, so they stay in the cache."""
    return VENV.python().parents[1] / "api_docs.json"


@cache
def api_docs() -> dict[str, list[dict[str, Any]]]:
    docs: dict[str, list[dict[str, Any]]] = json.loads(docs_file().read_bytes())
    return docs
