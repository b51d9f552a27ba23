"""The items of a plan. They name values by slot, which is a place in a run's list of values."""

import math
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from tfnb.core import traits
from tfnb.core.node import Node
from tfnb.errors import TfnbError
from tfnb.ops.bound import BoundOp, takes
from tfnb.ops.registry import OpFunction
from tfnb.ops.state import DEAD
from tfnb.ops.support.arithmetic import is_integer, is_narrow
from tfnb.ops.support.arrays import check_size
from tfnb.ops.tensor_info import MAX_EVALUATED_ELEMENTS, TensorInfo

# In place of a port, this stands for whether a node ran at all.
CONTROL = -1


@dataclass(slots=True)
class Accepted:
    """The inputs that a step's shape rule last accepted, and how to run the step on such inputs.

    Attributes:
        shapes: Those of the inputs.
        kernel: Takes the inputs, and `state` if `takes_state`.
        dtypes: Of each output, or None where it does not hold numbers.
        new_bytes: What the outputs take, as far as their shapes tell.
        sizing: The small inputs whose values decide the outputs' shapes.
        sizes: Their bytes.
        only_dtype: That of the output, if there is just one.
    """

    shapes: list[Any]
    kernel: OpFunction
    dtypes: Sequence[np.dtype[Any] | None]
    new_bytes: int
    sizing: Sequence[int]
    sizes: Sequence[bytes]
    takes_state: bool = False
    only_dtype: np.dtype[Any] | None = field(init=False)

    def __post_init__(self) -> None:
        self.only_dtype = self.dtypes[0] if len(self.dtypes) == 1 else None

    def admits(self, inputs: Sequence[Any], shapes: list[Any]) -> bool:
        """Returns whether some inputs, with their shapes, are like those that were accepted."""
        return shapes == self.shapes and (
            not self.sizing or sizes_of(inputs, self.sizing) == self.sizes
        )


def sizes_of(inputs: Sequence[Any], sizing: Sequence[int]) -> list[bytes]:
    return [inputs[at].tobytes() for at in sizing]


@dataclass(eq=False, slots=True)
class Step:
    """One node to run.

    Attributes:
        controls: The slots that say whether its control inputs ran, where one might not.
        references: Which of its inputs may be a variable, of which the op wants the value.
        outputs: The slot of each port that something reads, as pairs of port and slot.
        done: The slots that nothing reads after this step.
        accepted: Is only ever replaced whole, so threads can share the step.
    """

    node: Node
    bound: BoundOp
    inputs: list[int]
    controls: Sequence[int] = ()
    references: Sequence[int] = ()
    outputs: Sequence[tuple[int, int]] = ()
    done: Sequence[int] = ()
    accepted: Accepted | None = None

    @property
    def reads(self) -> list[int]:
        return [*self.inputs, *self.controls]

    @property
    def writes(self) -> list[int]:
        return [slot for _, slot in self.outputs]

    def accept(self, inputs: list[Any]) -> Accepted:
        """Applies the shape rule to some inputs, before the kernel runs on them.

        The rule refuses what TensorFlow would, and foresees too large an output.
        """
        bound, shapes = self.bound, [value.shape for value in inputs]
        new_bytes, sizing, kernel = 0, list[int](), None
        if not takes(bound.definition.shape, "call") and all(hasattr(x, "dtype") for x in inputs):
            if self.node.op == "Const":
                infos = [TensorInfo(self.node.attrs["value"].shape)]
            else:
                infos = bound.shapes([TensorInfo.of(value) for value in inputs])
            new_bytes, sizing = self._new_bytes(infos), _sizing_inputs(bound, inputs, infos)
            kernel = _shortcut(bound, inputs, infos, sizing)
        accepted = self.accepted = Accepted(
            shapes,
            kernel or bound.kernel(),
            [dtype.numpy if dtype and dtype.is_numeric else None for dtype in bound.dtypes or ()],
            new_bytes,
            sizing,
            sizes_of(inputs, sizing),
            takes(bound.definition.kernel, "state"),
        )
        return accepted

    def results(self, result: Any, accepted: Accepted) -> list[Any]:
        """Returns what the kernel gave as the node's outputs. Most need no converting."""
        if type(result) is list and len(result) == len(accepted.dtypes):
            for value, dtype in zip(result, accepted.dtypes, strict=False):
                if value is not DEAD and not (type(value) is np.ndarray and value.dtype is dtype):
                    break
            else:
                return result
        results = self.bound.results(result)
        if self.outputs and (port := self.outputs[-1][0]) >= len(results):
            raise TfnbError(f"it gave no output {port}")
        return results

    def _new_bytes(self, infos: list[TensorInfo]) -> int:
        """Returns the memory that some outputs need, or raises if one is over the limit."""
        size = 0
        for info, dtype in zip(infos, self.bound.dtypes or (), strict=False):
            if dtype and (dims := info.fully_defined_dims):
                check_size(dims, dtype.numpy)
                size += math.prod(dims) * dtype.numpy.itemsize
        return 0 if self.node.op in traits.ALIASING_OPS else size


def _sizing_inputs(bound: BoundOp, inputs: list[Any], infos: list[TensorInfo]) -> list[int]:
    """Returns which inputs' values went into the shapes that an op's rule gave."""
    small = [
        at for at, x in enumerate(inputs) if x.size <= MAX_EVALUATED_ELEMENTS and x.dtype != object
    ]
    if not small or bound.definition.is_elementwise or bound.definition.is_custom:
        return []
    blind = bound.shapes([TensorInfo(value.shape) for value in inputs])
    if [info.dims for info in blind] == [info.dims for info in infos]:
        return []
    # Floats matter to shapes only as scalars, such as a range's bounds.
    return [at for at in small if inputs[at].size == 1 or is_integer(inputs[at])]


def _shortcut(
    bound: BoundOp, inputs: list[Any], outputs: list[TensorInfo], sizing: list[int]
) -> OpFunction | None:
    """Returns a faster kernel for inputs like these, if the op has one.

    In a recurrent loop, a kernel takes longer to decide what to do than to do it. A shortcut has
    decided already, from what `Accepted.admits` holds fixed: the shapes, and the `sizing` values.
    """
    definition = bound.definition
    if not definition.shortcut or (not definition.moves and any(map(is_narrow, inputs))):
        return None
    infos = [TensorInfo(x.shape, None, x if at in sizing else None) for at, x in enumerate(inputs)]
    return bound.shortcut(infos, outputs)


@dataclass(eq=False, slots=True)
class Loop:
    """A TF1 loop. Its Enter nodes run before it.

    Attributes:
        reads: The slots that its Enter nodes fill.
        first_only: Those of them that only the first iteration sees.
        carried: The slots that its NextIteration nodes fill.
        writes: The slots that its Exit nodes fill.
    """

    name: str
    body: list["Item"]
    reads: list[int]
    first_only: list[int]
    carried: list[int]
    writes: list[int]
    done: Sequence[int] = ()


@dataclass(eq=False, slots=True)
class Layer:
    """A convolution and the element-wise steps after it, which can run as one.

    Attributes:
        steps: Run one by one until they have accepted the inputs' shapes.
        fused: Then runs in their place. It reads all their inputs from outside the layer.
    """

    steps: list[Step]
    fused: Step
    done: Sequence[int] = ()

    @property
    def reads(self) -> list[int]:
        return self.fused.inputs

    @property
    def writes(self) -> list[int]:
        return self.fused.writes


Item: TypeAlias = Step | Loop | Layer


def mark_last_uses(items: Sequence[Item], kept: Container[int]) -> None:
    """Notes on each item which slots can be emptied after it, of those that the items fill."""
    last: dict[int, Item] = {}
    for item in items:
        item.done = ()
        for slot in item.reads:
            if slot in last:
                last[slot] = item
        for slot in item.writes:
            last[slot] = item
    done: dict[Item, list[int]] = {}
    for slot, item in last.items():
        if slot not in kept:
            done.setdefault(item, []).append(slot)
    for item, slots in done.items():
        item.done = slots


def all_steps(items: Sequence[Item]) -> Iterator[Step]:
    """Yields the steps of some items, those in loops and layers too."""
    for item in items:
        if isinstance(item, Step):
            yield item
        else:
            yield from all_steps(item.body if isinstance(item, Loop) else item.steps)
