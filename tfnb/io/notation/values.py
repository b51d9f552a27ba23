"""Takes apart what an expression stands for: a node, an output, a plain value, or a list."""

import ast
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tfnb.core.binding import Literal, Output
from tfnb.core.builder import BuiltNode
from tfnb.errors import TfnbError, choices

# What NumPy has as an attribute of an array, TensorFlow has as an op.
_OPS_FOR_ATTRIBUTES = {"shape": "Shape", "size": "Size", "ndim": "Rank", "T": "Transpose"}


def is_plain(value: Any) -> bool:
    """Returns whether a value holds no node or output."""
    if isinstance(value, list):
        return all(map(is_plain, value))
    return not isinstance(value, BuiltNode | Output)


def unwrap(value: Any) -> Any:
    """Returns the value in a `Literal`, or any other value as it is."""
    return value.value if isinstance(value, Literal) else value


def count_items(value: Any, known: dict[int, int]) -> int:
    """Returns how many items a nested list holds in all.

    Each `a = [a, a]` doubles a list, so a part that repeats is walked once.
    """
    listed = unwrap(value)
    if not isinstance(listed, list):
        return 1
    if id(listed) not in known:
        known[id(listed)] = sum(count_items(item, known) for item in listed) or 1
    return known[id(listed)]


def outputs_in(value: Any) -> list[Output]:
    """Returns every output that a value holds, in order."""
    if isinstance(value, list):
        return [output for item in value for output in outputs_in(item)]
    if isinstance(value, BuiltNode):
        return list(value.outputs)
    return [value] if isinstance(value, Output) else []


def with_outputs(value: Any, change: Callable[[Output], Output]) -> Any:
    """Returns a value in which each output is changed, in the order of `outputs_in`."""
    if isinstance(value, list):
        return [with_outputs(item, change) for item in value]
    if isinstance(value, BuiltNode):
        outputs = tuple(map(change, value.outputs))
        return replace(value, node=value.node.replace(name=outputs[0].node), outputs=outputs)
    return change(value) if isinstance(value, Output) else value


def items(value: Any) -> list[Any]:
    """Returns a node's outputs or a list's items, or raises for a single value."""
    found = value.outputs if isinstance(value, BuiltNode) else unwrap(value)
    if not isinstance(found, list | tuple):
        raise TfnbError("this is one value; Unpack(...) or Split(...) takes a tensor apart")
    return list(found)


def output_at(owner: Any, index: ast.expr) -> Any:
    """Returns the output or item that `owner[index]` stands for."""
    advice = "to index into a tensor, use StridedSlice or GatherV2"
    if not isinstance(unwrap(owner), BuiltNode | list | tuple):
        raise TfnbError(f"[n] picks one of a node's outputs; {advice}")
    found = items(owner)
    with suppress(ValueError, IndexError, TypeError):
        return found[ast.literal_eval(index)]
    count = "is 1" if len(found) == 1 else f"are {len(found)}"
    raise TfnbError(f"[n] picks an output, and there {count}; {advice}")


def output_named(owner: Any, word: str) -> Any:
    """Returns the output, or list of outputs, that `owner.word` stands for."""
    outputs = owner.outputs if isinstance(owner, BuiltNode) else ()
    if found := [output for output in outputs if output.arg and output.arg.name == word]:
        return found if len(found) > 1 else found[0]
    if word in _OPS_FOR_ATTRIBUTES:
        raise TfnbError(f"write {_OPS_FOR_ATTRIBUTES[word]}(...) for `.{word}`")
    if not isinstance(owner, BuiltNode):
        raise TfnbError(f"only a node has named outputs, so `.{word}` means nothing here")
    hint = choices(word, dict.fromkeys(output.arg.name for output in outputs if output.arg))
    raise TfnbError(f"{owner.node.op} has no output {word!r}{hint}")
