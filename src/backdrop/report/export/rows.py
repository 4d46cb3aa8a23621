"""Writes a report, a comparison or a gate's result as JSON."""

import dataclasses
import json
from typing import Any


def _fields(record: Any) -> dict[str, object]:
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}


def as_json(record: object) -> str:
    return json.dumps(record, indent=1, allow_nan=False, default=_fields)
