"""Unicode, n-grams and crossed features."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.ops.dims import Dims, dim_sum, require
from tfnb.ops.families.strings import Text, as_bytes
from tfnb.ops.registry import op
from tfnb.ops.support.arrays import check_indices, check_size, full
from tfnb.ops.support.hashing import combine_fingerprints, fingerprint64
from tfnb.ops.support.ragged_rows import lengths_to_splits, rows_to_sparse, split_rows
from tfnb.ops.tensor_info import TensorInfo


def _decode_dims(x: TensorInfo, *, op: str) -> list[Dims]:
    shapes: list[Dims] = [(dim_sum([x.size, 1]),), (None,)]
    return [*shapes, (None,)] if "Offsets" in op else shapes


@op("UnicodeDecode", "UnicodeDecodeWithOffsets", shape=_decode_dims)
def decode(
    x: Array,
    *,
    op: str,
    input_encoding: str,
    errors: str,
    replacement_char: int,
    replace_control_characters: bool,
) -> list[Any]:
    codec = re.sub(r"(?i)-?([BL]E)$", r"-\1", input_encoding)

    def characters(data: bytes) -> list[tuple[int, int]]:
        found, at = [], 0
        while at < len(data):
            try:
                text, end = data[at:].decode(codec), len(data)
            except UnicodeDecodeError as error:
                require(errors != "strict", f"a string is not {input_encoding}")
                text, end = data[at : at + error.start].decode(codec), at + error.end
            for letter in text:
                is_replaced = replace_control_characters and letter < " "
                if not (is_replaced and errors == "ignore"):
                    found.append((replacement_char if is_replaced else ord(letter), at))
                at += len(letter.encode(codec))
            if at < end and errors == "replace":
                found.append((replacement_char, at))
            at = end
        return found

    rows = list(map(characters, x.flat))
    codes, offsets = np.reshape([pair for row in rows for pair in row], (-1, 2)).T
    splits = lengths_to_splits(list(map(len, rows)))
    return [splits, codes, offsets] if "Offsets" in op else [splits, codes]


def _encode_dims(codes: TensorInfo, splits: TensorInfo) -> Dims:
    codes.with_rank(1, "the characters")
    return (dim_sum([*splits.with_rank(1, "the row splits"), -1]),)


@op("UnicodeEncode", shape=_encode_dims)
def encode(
    codes: Array, splits: Array, *, errors: str, output_encoding: str, replacement_char: int
) -> Array:
    def letter(code: int) -> str:
        if 0 <= code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF:
            return chr(code)
        require(errors != "strict", f"{code} is not a character")
        return chr(replacement_char) if errors == "replace" else ""

    texts = ("".join(map(letter, row)) for row in split_rows(codes, splits))
    return np.array([text.encode(output_encoding) for text in texts], object)


def _ngram_dims(words: TensorInfo, splits: TensorInfo) -> list[Dims]:
    words.with_rank(1, "the words")
    return [(None,), splits.with_rank(1, "the row splits")]


@op("StringNGrams", shape=_ngram_dims)
def ngrams(
    words: Array,
    splits: Array,
    *,
    separator: Text,
    ngram_widths: Sequence[int],
    left_pad: Text,
    right_pad: Text,
    pad_width: int,
    preserve_short_sequences: bool,
) -> list[Any]:
    def grams(row: list[bytes], width: int) -> list[bytes]:
        check_size([width, width + len(row)], words.dtype)
        margin = width - 1 if pad_width < 0 else min(pad_width, width - 1)
        row = [as_bytes(left_pad)] * margin + row + [as_bytes(right_pad)] * margin
        return [
            as_bytes(separator).join(row[at : at + width]) for at in range(len(row) - width + 1)
        ]

    rows = []
    for row in split_rows(words, splits):
        found = [gram for width in ngram_widths for gram in grams(row, width)] if words.size else []
        if preserve_short_sequences and row and not found:
            found = grams(row, len(row) + 2 * pad_width)
        rows.append(found)
    return [rows_to_sparse(rows)[1], lengths_to_splits(list(map(len, rows)))]


def _join_dims(x: TensorInfo, ids: TensorInfo, count: TensorInfo) -> Dims | None:
    if x.dims is None or ids.dims is None:
        return None
    return (count.scalar(), *x.dims[len(ids.dims) :])


@op("UnsortedSegmentJoin", shape=_join_dims)
def join_segments(x: Array, ids: Array, count: Array, *, separator: Text) -> Array:
    check_indices(ids, count.item(), "segment")
    result = full([count.item(), *x.shape[ids.ndim :]], np.array(b"", object))
    glue, seen = np.array(as_bytes(separator), object), set()
    for at, row in zip(ids.flat, x.reshape(ids.size, 1, *result.shape[1:]), strict=True):
        result[at : at + 1] += glue + row if at in seen else row
        seen.add(at)
    return result


@op("SparseCross", shape=lambda *inputs: [(None, 2), (None,), (2,)], evaluated=False)
def cross(
    indices: list[Array],
    values: list[Array],
    shapes: list[Array],
    dense: list[Array],
    *,
    hashed_output: bool,
    num_buckets: int,
    hash_key: int,
) -> list[Any]:
    batch = int(shapes[0][0]) if shapes else len(dense[0])
    check_size([batch], np.dtype(np.int64))
    columns = [
        split_rows(items, np.searchsorted(at[:, 0], np.arange(batch + 1)))
        for at, items in zip(indices, values, strict=True)
    ] + [items.tolist() for items in dense]

    def crossed(items: tuple[bytes | int, ...]) -> bytes | int:
        if not hashed_output:
            return b"_X_".join(x if isinstance(x, bytes) else b"%d" % x for x in items)
        codes = (fingerprint64(x) if isinstance(x, bytes) else x for x in items)
        return combine_fingerprints(hash_key, codes) % (num_buckets or 2**63 - 1)

    rows = list(zip(*columns, strict=True))
    check_size([int(sum(np.prod(list(map(len, r)), dtype=float) for r in rows))], np.dtype(object))
    return rows_to_sparse([list(map(crossed, itertools.product(*row))) for row in rows])
