"""Strings."""

import base64
import math
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array, DType
from tfnb.errors import escape_controls
from tfnb.ops.dims import Dims, broadcast, merge_shapes, normalize_axis, require
from tfnb.ops.families.reductions import reduction_dims
from tfnb.ops.registry import op
from tfnb.ops.support import regex
from tfnb.ops.support.arithmetic import is_integer, scalar_or_equal_dims, unchanged_dims, upcast
from tfnb.ops.support.arrays import check_strings, merge_leading_axes, size_in_bytes
from tfnb.ops.support.hashing import fingerprint64, murmur_hash64, siphash
from tfnb.ops.support.numerals import number_reader
from tfnb.ops.support.ragged_rows import rows_to_sparse
from tfnb.ops.tensor_info import TensorInfo

# An attribute is bytes only if it is not UTF-8.
Text = str | bytes
_ESCAPES = {code: f"\\{code:03o}" for code in (*range(32), 127)} | {
    ord(letter): f"\\{name}" for letter, name in zip("\n\r\t\"'\\", "nrt\"'\\", strict=True)
}


def as_bytes(text: Text) -> bytes:
    return text if isinstance(text, bytes) else text.encode(errors="surrogateescape")


def _as_str(text: Text) -> str:
    return text if isinstance(text, str) else text.decode(errors="surrogateescape")


def _map_elements(function: Callable[..., Any], *xs: Array) -> Array:
    return np.asarray(np.frompyfunc(function, len(xs), 1)(*xs), object)


@op("AsString", shape=unchanged_dims)
def as_string(
    x: Array, *, T: DType, precision: int, scientific: bool, shortest: bool, width: int, fill: str
) -> Array:
    has_fraction = T.is_floating or T.is_complex
    require(has_fraction or not (scientific or shortest or precision >= 0), f"{T} has no fraction")
    require(not (scientific and shortest), "it cannot be both scientific and shortest")
    require(fill in ("", " ", "+", "-", "0", "#"), f"it cannot fill with {fill!r}")
    check_strings(x.size * max(width, precision))
    if T == "bool":
        return _map_elements(lambda item: b"true" if item else b"false", x)
    if T == "string":
        return _map_elements(lambda item: item.rjust(width), x)
    letter = "d" if is_integer(x) else "g" if shortest else "e" if scientific else "f"
    digits = f".{precision}" if precision >= 0 else ""
    form = f"%{fill}{width if width > 0 else ''}{digits}{letter}".encode()
    if T.is_complex:
        return _map_elements(lambda item: b"(%s,%s)" % (form % item.real, form % item.imag), x)
    return _map_elements(lambda item: form % item, upcast(x))


@op("StringToNumber", shape=unchanged_dims)
def to_number(x: Array, *, out_type: DType) -> Array:
    return _map_elements(number_reader(out_type), x)


@op("StringJoin", shape=lambda xs: scalar_or_equal_dims(*xs))
def join(xs: list[Array], *, separator: Text) -> Array:
    glue, parts = as_bytes(separator), np.broadcast_arrays(*xs)
    check_strings(sum(size_in_bytes(x) - x.nbytes + len(glue) * x.size for x in parts))
    return _map_elements(lambda *items: glue.join(items), *xs)


@op("ReduceJoin", shape=reduction_dims)
def reduce_join(x: Array, axes: Array, *, keep_dims: bool, separator: Text) -> Array:
    """Joins strings along some axes. The axis that is named first is joined first."""
    chosen = [normalize_axis(axis, x.ndim) for axis in axes.ravel().tolist()]
    require(len(set(chosen)) == len(chosen), "an axis is named twice")
    check_strings(size_in_bytes(x) - x.nbytes + len(separator) * x.size)
    moved = np.moveaxis(x, chosen[::-1], range(-len(chosen), 0))
    kept = moved.shape[: x.ndim - len(chosen)]
    rows = merge_leading_axes(moved.reshape(*kept, math.prod(moved.shape[len(kept) :])), -1)
    result = np.array([as_bytes(separator).join(row) for row in rows], object).reshape(kept)
    return np.expand_dims(result, chosen) if keep_dims else result


@op("StringLower", "StringUpper", shape=unchanged_dims)
def change_case(x: Array, *, op: str, encoding: str) -> Array:
    require(encoding in ("", "utf-8"), f"the encoding must be utf-8 or none, not {encoding!r}")
    if not encoding:
        return _map_elements(bytes.lower if op == "StringLower" else bytes.upper, x)
    change = str.lower if op == "StringLower" else str.upper
    return _map_elements(lambda item: as_bytes(change(_as_str(item))), x)


@op("StringStrip", shape=unchanged_dims)
def strip(x: Array) -> Array:
    return _map_elements(bytes.strip, x)


@op("StringLength", shape=unchanged_dims)
def length(x: Array, *, unit: str) -> Array:
    return _map_elements(len, x if unit == "BYTE" else _map_elements(_as_str, x))


def _substring_dims(x: TensorInfo, start: TensorInfo, size: TensorInfo) -> Dims | None:
    return broadcast(x.dims, merge_shapes(start.dims, size.dims))


@op("Substr", shape=_substring_dims)
def substring(x: Array, starts: Array, sizes: Array, *, unit: str) -> Array:
    def cut(item: bytes, start: int, size: int) -> bytes:
        text = item if unit == "BYTE" else _as_str(item)
        require(abs(start) <= len(text), f"there is no position {start} in a string of {len(text)}")
        if size < 0:
            return item[start:] if unit == "BYTE" else b""
        return as_bytes(text[start:][:size])

    return _map_elements(cut, x, starts, sizes)


def _split_dims(x: TensorInfo, separator: TensorInfo) -> list[Dims]:
    x.with_rank(1, "the strings")
    separator.with_rank(0, "the separator")
    return [(None, 2), (None,), (2,)]


@op("StringSplit", shape=_split_dims)
def split_at_any(x: Array, delimiters: Array, *, skip_empty: bool) -> list[Any]:
    """Splits strings at any byte of the delimiters, or into bytes if there are none."""
    if not delimiters.item():
        return rows_to_sparse([re.findall(b".", item, re.DOTALL) for item in x])
    pattern = re.compile(b"[%s]" % re.escape(delimiters.item()))
    rows = [pattern.split(item) if item else [] for item in x]
    return rows_to_sparse([list(filter(None, row)) for row in rows] if skip_empty else rows)


@op("StringSplitV2", shape=_split_dims)
def split(x: Array, separator: Array, *, maxsplit: int) -> list[Any]:
    return rows_to_sparse([item.split(separator.item() or None, maxsplit or -1) for item in x])


@op("StaticRegexFullMatch", shape=unchanged_dims)
def static_match(x: Array, *, pattern: Text) -> Array:
    compiled = regex.compile_pattern(as_bytes(pattern))
    return _map_elements(lambda item: compiled.fullmatch(item) is not None, x)


@op("StaticRegexReplace", shape=unchanged_dims)
def static_replace(x: Array, *, pattern: Text, rewrite: Text, replace_global: bool) -> Array:
    replacer, size = regex.replacer(as_bytes(pattern), as_bytes(rewrite), replace_global), 0

    def counted(item: bytes) -> bytes:
        nonlocal size
        item = replacer(item)
        check_strings(size := size + len(item))
        return item

    return _map_elements(counted, x)


def _regex_dims(x: TensorInfo, *texts: TensorInfo) -> Dims | None:
    for text in texts:
        text.with_rank(0, "a pattern")
    return x.dims


@op("RegexFullMatch", shape=_regex_dims)
def match(x: Array, pattern: Array) -> Array:
    return static_match(x, pattern=pattern.item())


@op("RegexReplace", shape=_regex_dims)
def replace(x: Array, pattern: Array, rewrite: Array, *, replace_global: bool) -> Array:
    return static_replace(
        x, pattern=pattern.item(), rewrite=rewrite.item(), replace_global=replace_global
    )


@op("DecodeRaw", shape=lambda x: None if x.dims is None else (*x.dims, None))
def decode_raw(x: Array, *, out_type: DType, little_endian: bool) -> Array:
    size, *others = set(map(len, x.flat)) or {0}
    require(not others, "the strings must be equally long")
    count, rest = divmod(size, out_type.numpy.itemsize)
    require(not rest, f"{size} bytes are not a whole number of {out_type}")
    values = np.frombuffer(b"".join(x.flat), out_type.numpy).reshape(*x.shape, count)
    return values if little_endian else values.byteswap()


@op("EncodeBase64", shape=unchanged_dims)
def encode_base64(x: Array, *, pad: bool) -> Array:
    return _map_elements(
        lambda item: base64.urlsafe_b64encode(item).rstrip(b"" if pad else b"="), x
    )


@op("DecodeBase64", shape=unchanged_dims)
def decode_base64(x: Array) -> Array:
    def decode(item: bytes) -> bytes:
        digits = item.rstrip(b"=") if len(item) % 4 == 0 else item
        is_valid = re.fullmatch(rb"[\w-]*", digits) and len(digits) % 4 != 1
        require(is_valid, "a string is not in the base 64 of URLs")
        return base64.urlsafe_b64decode(digits + b"==")

    return _map_elements(decode, x)


@op("StringToHashBucket", "StringToHashBucketFast", shape=unchanged_dims)
def hash_bucket(x: Array, *, op: str, num_buckets: int) -> Array:
    require(num_buckets > 0, "there must be at least one bucket")
    hashed = fingerprint64 if op.endswith("Fast") else murmur_hash64
    return _map_elements(lambda item: hashed(item) % num_buckets, x)


@op("StringToHashBucketStrong", shape=unchanged_dims)
def hash_bucket_strong(x: Array, *, num_buckets: int, key: Sequence[int]) -> Array:
    require(num_buckets > 0 and len(key) == 2, "it needs a bucket, and a key of two numbers")
    return _map_elements(lambda item: siphash(item, *key) % num_buckets, x)


def _format_element(x: Array) -> str:
    """Returns one element as TensorFlow prints it.

    A float gets all its digits only if the few that its type guarantees would change it.
    """
    item = upcast(x).item()
    if isinstance(item, bytes):
        return '"' + _as_str(item).translate(_ESCAPES) + '"'
    if not isinstance(item, float | complex):
        return str(int(item))
    few, every = (15, 17) if x.dtype == np.float64 else (6, 9)
    text = f"{item:.{few}g}"
    return text if np.array(type(item)(text), x.dtype) == x else f"{item:.{every}g}"


def _format_tensor(x: Array, edge: int, depth: int = 0) -> str:
    """Shows `edge` items at each end of each axis, or all if it is negative."""
    if not x.ndim:
        return _format_element(x)
    is_cut = 0 <= 2 * edge < len(x)
    shown = [*range(edge), None, *range(len(x) - edge, len(x))] if is_cut else range(len(x))
    items = ("..." if at is None else _format_tensor(x[at, ...], edge, depth + 1) for at in shown)
    gap = "\n" * (x.ndim - 1) + " " * (depth + 1) if x.ndim > 1 else " "
    return f"[{gap.join(items)}]"


@op("StringFormat", shape=lambda xs: ())
def string_format(xs: list[Array], *, template: Text, placeholder: Text, summarize: int) -> bytes:
    first, *rest = _as_str(template).split(_as_str(placeholder))
    require(len(rest) == len(xs), f"its template has {len(rest)} places for {len(xs)} tensors")
    if summarize < 0:
        check_strings(sum(map(size_in_bytes, xs)))
    parts = (_format_tensor(x, summarize) + text for x, text in zip(xs, rest, strict=True))
    return as_bytes(first + "".join(parts))


@op("PrintV2", shape=lambda text: [], evaluated=False)
def print_line(text: Array) -> None:
    """Prints a line to stderr, whichever stream or file is named. It cannot steer the terminal."""
    print(escape_controls(_as_str(text.item())), file=sys.stderr)
