"""The definitions of ops, by name. `docs/development.md` says how to write one."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from tfnb.core.dtypes import Array, DType

# A kernel, a shape rule or a cost.
OpFunction = Callable[..., Any]
F = TypeVar("F", bound=OpFunction)
# An element-wise step that overwrites an array y, by `function(y, operand, out=y)`.
InPlace = tuple[Callable[..., Any], Array]
# Takes a kernel's inputs, and returns steps that turn the first input into the output. It reads
# only the shape and the dtype of that input.
InPlaceKernel = Callable[..., list[InPlace]]


@dataclass(frozen=True)
class OpDefinition:
    """The definition of one op: its kernel, its shape rule and its cost rule.

    Each function takes the op's inputs in order, and attributes by keyword.

    Attributes:
        family: The module that defines it.
        kernel: Takes arrays, and returns one, or a list or tuple of them.
        shape: Takes a `TensorInfo` for each input. It returns dimensions or a `TensorInfo`, or a
            list of these for several outputs, and raises `OpError` at a contradiction. It also
            runs before the kernel, which therefore need not check ranks and sizes again.
        cost: Takes the same as `shape`, and `out`, the first output's `TensorInfo`. It returns the
            number of multiply-adds, or None if that is unknown. Without it, they count as none.
        work: Like `cost`, for an op that takes many steps which are not multiply-adds. Folding
            reads it, to leave alone what would take too long.
        shortcut: Takes the same as `cost`, and returns a faster kernel or None. That kernel takes
            no attributes, and must serve all inputs that fit what the shortcut was told of them.
            Unless the op only `moves` elements, it is not asked about floats narrower than float32.
        in_place: Takes only attributes, and returns an `InPlaceKernel` or None. With one, the op
            can join the convolution before it. It must give the kernel's floats to the last bit.
        moves: The inputs whose elements the op only rearranges. Such an op passes on values that
            are partly known.
        is_elementwise: Each element depends only on the elements that broadcast to it.
        is_evaluated: Inference may evaluate the op, by running its kernel on small known inputs.
        is_custom: A user's op, whose inputs are never grouped into lists.
        dtypes: Of the outputs of a user's op.
    """

    family: str
    kernel: OpFunction | None
    shape: OpFunction | None
    cost: OpFunction | None = None
    moves: tuple[int, ...] = ()
    is_elementwise: bool = False
    is_evaluated: bool = True
    is_custom: bool = False
    dtypes: tuple[DType, ...] | None = None
    work: OpFunction | None = None
    shortcut: Callable[..., OpFunction | None] | None = None
    in_place: Callable[..., InPlaceKernel | None] | None = None


_built_in: dict[str, OpDefinition] = {}
registered: dict[str, OpDefinition] = {}


def _add(names: tuple[str, ...], definition: OpDefinition) -> None:
    """Registers a definition under each name, and raises if a name is taken."""
    for name in names:
        if _built_in.setdefault(name, definition) is not definition:
            raise ValueError(f"{name} is defined twice")


def op(
    *names: str,
    shape: OpFunction,
    cost: OpFunction | None = None,
    work: OpFunction | None = None,
    shortcut: Callable[..., OpFunction | None] | None = None,
    in_place: Callable[..., InPlaceKernel | None] | None = None,
    moves: tuple[int, ...] = (),
    elementwise: bool = False,
    evaluated: bool = True,
) -> Callable[[F], F]:
    """Defines ops by their kernel. A function that takes the keyword `op` is told which it is."""

    def register(kernel: F) -> F:
        definition = OpDefinition(
            kernel.__module__,
            kernel,
            shape,
            cost,
            moves,
            elementwise,
            evaluated,
            work=work,
            shortcut=shortcut,
            in_place=in_place,
        )
        _add(names, definition)
        return kernel

    return register


def shape_only(*names: str, cost: OpFunction | None = None) -> Callable[[F], F]:
    """Defines ops that have a shape rule and cannot be run."""

    def register(shape: F) -> F:
        _add(names, OpDefinition(shape.__module__, None, shape, cost))
        return shape

    return register


@cache
def built_in() -> Mapping[str, OpDefinition]:
    """Returns the built-in definitions by name, importing their modules on first use."""
    package = importlib.import_module("tfnb.ops.families")
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
    return _built_in


def find(name: str) -> OpDefinition | None:
    """Returns an op's definition, a user's before the built-in one, or None if it has none."""
    return registered.get(name) or built_in().get(name)
