import struct

import numpy as np

from tests.helpers.op_cases import Case
from tests.helpers.op_cases.sparse import longs
from tests.helpers.op_cases.strings import texts
from tfnb.core.shape import Shape


def field(number, data):
    return bytes([number << 3 | 2, len(data)]) + data


def example(words=None, floats=None, ints=None):
    lists = {
        b"words": words and field(1, b"".join(field(1, word) for word in words)),
        b"floats": floats and field(2, field(1, struct.pack(f"<{len(floats)}f", *floats))),
        b"ints": ints and field(3, field(1, bytes(ints))),
    }
    entries = (field(1, key) + field(2, data) for key, data in lists.items() if data)
    return field(1, b"".join(field(1, entry) for entry in entries))


RECORDS = np.array(
    [example([b"a", b"\xff"], [1, 2], [3]), b"", example([b"c"], [4, 5, 6, 7], [8])], object
)


def parsed(records, sparse=(), dense=(), ragged=(), **options):
    """A dense feature is a key, a shape and a default. Any other is a key and a dtype."""
    keys = [texts([feature[0] for feature in kind]) for kind in (sparse, dense, ragged)]
    return Case(
        "ParseExampleV2",
        *(records, texts([]), *keys, [default for _, _, default in dense]),
        num_sparse=len(sparse),
        sparse_types=[dtype for _, dtype in sparse],
        ragged_value_types=[dtype for _, dtype in ragged],
        ragged_split_types=["int32"] * len(ragged),
        dense_shapes=[Shape(dims) for _, dims, _ in dense],
        **options,
    )


def cases(random):
    dense = [("ints", (), longs(9)), ("floats", (None, 2), np.float32(-1))]
    for records in (RECORDS, RECORDS[0, ...], RECORDS[:0]):
        yield parsed(records, [("words", "string"), ("absent", "int64")], dense)
        yield parsed(records, dense=dense[:1], ragged=[("words", "string"), ("floats", "float32")])
    for wrong in (("ints", (), longs([])), ("ints", (2,), longs([0, 0])), ("floats", (), longs(0))):
        yield parsed(RECORDS, dense=[wrong], fails=True)
    yield parsed(texts(["no example"]), dense=dense, fails=True)

    attrs = {"sparse_types": ["string"], "dense_shapes": [Shape(dims) for _, dims, _ in dense]}
    keys, defaults = ["ints", "floats"], [default for _, _, default in dense]
    yield Case(
        "ParseExample",
        RECORDS,
        texts([]),
        [texts("words")],
        list(map(texts, keys)),
        defaults,
        **attrs,
    )
    attrs |= {"num_sparse": 1, "sparse_keys": ["words"], "dense_keys": keys}
    for at in range(3):
        yield Case("ParseSingleExample", RECORDS[at, ...], defaults, **attrs)
