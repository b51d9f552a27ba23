"""Small graphs and helpers that several test files use."""

import json
import os
import struct
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import numpy as np
import pytest

from tfnb.core.builder import Builder
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.io.checksum import masked_crc

ROOT = Path(__file__).parents[2]
RESNET = ROOT / "tfnb" / "examples" / "tiny_resnet.pb"

TEXT = """\
# x + 1.5
node {
  name: "x"
  op: "Placeholder"
  attr { key: "dtype" value { type: DT_FLOAT } }
}
node {
  name: "one"
  op: "Const"
  attr { key: "dtype" value { type: DT_FLOAT } }
  attr { key: "value" value { tensor { dtype: DT_FLOAT tensor_shape {} float_val: 1.5 } } }
}
node {
  name: "sum"
  op: "Add"
  input: "x"
  input: "one"
  attr { key: "T" value { type: DT_FLOAT } }
}
versions { producer: 27 }
"""


def lacking(reason):
    """Skips a test that lacks something from outside, or in CI fails it."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def outside(variable):
    """Returns the folder that a variable names."""
    if not os.environ.get(variable):
        lacking(f"{variable} is not set")
    return Path(os.environ[variable])


def manifest(keep=lambda entry: entry["kind"] != "not_a_graph"):
    """Parametrizes a test, which also takes `corpus`, over the corpus's entries."""
    folder = os.environ.get("TFNB_CORPUS")
    entries = json.loads(Path(folder, "manifest.json").read_text()) if folder else None
    chosen = [entry for entry in entries if keep(entry)] if entries else [{"path": "unset"}]
    return pytest.mark.parametrize("entry", chosen, ids=lambda entry: entry["path"])


def sketch(*lines):
    """Makes a graph with no attributes from lines like `"sum Add x ^init"`."""
    nodes = []
    for name, op, *inputs in map(str.split, lines):
        data = [tensor for tensor in inputs if tensor[0] != "^"]
        controls = [tensor[1:] for tensor in inputs if tensor[0] == "^"]
        nodes.append(Node(name, op, data, control_inputs=controls))
    return Graph(nodes)


def record(data):
    length = struct.pack("<Q", len(data))
    return (
        length + struct.pack("<I", masked_crc(length)) + data + struct.pack("<I", masked_crc(data))
    )


def svg_texts(svg):
    """Parses the SVG, which proves it well formed, and returns the text that it shows."""
    return [text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def enter(box, text):
    """Types a text in a widget's box and presses Enter, as the page would report it."""
    box.value = text
    box.entered += 1


class Net(Builder):
    """Builds networks as Keras names them: a flat scope for each layer."""

    def image(self):
        return self.add("Placeholder", dtype="float32", shape=[1, 8, 8, 4], name="image")

    def conv(self, x, size=3, scope=None, stride=1):
        scope = scope or self.scope("conv2d")
        kernel = self.constant(np.ones((size, size, 4, 4), "float32"), name=f"{scope}/kernel")
        read = self.add("Identity", kernel, name=f"{scope}/kernel/read")
        strides = [1, stride, stride, 1]
        x = self.add("Conv2D", x, read, strides=strides, padding="SAME", name=f"{scope}/Conv2D")
        return self.add("Relu", x, name=f"{self.scope('activation')}/Relu")

    def scope(self, name):
        scope = self.unique(name)
        self._taken.add(scope)
        return scope


_ROWS = {"x_hold": [[1, 2, 3], [4, 5, 6]], "y_hold": [[7, 8], [9, 10], [11, 12]]}
_SQUARES = {"x_hold": [[1, 2], [3, 4]], "y_hold": [[5, 6], [7, 8]]}
# For each tfcompile test graph: its feeds, and its fetches' flat values.
KNOWN_RESULTS = [
    ("tfadd", {}, [[3]]),
    ("tfadd", {"x_const": [123], "y_const": [456]}, [[579]]),
    ("tfadd_with_ckpt", {"x_hold": [1]}, [[43]]),
    ("tfadd_with_ckpt_saver", {"x_hold": [1]}, [[43]]),
    ("tfgather", {"params": [1, 2, 3, 4], "indices": [1, 3]}, [[2, 4]]),
    ("tfmatmul", _ROWS, [[58, 64, 139, 154]]),
    ("tfmatmulandadd", _SQUARES, [[19, 22, 43, 50], [6, 8, 10, 12]]),
    ("tffunction", {}, [[3]]),
]
