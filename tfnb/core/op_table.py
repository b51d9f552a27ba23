"""The ops and CPU kernels of one TensorFlow version, read from generated data.

`docs/op-tables.md` describes the format.
"""

import base64
import gzip
import json
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from tfnb import proto, spelling
from tfnb.core.attrs import FunctionRef
from tfnb.core.dtypes import DType
from tfnb.core.op_signature import Arg, AttrSpec, OpSignature
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError

FORMAT = "tfnb-op-table"
FORMAT_VERSION = 1
# Newest first: the first table that knows an op speaks for it.
SHIPPED = ("2.22", "1.15")
_WRONG_VALUE = (AttributeError, DecodeError, KeyError, OverflowError, TypeError, ValueError)


@dataclass(frozen=True, slots=True)
class Kernel:
    """A kernel that runs on a CPU, for nodes whose attributes meet its constraints.

    Attributes:
        class_name: Its C++ class, or "" if TensorFlow would not tell.
        is_fallback: Registered for any device, so used only where no CPU kernel matches.
    """

    class_name: str
    constraints: Mapping[str, tuple[Any, ...]]
    label: str
    priority: int
    is_fallback: bool


class OpTable:
    """One TensorFlow's ops. An entry is decoded when it is asked for, and may be JSON till then."""

    def __init__(self, data: Mapping[str, Any], label: str) -> None:
        self._label = label
        self.version: str = data["tensorflow"]
        self._ops: Mapping[str, Any] = data["ops"]

    @staticmethod
    def read(path: Path) -> "OpTable":
        """Reads a table from a file, or raises if the file is not a table that tfnb can read."""
        writer = spelling.function("export_op_table")
        wrong = TfnbError(f"{path} is not an op table, which is gzipped JSON; {writer} writes one")
        try:
            data = json.loads(gzip.decompress(path.read_bytes()))
        except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, RecursionError):
            raise wrong from None
        except OSError as error:
            raise TfnbError(f"cannot read {path}: {error.strerror}") from None
        if not isinstance(data, dict) or data.get("format") != FORMAT:
            raise wrong
        if data.get("format_version") != FORMAT_VERSION:
            raise TfnbError(
                f"{path} is an op table of format version {data.get('format_version')}, and this "
                f"tfnb reads version {FORMAT_VERSION}; upgrade tfnb"
            )
        if not (isinstance(data.get("tensorflow"), str) and isinstance(data.get("ops"), dict)):
            raise wrong
        return OpTable(data, str(path))

    @property
    def ops(self) -> Collection[str]:
        """The names of all its ops."""
        return self._ops.keys()

    def signature(self, op: str) -> OpSignature | None:
        """Returns an op's signature, or None if this TensorFlow lacks the op."""
        if op not in self._ops:
            return None
        with self._decoding(op) as entry:
            return OpSignature(
                op,
                tuple(map(_arg, entry["inputs"])),
                tuple(map(_arg, entry["outputs"])),
                {attr["name"]: _attr_spec(attr) for attr in entry["attrs"]},
                entry["stateful"],
            )

    def kernels(self, op: str) -> list[Kernel]:
        """Returns an op's CPU kernels, or none if this TensorFlow lacks the op."""
        if op not in self._ops:
            return []
        with self._decoding(op) as entry:
            return list(map(_kernel, entry["kernels"]))

    @contextmanager
    def _decoding(self, op: str) -> Iterator[Mapping[str, Any]]:
        """Gives an op's entry to a block, and explains a value that is missing or wrong in it."""
        try:
            entry = self._ops[op]
            yield json.loads(entry) if isinstance(entry, bytes) else entry
        except _WRONG_VALUE as error:
            reason = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise TfnbError(f"the entry for {op} in {self._label} is damaged: {reason}") from None


def serialize(version: str, ops: Mapping[str, Any]) -> bytes:
    """Returns the file for one TensorFlow's ops: gzipped JSON, with a line for each op."""
    dumps = partial(json.dumps, sort_keys=True, separators=(",", ":"))
    head = dumps({"format": FORMAT, "format_version": FORMAT_VERSION, "tensorflow": version})
    lines = ",\n".join(f"{dumps(op)}:{dumps(ops[op])}" for op in sorted(ops))
    return gzip.compress(f'{head[:-1]},"ops":{{\n{lines}\n}}}}'.encode(), mtime=0)


@cache
def shipped_table(version: str) -> OpTable:
    """Returns the table that comes with tfnb for one of the versions in `SHIPPED`.

    It parses only the lines of the ops that are used. Parsing all would slow every command's start.
    """
    path = Path(__file__).with_name("tables") / f"tensorflow-{version}.json.gz"
    head, *lines, tail = gzip.decompress(path.read_bytes()).split(b"\n")
    pairs = (line.removesuffix(b",").split(b":", 1) for line in lines)
    ops = {name.decode().strip('"'): entry for name, entry in pairs}
    return OpTable(json.loads(head + tail) | {"ops": ops}, str(path))


@cache
def find_signature(op: str) -> OpSignature | None:
    """Returns an op's signature in the newest shipped TensorFlow that has it."""
    return next(filter(None, (shipped_table(version).signature(op) for version in SHIPPED)), None)


def known_ops() -> list[str]:
    """Returns the sorted names of the ops in any shipped table."""
    return sorted({op for version in SHIPPED for op in shipped_table(version).ops})


def _kernel(entry: Mapping[str, Any]) -> Kernel:
    if not isinstance(entry["class"], str):
        raise TypeError("a kernel's class is not text")
    return Kernel(
        entry["class"],
        {name: tuple(values) for name, values in entry.get("constraints", {}).items()},
        entry.get("label", ""),
        int(entry.get("priority", 0)),
        entry.get("fallback", False),
    )


def _arg(entry: Mapping[str, Any]) -> Arg:
    return Arg(
        entry["name"],
        DType(entry["dtype"]) if "dtype" in entry else None,
        entry.get("type_attr", ""),
        entry.get("number_attr", ""),
        entry.get("type_list_attr", ""),
        entry.get("ref", False),
    )


def _attr_spec(entry: Mapping[str, Any]) -> AttrSpec:
    kind = entry["kind"]
    item_kind = kind.removeprefix("list(").removesuffix(")")
    default = None
    if "default" in entry:
        if kind == item_kind:
            default = _value(kind, entry["default"])
        else:
            default = tuple(_value(item_kind, item) for item in entry["default"])
    allowed = tuple(_value(item_kind, item) for item in entry.get("allowed", ()))
    return AttrSpec(kind, default, allowed, entry.get("minimum"))


def _value(kind: str, value: Any) -> Any:
    """Decodes one attribute value of that kind from the table's JSON."""
    match kind:
        case "type":
            return DType(value)
        case "float":
            return float(value)
        case "shape":
            return Shape(None if value is None else tuple(value))
        case "func":
            return FunctionRef(value)
        case "tensor":
            return Tensor(proto.TensorProto.FromString(base64.b64decode(value)))
    return value
