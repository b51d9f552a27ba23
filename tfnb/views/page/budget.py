"""Counts the bytes that a page's data may still take."""

import json
from collections.abc import Iterable
from typing import Any, TypeVar

Item = TypeVar("Item")

# One item that is larger is passed over, and does not end its list.
_MAX_ITEM = 150_000


def as_json(value: Any) -> str:
    """Returns JSON in ASCII, in which nothing can end the `<script>` that holds it."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


class Budget:
    """The `room` that is left, and `notes` on what did not fit."""

    def __init__(self, room: int) -> None:
        self.room = room
        self.notes: list[str] = []

    def take(self, items: Iterable[Item], count: int, what: str, share: float = 1) -> list[Item]:
        """Returns as many of `count` items as fit in a share of the room, and notes the rest."""
        taken, floor = [], self.room * (1 - share)
        for item in items:
            size = len(as_json(item)) + 1
            if size <= _MAX_ITEM:
                if self.room - size < floor:
                    break
                taken.append(item)
                self.room -= size
        if len(taken) < count:
            self.notes.append(f"{count - len(taken):,} of the {count:,} {what}")
        return taken
