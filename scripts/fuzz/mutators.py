"""Changes whole words and values, since few changes of single bytes leave a syntax whole."""

import copy
import json
import re
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

_ODD_WORDS = (
    f"None True 0 -1 1e999 {2**63} {10**400} 1j [] [[]] [[1],2] [None] () '' b'\\xff' '\\ud800' "
    "string bool half qint8 resource variant bfloat16 uint8 T N value _ _x np.nan *x x[0] -x ... ²"
).split()
_ODD_VALUES = (None, True, 0, -1, 0.5, 2**31, 2**64, 10**400, 1e999, "", "\0", "\ud800", [], {})


def swap_word(data: bytes, chance: Random, text: str) -> bytes:
    """Puts a word of a text, or an odd one, in the place of one word."""
    parts = re.split(rb"(\w+)", data)
    word = chance.choice([*re.findall(r"\w+", text), *_ODD_WORDS])
    parts[chance.randrange(1, len(parts), 2)] = word.encode()
    return b"".join(parts)


def swap_value(data: bytes, chance: Random) -> bytes:
    """Removes one value from JSON, or puts another of its values or an odd one in that place."""
    root = json.loads(data)
    places = list(_places(root))
    holder, key = chance.choice(places)
    if chance.random() < 0.2:
        del holder[key]
    else:
        alike = [other[at] for other, at in places if at == key]
        holder[key] = copy.deepcopy(chance.choice(chance.choice([alike, _ODD_VALUES])))
    return json.dumps(root).encode()


def _places(holder: Any) -> Iterator[tuple[Any, str | int]]:
    """Yields each list or dict in a value with each of its keys."""
    if isinstance(holder, list | dict):
        keys: Sequence[Any] = range(len(holder)) if isinstance(holder, list) else list(holder)
        for key in keys:
            yield holder, key
            yield from _places(holder[key])
