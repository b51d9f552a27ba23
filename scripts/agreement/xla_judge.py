"""Sets `readiness(model, "xla")` against tfcompile.

tfcompile gets a GraphDef as it is, with a config of the subject's inputs and outputs. It cannot
read a SavedModel, so of that it gets the bundle, in which every open dimension is 1.

It adds the group `inside`. With Placeholders for all inputs, many op cases are refused for a
trivial reason, such as a fed axis or a complex fetch, which would hide the limits of their kernels.
"""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from google.protobuf import text_format

import tfnb
from scripts.agreement.subjects import GROUPS, Subject, seeded_cases, with_placeholders, written
from tests.helpers.op_cases import Case
from tfnb import proto
from tfnb.core import names, ports
from tfnb.core.dtypes import DType
from tfnb.core.edits import Editor
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.targets.xla.compilation import resolve
from tfnb.targets.xla.table import table


def job(subject: Subject, folder: Path) -> dict[str, str]:
    """Writes the config, or the bundle, and returns the paths that tfcompile needs."""
    stem = folder / subject.name.replace("/", "_")
    if subject.path.is_dir():
        shutil.rmtree(stem, ignore_errors=True)
        tfnb.tfcompile_config(subject.path, input_shapes=_shapes(subject), bundle=stem)
        return {"graph": str(stem / "graph.pb"), "config": str(stem / "config.pbtxt")}
    config = proto.Tf2XlaConfig()
    for tensor, dims in subject.inputs.items():
        config.feed.add(id=_id(tensor), shape=Shape(tuple(dims)).to_proto())
    for tensor in subject.outputs:
        config.fetch.add(id=_id(tensor))
    path = Path(f"{stem}.config.pbtxt")
    path.write_text(text_format.MessageToString(config))
    return {"graph": str(subject.path), "config": str(path)}


def predict(subject: Subject) -> str:
    """Returns what tfnb expects of tfcompile."""
    outputs = list(subject.outputs)
    is_ready = tfnb.readiness(subject.path, "xla", None, outputs, _shapes(subject)).ok
    return "compiled" if is_ready else "refused"


def _shapes(subject: Subject) -> Mapping[str, Sequence[int]]:
    if not subject.path.is_dir():
        return subject.inputs
    return {
        names.join(*tensor): [1] if shape.dims is None else [dim or 1 for dim in shape.dims]
        for tensor, shape, _ in resolve(tfnb.load(subject.path), None, None, None).feeds
    }


def _id(tensor: str) -> dict[str, object]:
    return dict(zip(("node_name", "output_index"), names.split(tensor), strict=True))


def inside(folder: Path) -> Iterator[Subject]:
    """Yields the cases of the ops that XLA has, as such an op stands inside a model."""
    for name, case in seeded_cases():
        if case.op in table().ops:
            yield embedded(name, case, folder)


def embedded(name: str, seeded: Case, folder: Path) -> Subject:
    """Keeps the inputs that XLA wants constant, and casts the ends that C++ has no type for."""
    case = seeded.graph()
    op, editor = case["op"], Editor(with_placeholders(case))
    float32 = DType("float32")

    def needs_cast(dtype: DType) -> bool:
        return dtype.is_numeric and not dtype.is_quantized and dtype not in table().cpp_dtypes

    for tensor, port in zip(op.inputs, ports.input_ports(case, op), strict=True):
        node = editor[tensor]
        if port.arg.name in table().ops[op.op].constant_inputs:
            editor.put(case[node.name])
        elif node.op == "Placeholder" and needs_cast(port.dtype):
            fed = editor.put(node.replace(name=f"{node.name}/fed", attrs={"dtype": float32}))
            editor.put(Node(node.name, "Cast", [fed], {"SrcT": float32, "DstT": port.dtype}))
    outputs = [
        editor.add("fetched", "Cast", names.join("op", at), SrcT=port.dtype, DstT=float32)
        if needs_cast(port.dtype)
        else names.join("op", at)
        for at, port in enumerate(ports.output_ports(case, op))
    ]
    return written(f"{name}.inside", editor.graph(), folder)._replace(outputs=outputs)


GROUPS["inside"] = inside
