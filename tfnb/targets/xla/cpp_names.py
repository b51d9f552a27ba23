"""Makes the names from which tfcompile generates C++ accessors."""

import re
from collections.abc import Sequence

from tfnb.errors import TfnbError

_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# Beside `arg_x`, the class has `arg_x_data` and so on, which another name must not produce.
_SUFFIXES = ("", "_data", "_size", "_count")


def identifier(text: str) -> str:
    """Returns a C++ identifier that is like some text.

    >>> identifier("dense/kernel:1"), identifier("3d")
    ('dense_kernel_1', '_3d')
    """
    name = re.sub(r"\W", "_", text, flags=re.ASCII)
    return name if _IDENTIFIER.fullmatch(name) else f"_{name}"


def distinct(texts: Sequence[str], stated: Sequence[str] = ()) -> list[str]:
    """Returns an identifier for each text, such that no accessors clash. An empty text gets none.

    Where `stated` has a name at the same place, that one is used as it is, or refused.

    >>> distinct(["a/b", "a_b", "a_b_data", ""])
    ['a_b', 'a_b_1', 'a_b_data_1', '']
    """
    accessors: set[str] = set()

    def take(name: str) -> bool:
        wanted = {name + suffix for suffix in _SUFFIXES}
        is_free = accessors.isdisjoint(wanted)
        accessors.update(wanted if is_free else ())
        return is_free

    for name in filter(None, stated):
        if not _IDENTIFIER.fullmatch(name):
            raise TfnbError(f"{name!r} cannot be a name in C++; {identifier(name)!r} can")
        if not take(name):
            raise TfnbError(f"the name {name!r} would clash with another in the C++ class")
    found = []
    for text, name in zip(texts, stated or [""] * len(texts), strict=True):
        if text and not name:
            name, count = identifier(text), 0
            while not take(name):
                count += 1
                name = f"{identifier(text)}_{count}"
        found.append(name)
    return found
