"""Parsing `tf.train.Example` records, which Estimators are served."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory

from tfnb.core.dtypes import Array, DType
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dims, OpError, require
from tfnb.ops.registry import op
from tfnb.ops.support.arrays import full
from tfnb.ops.support.ragged_rows import lengths_to_splits, rows_to_sparse
from tfnb.ops.tensor_info import TensorInfo

_Record = Mapping[bytes, Any]
_KINDS = {"string": "bytes", "float32": "float", "int64": "int64"}


@cache
def _example_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="example.proto")
    field: Any = descriptor_pb2.FieldDescriptorProto
    one, many = field.LABEL_OPTIONAL, field.LABEL_REPEATED
    add = file.message_type.add
    add(name="Example").field.add(name="features", number=1, label=one, type_name="Features")
    add(name="Features").field.add(name="entries", number=1, label=many, type_name="Entry")
    entry, feature = add(name="Entry"), add(name="Feature", oneof_decl=[{"name": "kind"}])
    entry.field.add(name="key", number=1, label=one, type=field.TYPE_BYTES)
    entry.field.add(name="feature", number=2, label=one, type_name="Feature")
    for number, kind in enumerate(_KINDS.values(), 1):
        item = getattr(field, f"TYPE_{kind.upper()}")
        add(name=f"{kind}s").field.add(name="value", number=1, label=many, type=item)
        feature.field.add(name=kind, number=number, label=one, type_name=f"{kind}s", oneof_index=0)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Example"))


def _parse_record(data: bytes) -> _Record:
    try:
        entries = _example_class().FromString(data).features.entries
    except message.DecodeError:
        raise OpError(f"{data[:40]!r} is not a serialized tf.train.Example") from None
    return {entry.key: entry.feature for entry in entries if entry.feature.WhichOneof("kind")}


def _feature_values(record: _Record, key: bytes, dtype: DType) -> list[Any]:
    if key not in record:
        return []
    kind = record[key].WhichOneof("kind")
    require(kind == _KINDS[dtype], f"the feature {key!r} must be {dtype}, but is {kind}")
    return list(getattr(record[key], kind).value)


def _dense_feature(
    records: list[_Record], key: bytes, dtype: DType, shape: Shape, default: Array
) -> Array:
    """Returns one dense feature of every record as an array.

    A first dimension that is unknown is as long as the longest, and the default pads it.
    """
    dims = shape.dims or ()
    rows, whole = (
        [_feature_values(r, key, dtype) for r in records],
        [d for d in dims if d is not None],
    )
    size = math.prod(whole)
    if dims[:1] == (None,):
        require(all(len(row) % size == 0 for row in rows), f"{key!r} does not fill {shape}")
        longest = max(map(len, rows), default=0)
        result = full([len(rows), longest], default)
        for into, row in zip(result, rows, strict=True):
            into[: len(row)] = row
        return result.reshape(len(rows), longest // size, *whole)
    for at, record in enumerate(records):
        if key not in record:
            require(default.size, f"example {at} lacks the feature {key!r}, which has no default")
            rows[at] = default.ravel().tolist()
        count = len(rows[at])
        require(count == size, f"example {at} has {count} values for {key!r} instead of {size}")
    return np.array(rows, dtype.numpy).reshape(len(rows), *whole)


def _dims(
    serialized: TensorInfo,
    *rest: object,
    sparse_types: Sequence[DType],
    dense_shapes: Sequence[Shape],
    ragged_value_types: Sequence[DType] = (),
    op: str,
) -> list[Dims | None]:
    require(serialized.rank in (None, 0, 1), "the examples must be a scalar or a vector")
    batch = (
        serialized.dims if op.endswith("V2") else serialized.with_rank(0 if "Single" in op else 1)
    )
    rank = None if batch is None else len(batch) + 1
    sparse: list[Dims | None] = [(None, rank), (None,), (rank,)]
    dense = [None if batch is None or s.dims is None else batch + s.dims for s in dense_shapes]
    splits = batch[0] + 1 if batch and batch[0] is not None else None
    ragged = [(size,) for size in (None, splits) for _ in ragged_value_types]
    return [*(dims for dims in sparse for _ in sparse_types), *dense, *ragged]


def _keys_as_bytes(keys: Any) -> list[bytes]:
    return [
        key.encode() if isinstance(key, str) else np.asarray(key, object).item() for key in keys
    ]


@op("ParseExampleV2", shape=_dims)
def parse(
    serialized: Array,
    names: object,
    sparse_keys: Any,
    dense_keys: Any,
    ragged_keys: Any,
    defaults: list[Array],
    /,
    **attrs: Any,
) -> list[Any]:
    records = [_parse_record(data) for data in serialized.flat]

    def rows(keys: Any, types: str) -> list[list[list[Any]]]:
        pairs = zip(_keys_as_bytes(keys), attrs.get(types) or (), strict=True)
        return [[_feature_values(record, *pair) for record in records] for pair in pairs]

    sparse = [rows_to_sparse(found) for found in rows(sparse_keys, "sparse_types")]
    ragged = rows(ragged_keys, "ragged_value_types")
    stated = (attrs.get(name) or () for name in ("Tdense", "dense_shapes"))
    dense = [
        _dense_feature(records, *f)
        for f in zip(_keys_as_bytes(dense_keys), *stated, defaults, strict=True)
    ]
    if not serialized.ndim:
        sparse = [[indices[:, 1:], values, shape[1:]] for indices, values, shape in sparse]
        dense = [values[0, ...] for values in dense]
    return [
        *(parts[at] for at in range(3) for parts in sparse),
        *dense,
        *(rows_to_sparse(found)[1] for found in ragged),
        *(lengths_to_splits(list(map(len, found))) if serialized.ndim else [] for found in ragged),
    ]


@op("ParseExample", shape=_dims)
def parse_batch(
    serialized: Array, names: Array, sparse: Any, dense: Any, defaults: list[Array], **attrs: Any
) -> list[Any]:
    return parse(serialized, names, sparse, dense, (), defaults, **attrs)


@op("ParseSingleExample", shape=_dims)
def parse_one(serialized: Array, defaults: list[Array], **attrs: Any) -> list[Any]:
    sparse, dense = (attrs.get(name) or () for name in ("sparse_keys", "dense_keys"))
    return parse(serialized, None, sparse, dense, (), defaults, **attrs)
