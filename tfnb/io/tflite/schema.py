"""The layout of a `.tflite` file, from the data that `scripts/make_lite_schema.py` writes."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any


@cache
def _schema() -> Any:
    return json.loads(Path(__file__).with_name("schema.json").read_bytes())


def version() -> str:
    """Returns the version of LiteRT whose schema this is."""
    return str(_schema()["litert"])


def fields_of(table: str) -> Mapping[str, dict[str, Any]]:
    """Returns a table's fields by name, each with its slot, its type and any default."""
    fields: Mapping[str, dict[str, Any]] = _schema()["tables"][table]
    return fields


def enum_name(enum: str, number: int) -> str | None:
    """Returns the name of an enum's or a union's member, or None if it is from a newer schema."""
    name: str | None = _schema()["enums"][enum].get(str(number))
    return name


@cache
def built_in_ops() -> frozenset[str]:
    """Returns the names of TensorFlow Lite's own ops."""
    return frozenset(_schema()["enums"]["BuiltinOperator"].values())
