"""Finds and changes the names of nodes in a MetaGraphDef, outside its graph."""

from collections.abc import Callable
from contextlib import suppress

from google.protobuf.message import DecodeError

from tfnb import proto
from tfnb.core import limits, names, varint, wire
from tfnb.core.signature_def import name_fields

# Takes `node` or `node:port`, and returns what to write in its place.
Rename = Callable[[str], str]


def renamed(meta: proto.Message, rename: Rename) -> proto.Message:
    """Returns a copy of a meta graph with new names in its signatures, saver and collections."""
    meta = proto.copy(meta)
    for signature in meta.signature_def.values():
        for info in (*signature.inputs.values(), *signature.outputs.values()):
            _rename_tensor_info(info, rename)
    for asset in meta.asset_file_def:
        _rename_tensor_info(asset.tensor_info, rename)
    _rename_fields(meta.saver_def, "filename_tensor_name save_tensor_name restore_op_name", rename)
    for collection in meta.collection_def.values():
        if listed := collection.node_list.value:
            listed[:] = list(map(rename, listed))
        if stored := collection.bytes_list.value:
            stored[:] = [_renamed_bytes(item, rename, limits.NESTING) for item in stored]
        for packed in collection.any_list.value:
            with suppress(DecodeError):
                if packed.type_url.endswith(".AssetFileDef"):
                    asset = proto.AssetFileDef.FromString(packed.value)
                    _rename_tensor_info(asset.tensor_info, rename)
                    packed.value = asset.SerializeToString()
    return meta


def mentioned(meta: proto.Message | None) -> set[str]:
    """Returns every name in a meta graph that may be a node's."""
    found: set[str] = set()

    def note(tensor: str) -> str:
        found.add(names.node_of(tensor))
        return tensor

    if meta is not None:
        renamed(meta, note)
    return found


def _rename_tensor_info(info: proto.Message, rename: Rename) -> None:
    for _, holder, field in name_fields({"": info}):
        _rename_fields(holder, field, rename)


def _rename_fields(message: proto.Message, fields: str, rename: Rename) -> None:
    for field in fields.split():
        if old := getattr(message, field):
            setattr(message, field, rename(old))


def _renamed_bytes(data: bytes, rename: Rename, depth: int) -> bytes:
    """Returns a serialised message with new names in it, or other bytes as they are.

    Collections hold variables, queue runners and the contexts of loops, and do not say which. So
    each string at any depth is taken for a name.
    """
    try:
        found = list(wire.fields(wire.Span.of(data), 0, len(data))) if depth else []
    except wire.WireError:
        return data
    if not found or found[-1].end != len(data):
        return data
    pieces = []
    for field in found:
        old = new = data[field.start : field.end]
        if field.wire_type == wire.DELIMITED:
            text = old.decode(errors="replace")
            is_name = names.is_valid(names.node_of(text))
            new = rename(text).encode() if is_name else _renamed_bytes(old, rename, depth - 1)
        whole = data[field.head : field.end]
        pieces.append(whole if new == old else varint.delimited(field.number, new))
    return b"".join(pieces)
