"""Holds the graph and the helpers that several targets share."""

from functools import cache
from pathlib import Path

import tfnb

NOTATION = """\
def f(a: float32): return Neg(a)
x = Placeholder(dtype=tf.float32, shape=[None, 4], name="in/x", device="/cpu:0")
a, b = Split(1, Mul(x, [0.5, -inf, 2, 3e9]))
top = TopKV2(ConcatV2([f(a), b], 1), 2, sorted=True)
i = Merge([top.values, later])
later = NextIteration(i[0], control_inputs=[Const([[b"a"], ["b"]]), Const(1+2j)])
c = Conv2D(x, Const([1], dtype=float32), strides=[1, 1, 1, 1], padding=SAME)
w = While([x], cond=f, body=f)
"""
# Separates the parts of an input, such as records that get their checksums from the target.
BETWEEN = b"<|>"


@cache
def graph() -> tfnb.Graph:
    """Returns a small graph with most kinds of attribute, a function and a cycle."""
    return tfnb.parse(NOTATION)


def as_text(data: bytes) -> str:
    """Returns an input as the text that a user might have typed."""
    return data.decode(errors="replace")


def read_all(loaded: tfnb.Graph) -> None:
    """Decodes all that a graph leaves until it is used."""
    loaded.to_proto()
    for node in loaded:
        for value in node.attrs.values():
            if isinstance(value, tfnb.Tensor):
                value.numpy()


def read_checkpoint(parts: list[bytes], file: Path) -> None:
    """Writes a header, and then keys and values in turn, as a table. Reads it as a checkpoint."""
    from tfnb.io.checkpoint import table

    records = [(b"", parts[0]), *zip(parts[1::2], parts[2::2], strict=False)]
    file.write_bytes(b"".join(table.encode(r for r in records if r[0] < b"\xff")))
    dict(tfnb.load_checkpoint(file))
