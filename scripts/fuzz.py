"""Fuzzes one of tfnb's parsers. Any error other than TfnbError is a find.

    pip install atheris
    python scripts/fuzz.py wire -max_total_time=60 -artifact_prefix=/tmp/

Options are libFuzzer's. To repeat a find, give its file in their place. Give a folder to keep
the inputs that reach new code, so that the next run goes on from them.
"""

import importlib
import random
import re
import runpy
import struct
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

atheris = importlib.import_module("atheris")

with atheris.instrument_imports(include=["tfnb"]):
    import tfnb
    from tfnb import proto
    from tfnb.core import hollow
    from tfnb.io.checkpoint import table
    from tfnb.io.checksum import masked_crc
    from tfnb.io.formats import binary
    from tfnb.io.source import Source
    from tfnb.io.tflite import model  # noqa: F401  (`load` would import it too late to be watched.)
    from tfnb.rewrite.pipeline import syntax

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
GRAPH = tfnb.parse(NOTATION).to_proto().SerializeToString()
WORDS = (
    re.findall(r"\w+", NOTATION)
    + (
        f"None True 0 -1 1e999 {2**63} {10**400} 1j [] [[]] [[1],2] [None] () '' b'\\xff' "
        "string bool half qint8 resource variant bfloat16 uint8 T N value _x Pack Cast If "
        "'\\ud800' IdentityN NoOp NoOp() Const(1) Unpack num Tout np.nan *x x[0] -x"
    ).split()
)
# Checksums would stop nearly every mutation, so inputs are records that get theirs here.
BETWEEN = b"<|>"


def read_all(graph: tfnb.Graph) -> None:
    graph.to_proto()
    for node in graph:
        for value in node.attrs.values():
            if isinstance(value, tfnb.Tensor):
                value.numpy()


def wire(data: bytes, folder: Path) -> None:
    binary.LAZY_FILE_BYTES, hollow._MIN_BYTES = 0, 8
    read_all(tfnb.load(data))


def tflite(data: bytes, folder: Path) -> None:
    graph = tfnb.load(data[:4].ljust(4, b"\0") + b"TFL3" + data[8:])
    str(tfnb.summary(graph))
    str(tfnb.diagram(graph))
    for node in (*graph, *graph.library.nodes):
        node.to_proto()
    tfnb.weights(graph, functions=True)
    tfnb.shapes(graph)


@cache
def lite_helpers() -> dict[str, Any]:
    """Returns what the tests write `.tflite` files with, which needs the extra `dev`."""
    return runpy.run_path(str(Path(__file__).parents[1] / "tests/helpers/lite.py"))


def refilled(data: bytes, most: int, seed: int) -> bytes:
    """Changes whole fields of a `.tflite` file too, as few changed bytes leave it readable."""
    if seed % 2:
        with suppress(Exception):  # LiteRT's classes cannot read it, or refuse the new value.
            tfnb.load(data)  # They would not stop at a vector of billions.
            return bytes(lite_helpers()["mutated"](data, random.Random(seed))[:most])
    return bytes(atheris.Mutate(data, most))


def events(data: bytes, folder: Path) -> None:
    parts = (p for r in data.split(BETWEEN) for p in (struct.pack("<Q", len(r)), r))
    whole = b"".join(part + struct.pack("<I", masked_crc(part)) for part in parts)
    read_all(tfnb.load(whole[: -1 if len(data) % 7 == 0 else None]))


def checkpoint(parts: list[bytes], file: Path) -> None:
    records = [(b"", parts[0]), *zip(parts[1::2], parts[2::2], strict=False)]
    file.write_bytes(b"".join(table.encode(r for r in records if r[0] < b"\xff")))
    dict(tfnb.load_checkpoint(file))


def v1(data: bytes, folder: Path) -> None:
    checkpoint(data.split(BETWEEN), folder / "v1.ckpt")


def v2(data: bytes, folder: Path) -> None:
    values, _, index = data.partition(BETWEEN)
    (folder / "v2.data-00000-of-00001").write_bytes(values)
    checkpoint(index.split(BETWEEN), folder / "v2.index")


def blocks(data: bytes, folder: Path) -> None:
    """The last byte says whether the block is compressed."""
    block = data + struct.pack("<I", masked_crc(data))
    footer = (b"\0\0" + table._handle(0, block.ljust(5))).ljust(40, b"\0") + table.MAGIC
    list(table.Table(Source.of(block + footer, "the table")).records())


def notation(data: bytes, folder: Path) -> None:
    tfnb.parse(data.decode(errors="replace")).to_proto()


def transforms(data: bytes, folder: Path) -> None:
    syntax.parse(data.decode(errors="replace"))


def reworded(data: bytes, most: int, seed: int) -> bytes:
    """Swaps whole words, since few changes of single bytes leave Python's syntax whole."""
    chance, parts = random.Random(seed), re.split(rb"(\w+)", data)
    if len(parts) < 3 or chance.random() < 0.2:
        return bytes(atheris.Mutate(data, most))
    parts[chance.randrange(1, len(parts), 2)] = chance.choice(WORDS).encode()
    return b"".join(parts)[:most]


def seeds(folder: Path) -> dict[Callable[[bytes, Path], None], list[bytes]]:
    meta = proto.MetaGraphDef(graph_def=proto.GraphDef.FromString(GRAPH))
    trace = proto.RunMetadata(function_graphs=[{"pre_optimization_graph": GRAPH}])
    traced = {
        "metadata": {"plugin_data": {"plugin_name": "graph_run_metadata"}},
        "tensor": {"string_val": [trace.SerializeToString()]},
    }
    logged = [
        proto.Event(graph_def=GRAPH),
        proto.Event(meta_graph_def=meta.SerializeToString()),
        proto.Event(summary={"value": [traced]}),
    ]
    version = proto.Event(file_version="brain.Event:2").SerializeToString()
    saved = tfnb.save_checkpoint({"a": [[1.0, 2.0]], "s": ["x", "yz"]}, folder / "seed.ckpt")
    records = [part for record in table.Table(Source.open(saved)).records() for part in record]
    shape, values = {"dim": [{"size": 2}]}, b"\1\1\0\0\0\0ab"
    entries = [
        proto.BundleEntryProto(dtype=dtype, shape=shape, size=8, crc32c=masked_crc(values), **more)
        for dtype, more in ((1, {}), (7, {}), (21, {}), (1, {"slices": [{"extent": [{}]}]}))
    ]
    header = proto.BundleHeaderProto(num_shards=1).SerializeToString()
    return {
        wire: [
            GRAPH,
            meta.SerializeToString(),
            proto.SavedModel(meta_graphs=[meta]).SerializeToString(),
        ],
        tflite: lite_helpers()["samples"](),
        events: [version + BETWEEN + event.SerializeToString() for event in logged],
        v1: [BETWEEN.join(records[1:])],
        v2: [BETWEEN.join([values, header, b"a", entry.SerializeToString()]) for entry in entries],
        blocks: [table._encode_block([(b"a", b"\0\1")], 1)[:-4], b"\4\x0c\0\0\0\0\1"],
        notation: [text.encode() for text in (NOTATION, *NOTATION.splitlines())],
        transforms: [b"'a(op=Identity, shape=\"1,8\" b=1,-2) \\\n c # d'"],
    }


def main(name: str, options: list[str]) -> None:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        target, samples = {f.__name__: (f, s) for f, s in seeds(folder).items()}[name]
        (corpus := folder / "corpus").mkdir()
        for number, sample in enumerate(samples):
            (corpus / str(number)).write_bytes(sample)

        def attempt(data: bytes) -> None:
            with suppress(tfnb.TfnbError):
                target(data, folder)

        is_repeat = any(Path(option).is_file() for option in options)
        words = [sys.argv[0], *options, *([] if is_repeat else [str(corpus)])]
        mutator = {notation: reworded, tflite: refilled}.get(target)
        atheris.Setup(words, attempt, **({"custom_mutator": mutator} if mutator else {}))
        atheris.Fuzz()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
