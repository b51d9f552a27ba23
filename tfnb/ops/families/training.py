"""Input pipelines, summaries and savers, whose shapes alone are known."""

from collections.abc import Sequence

from tfnb.core.dtypes import DType
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dims
from tfnb.ops.registry import shape_only
from tfnb.ops.support.op_names import with_v2
from tfnb.ops.support.tensor_list import prepend_dim
from tfnb.ops.tensor_info import HandleData, TensorInfo

_QUEUES = ("FIFOQueue", "PaddingFIFOQueue", "RandomShuffleQueue")
_READERS = ("TFRecord", "TextLine", "FixedLengthRecord", "WholeFile", "Identity")


def _handle_dims(op: str) -> Dims:
    """Returns a handle's shape. Before resources, a handle was two strings."""
    return () if op.endswith("V2") else (2,)


@shape_only(*with_v2(*_QUEUES))
def queue(*, shapes: Sequence[Shape], op: str) -> TensorInfo:
    return TensorInfo(
        _handle_dims(op), handle_data=HandleData(components=tuple(s.dims for s in shapes))
    )


@shape_only(*with_v2("QueueDequeue", "QueueDequeueMany", "QueueDequeueUpTo"))
def dequeue(
    handle: TensorInfo,
    count: TensorInfo | None = None,
    *,
    component_types: Sequence[DType],
    op: str,
) -> list[Dims | None]:
    shapes = (handle.handle_data and handle.handle_data.components) or [None] * len(component_types)
    if count is None:
        return list(shapes)
    return [prepend_dim(count.scalar() if "Many" in op else None, dims) for dims in shapes]


@shape_only(*with_v2(*(f"{kind}Reader" for kind in _READERS)))
def reader(*, op: str) -> Dims:
    return _handle_dims(op)


@shape_only(*with_v2("ReaderRead"))
def read_record(reader: TensorInfo, queue: TensorInfo) -> list[Dims]:
    return [(), ()]


@shape_only(
    *("ScalarSummary", "HistogramSummary", "ImageSummary", "MergeSummary"),
    *with_v2("AudioSummary", "TensorSummary", "QueueSize", "QueueIsClosed", "Iterator"),
    *("ShardedFilename", "ShardedFilespec", "OneShotIterator", "IteratorToStringHandle"),
)
def scalar(*inputs: object) -> Dims:
    return ()
