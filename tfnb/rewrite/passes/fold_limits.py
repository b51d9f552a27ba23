"""Declines to fold a node that would take too long, or whose result would be too large."""

from collections.abc import Iterable

from tfnb.core import limits
from tfnb.core.tensor import Tensor
from tfnb.ops.bound import BoundOp
from tfnb.ops.tensor_info import TensorInfo
from tfnb.rewrite.pipeline.workspace import Declined

DEFAULT_MAX_BYTES = 10 * 1024 * 1024
# By how many bytes folding one node may make the file grow, unless the limit above is raised.
_MAX_GROWTH = 1 << 16
# Real weights are worth more work than a few bytes that stand for a huge tensor.
_STEPS_PER_STORED_BYTE = 250


def stored_bytes(tensor: Tensor) -> int:
    """Returns the bytes of the elements that a tensor stores, without reading them."""
    if tensor.dtype.is_numeric:
        return tensor.stored_count * tensor.dtype.numpy.itemsize
    return tensor.nbytes + tensor.stored_count


def require_quick(
    bound: BoundOp, stored: Iterable[Tensor], inputs: list[TensorInfo], outputs: list[TensorInfo]
) -> None:
    """Declines a node that would take too many steps: multiply-adds, or elements read."""
    if all(info.value is not None for info in outputs):
        return  # It only measures its inputs.
    steps = max(sum(info.size or 0 for info in inputs), bound.work(inputs, outputs) or 0)
    if steps > limits.FOLD_STEPS.value + _STEPS_PER_STORED_BYTE * sum(map(stored_bytes, stored)):
        raise Declined(str(limits.FOLD_STEPS.error(f"computing it in {steps:,} steps")))


def require_small(size: int, max_bytes: int) -> None:
    """Declines a result whose size is over `max_constant_size_in_bytes`."""
    if size > max_bytes:
        raise Declined("its result is over max_constant_size_in_bytes")


def require_little_growth(growth: float, max_bytes: int) -> None:
    """Declines a result that adds much to the file, unless the user has asked for large ones."""
    if growth > _MAX_GROWTH and max_bytes <= DEFAULT_MAX_BYTES:
        raise Declined(
            "its result would make the file larger, which a max_constant_size_in_bytes above "
            f"{DEFAULT_MAX_BYTES} allows"
        )
