"""Names the steps of a layer, and picks the one that the layer is titled after."""

import itertools
import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from tfnb.core.lite.ops import activation
from tfnb.views.diagram.units import Leaf, Unit
from tfnb.views.families import family

# Unfused batch normalization is plain arithmetic, in a scope that TensorFlow names.
_BATCH_NORM = "batchnorm"
_BATCH_NORM_PART = re.compile(r"(^|/)batchnorm(_\d+)?/[^/]+$")
# These are in layers of every kind, and so tell little about one.
_ARITHMETIC = re.compile(
    r"(Quantized)?((Bias)?Add(V\d|N)?|Sub|Mul|Neg|(Real|Floor)?Div(NoNan)?|Square|R?[sS]qrt|Pow"
    r"|Maximum|Minimum|Select(V2)?|(Greater|Less|Not)?(Equal)?|Logical.*|Floor|Ceil|Abs)"
    r"|ADD(_N)?|SUB|MUL|NEG|(FLOOR_)?DIV|SQUARE|R?SQRT|POW|M(AX|IN)IMUM|SELECT(_V2)?|LOGICAL_.*"
    r"|(GREATER|LESS)(_EQUAL)?|(NOT_)?EQUAL|FLOOR|CEIL|ABS"
)


class Steps(NamedTuple):
    """A layer's title, and the names of the steps on either side of it."""

    before: list[str]
    title: str
    after: list[str]


def rank(leaf: Leaf) -> tuple[int, int, bool]:
    """Returns how much an op tells about what it is part of.

    Main ops tell the most, then activations and the like, then plain arithmetic and joins, and
    reshaping least.
    """
    return leaf.main, leaf.notable, leaf.notable > 0 and not _is_plain(leaf.node.op)


@cache
def _is_plain(op: str) -> bool:
    return family(op) == "shape" or bool(_ARITHMETIC.fullmatch(op))


def lead_op(layer: Unit) -> Leaf:
    """Returns the op that a layer is named after, which is the first of those that tell most."""
    return lead_of(layer.leaves())


def lead_of(leaves: Sequence[Leaf]) -> Leaf:
    """Returns the first of some ops that tell most."""
    return leaves[0] if len(leaves) == 1 else max(leaves, key=rank)


def steps_of(layer: Unit) -> Steps:
    """Names a layer's steps: an op by its type, and a scope of several ops by its own name."""
    lead = lead_op(layer)
    named: list[str] = []
    at = 0
    for step in layer.children or [layer]:
        leaves = [leaf for leaf in step.leaves() if leaf.notable or not lead.notable]
        is_scope = step.notable > 2 and step.name and not step.main
        for index, leaf in enumerate(leaves):
            name = re.sub(r"_\d+$", "", step.name.rpartition("/")[2]) if is_scope else _name(leaf)
            # Equal ops in one step are alternatives, such as the arms of a branch.
            if named[-1:] != [name] or not (index or name == _BATCH_NORM or not lead.notable):
                named.append(name)
            if leaf is lead:
                at = len(named) - 1
            named += filter(None, [activation(leaf.node)])
    return Steps(_run_lengths(named[:at]), named[at], _run_lengths(named[at + 1 :]))


def _name(leaf: Leaf) -> str:
    is_part = leaf.family == "math" and _BATCH_NORM_PART.search(leaf.name)
    return _BATCH_NORM if is_part else leaf.node.op


def _run_lengths(steps: list[str]) -> list[str]:
    """Replaces each run of equal steps by one entry, such as `Relu ×2`."""
    runs = ((step, len(list(group))) for step, group in itertools.groupby(steps))
    return [f"{step} ×{count}" if count > 1 else step for step, count in runs]
