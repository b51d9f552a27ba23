"""Lookup tables, such as a vocabulary or a list of labels, and the assets that fill them."""

import math
from typing import Any

import numpy as np

from tfnb.core import traits
from tfnb.core.dtypes import Array, DType
from tfnb.core.shape import Shape
from tfnb.ops.dims import Dims, OpError, merge_shapes, require
from tfnb.ops.registry import op
from tfnb.ops.state import Handle, State
from tfnb.ops.support import vocabulary
from tfnb.ops.tensor_info import HandleData, TensorInfo


class Table(Handle):
    """Holds a lookup table. `dims` is the shape of the value under each key."""

    def __init__(self, keys: DType, values: DType, dims: tuple[int, ...] = ()) -> None:
        self.dtypes, self.dims = (keys, values), dims
        self.entries: dict[Any, Any] | None = None
        # The keys that mark a dense table's unused rows.
        self.blanks: list[Any] = []

    def pairs(self, keys: Array, values: Array) -> list[tuple[Any, Any]]:
        require(values.size == keys.size * math.prod(self.dims), "each key needs one value")
        rows = values.reshape(keys.size, *self.dims).tolist()
        return list(zip(keys.ravel().tolist(), rows, strict=True))

    def fill(self, keys: Array, values: Array) -> None:
        entries: dict[Any, Any] = {}
        for key, value in self.pairs(keys, values):
            if key in entries and entries[key] != value:
                raise OpError(f"the key {key!r} has two values")
            if key not in self.blanks:
                entries[key] = value
        self.entries = entries


def _as_table(handle: Any) -> Table:
    if not isinstance(handle, Table):
        raise OpError("its first input is not a table")
    return handle


def _entries(handle: Any) -> dict[Any, Any]:
    entries = _as_table(handle).entries
    if entries is None:
        raise OpError("nothing in the graph fills its table")
    return entries


def _table_info(*blanks: TensorInfo, op: str, value_shape: Shape | None = None) -> TensorInfo:
    dims = () if value_shape is None else value_shape.dims
    return TensorInfo(
        () if op.endswith("V2") or op in traits.ANONYMOUS_TABLE_OPS else (2,),
        handle_data=HandleData(dims),
    )


@op(*sorted(traits.TABLE_OPS), shape=_table_info)
def hash_table(
    *blanks: Array,
    op: str,
    key_dtype: DType,
    value_dtype: DType,
    state: State,
    container: str = "",
    shared_name: str = "",
    value_shape: Shape | None = None,
) -> Any:
    """Returns the table of this name, and makes it on first use.

    A mutable one starts as the checkpoint has it, or else empty. A dense one takes the keys that
    mark its empty and deleted rows.
    """
    key, resources = (f"tables of {container}", shared_name or state.node), state.session.resources
    if key not in resources:
        require(all(blank.size == 1 for blank in blanks), "tfnb has no tables with vectors as keys")
        dims = () if value_shape is None else value_shape.dims or ()
        table = resources[key] = Table(key_dtype, value_dtype, tuple(dim or 0 for dim in dims))
        table.blanks = [blank.item() for blank in blanks]
        if op in traits.MUTABLE_TABLE_OPS:
            table.entries = {}
            if saved := state.session.saved_table(key[1]):
                table.fill(*saved)
    return resources[key]


def _check_keys_and_values(
    handle: TensorInfo, keys: TensorInfo, values: TensorInfo
) -> list[TensorInfo]:
    if handle.handle_data and handle.handle_data.dims == ():
        merge_shapes(keys.dims, values.dims)
    return []


@op(
    *("InitializeTable", "InitializeTableV2", "LookupTableImport", "LookupTableImportV2"),
    shape=_check_keys_and_values,
)
def initialize(handle: Any, keys: Array, values: Array) -> None:
    _as_table(handle).fill(keys, values)


@op("InitializeTableFromTextFile", "InitializeTableFromTextFileV2", shape=lambda handle, path: [])
def initialize_from_text(
    handle: Any,
    path: Array,
    *,
    key_index: int,
    value_index: int,
    vocab_size: int,
    delimiter: str,
    state: State,
    offset: int = 0,
) -> None:
    """Fills a table from the lines of one of the model's assets."""
    lines = vocabulary.lines(state.session.asset(path.item()), vocab_size)
    keys, values = (
        vocabulary.column(lines, index, dtype, delimiter, offset)
        for index, dtype in zip((key_index, value_index), _as_table(handle).dtypes, strict=True)
    )
    initialize(handle, keys, values)


@op("ReadFile", shape=lambda path: ())
def read_file(path: Array, *, state: State) -> bytes:
    """Returns the content of one of the model's assets."""
    return state.session.asset(path.item())


@op("LookupTableInsert", "LookupTableInsertV2", shape=_check_keys_and_values)
def insert(handle: Any, keys: Array, values: Array) -> None:
    _entries(handle).update(handle.pairs(keys, values))


@op("LookupTableRemoveV2", shape=lambda handle, keys: [])
def remove(handle: Any, keys: Array) -> None:
    for key in keys.ravel().tolist():
        _entries(handle).pop(key, None)


def _find_dims(handle: TensorInfo, keys: TensorInfo, default: TensorInfo) -> Dims | None:
    inner = handle.handle_data.dims if handle.handle_data else () if default.rank == 0 else None
    return None if inner is None or keys.dims is None else keys.dims + inner


@op("LookupTableFind", "LookupTableFindV2", shape=_find_dims)
def find(handle: Any, keys: Array, default: Array) -> Array:
    entries = _entries(handle)
    defaults = np.broadcast_to(default, keys.shape + handle.dims)
    found = [entries.get(*pair) for pair in handle.pairs(keys, defaults)]
    return np.array(found, default.dtype).reshape(defaults.shape)


def _export_dims(handle: TensorInfo) -> list[Dims | None]:
    inner = handle.handle_data.dims if handle.handle_data else None
    return [(None,), None if inner is None else (None, *inner)]


@op("LookupTableExport", "LookupTableExportV2", shape=_export_dims)
def export(handle: Any) -> list[Array]:
    entries = _entries(handle)
    keys, values = (dtype.numpy for dtype in handle.dtypes)
    rows = np.array(list(entries.values()), values).reshape(len(entries), *handle.dims)
    return [np.array(list(entries), keys), rows]


@op("LookupTableSize", "LookupTableSizeV2", shape=lambda handle: ())
def size(handle: Any) -> int:
    return len(_entries(handle))
