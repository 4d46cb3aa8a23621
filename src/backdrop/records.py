"""The base of the frozen records that pass between modules and are stored on disk."""

from typing import Any

from pydantic import BaseModel, ConfigDict

Arguments = dict[str, Any]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


def storable(text: str) -> str:
    """`text` without lone surrogates, which neither JSON nor SQLite can hold."""
    return text.encode("utf-8", "replace").decode("utf-8")
