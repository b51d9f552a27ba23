"""Names nodes after their tensors, since a `.tflite` file names no operator.

The converter's names often cannot serve as they are. A fused op's lists every node that went into
it, as in `conv/Relu;conv/norm;conv/Conv2D`, and a signature's output has a port of a call.
"""

import re
from collections.abc import Iterable, Mapping

from tfnb.core import names

_CALL = re.compile(r"(Stateful)?PartitionedCall(_\d+)?:\d+")
_ANONYMOUS = re.compile(r"(arith|std)\.constant\d*|tfl\.(pseudo_|no_value|external_const)\w*")
# Of the nodes that one op stands for, these come last. The earlier here is the later there.
_LAST_STEPS = (re.compile(r"(Relu6?|Tanh)(_?\d+)?"), re.compile(r"BiasAdd(_?\d+)?"))


class NodeNamer:
    """A source of names for the nodes of a graph or a function.

    No node gets a name that the file gives to another tensor.
    """

    def __init__(self, stored: Iterable[str], keys: Mapping[str, str]) -> None:
        """`stored` are the tensors' names. `keys` has a better name for each that is a call's."""
        self._unclaimed = set(map(_plain, stored))
        self._keys = keys
        self._unique = names.Namer(self._unclaimed)

    def __call__(self, stored: str, fallback: str, *, is_constant: bool = False) -> str:
        """Returns a free name for the node that gives a tensor.

        `fallback` is for a tensor whose name says nothing.
        """
        if _CALL.fullmatch(stored):
            # The converter adds digits to name the steps before an output.
            key = next(filter(None, (self._keys.get(stored[:end]) for end in (None, -1, -2))), "")
            wanted = fallback if is_constant else key or fallback
        elif is_constant and (";" in stored or _ANONYMOUS.fullmatch(stored)):
            wanted = fallback
        elif ";" in stored:
            wanted = _last_step(stored.split(";"))
        elif (own := _plain(stored)) and own in self._unclaimed:
            self._unclaimed.remove(own)
            return own
        else:
            wanted = stored
        return self.unique(_plain(wanted) or fallback)

    def unique(self, wanted: str) -> str:
        """Returns a name, with a number after it if it is taken."""
        return self._unique(_plain(wanted) or "node")


def _plain(stored: str) -> str:
    """Returns a name without what would be read as a port or as a control input."""
    return stored.removesuffix(":0").replace(":", "_").lstrip("^")


def _last_step(parts: list[str]) -> str:
    """Returns the name that says best what a fused op gives.

    The first part is always the op's own. Others may be from any layer that shares a constant.

    >>> _last_step(["dense/MatMul", "dense/Relu", "dense/BiasAdd", "other/Relu"])
    'dense/Relu'
    """
    own = [part for part in parts if names.scope_of(part) == names.scope_of(parts[0])]
    found = (p for step in _LAST_STEPS for p in own if step.fullmatch(p.rpartition("/")[2]))
    return next(found, parts[0])
