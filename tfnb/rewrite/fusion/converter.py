"""Writes what TensorFlow Lite's converter needs: the custom op's OpDef, and the lines to run."""

import os
import re
import textwrap
from collections.abc import Sequence
from pathlib import PurePath

from google.protobuf import text_format

from tfnb import proto, spelling
from tfnb.analysis.inference import infer
from tfnb.core import attrs, names, op_table, ports, traits
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.errors import TfnbError
from tfnb.io import side_files
from tfnb.io.formats import writers
from tfnb.model.resolver import InputShapes, Resolver
from tfnb.rewrite.fusion.levels import levels_of
from tfnb.rewrite.fusion.shapes import Tensors

_OP_NAME = re.compile(r"[A-Z][A-Za-z0-9_]*(>[A-Z][A-Za-z0-9_]*)*")
_V1 = "tf.compat.v1.lite.TFLiteConverter"
_ATTR_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


def opdef(fused: Graph, op: str, is_stateful: bool = False) -> str:
    """Returns the OpDef, in text format, that fits every node with a custom op."""
    declared: dict[str, str] = {}
    inference = infer(fused)
    for level in levels_of(fused):
        tensors = Tensors(level, inference)
        for node in (node for node in level.graph if node.op == op):
            dtypes = [tensors.spec(tensor).dtype for tensor in node.inputs]
            declared.setdefault(_declaration(node, dtypes, is_stateful), node.name)
    if len(declared) > 1:
        first, second, *_ = declared.values()
        raise TfnbError(
            f"one declaration of {op!r} cannot fit both {first!r} and {second!r}, whose inputs, "
            "outputs or attributes differ; give each fusion an op of its own"
        )
    return next(iter(declared))


def _declaration(node: Node, inputs: Sequence[DType | None], is_stateful: bool) -> str:
    """Returns the OpDef for one node with inputs of those dtypes."""
    refusal = f"the op {node.op!r} cannot be declared to TensorFlow"
    if not _OP_NAME.fullmatch(node.op):
        raise TfnbError(
            f"{refusal}: its name has to start with a capital, and hold only letters, "
            "digits and underscores"
        )
    if op_table.find_signature(node.op):
        raise TfnbError(f"{refusal}, which has one of that name; pick another name")
    message = proto.FunctionDef(signature={"name": node.op, "is_stateful": is_stateful}).signature
    for at, (tensor, dtype) in enumerate(zip(node.inputs, inputs, strict=True)):
        if dtype is None:
            raise TfnbError(f"{refusal}, since the dtype of its input {tensor!r} is unknown")
        message.input_arg.add(name=f"input_{at}", type=dtype.number)
    for port in ports.stated_outputs(node) or ():
        message.output_arg.add(name=port.arg.name, type=port.dtype and port.dtype.number)
    arguments = {arg.name for arg in (*message.input_arg, *message.output_arg)}
    for name, value in node.attrs.items():
        if name.startswith("_"):
            continue
        if not _ATTR_NAME.fullmatch(name) or name in arguments:
            raise TfnbError(f"{refusal}, since an attribute cannot be called {name!r}")
        if value is None:
            raise TfnbError(f"{refusal}, since its attribute {name!r} has no value")
        # An empty list fits any type of list.
        message.attr.add(name=name, type=attrs.kind_of(value) if value != () else "list(int)")
    # One line for each input, output and attribute.
    return re.sub(r"\n(?= |})\s*", " ", text_format.MessageToString(message))


def converter_code(
    fused: Graph,
    op: str,
    declaration: str,
    graph_file: str | os.PathLike[str],
    opdef_file: str | os.PathLike[str] | None,
    input_shapes: InputShapes | None,
) -> str:
    """Returns the Python that converts a fused graph, once it is saved as `graph_file`."""
    path = os.path.expanduser(graph_file)
    file = PurePath(path)
    # Earlier fusions have to be declared too.
    nodes = (node for level in levels_of(fused) for node in level.graph)
    custom = (n.op for n in nodes if not fused.op_signature(n.op) and ports.stated_outputs(n))
    texts = {other: opdef(fused, other) for other in dict.fromkeys(custom) if other != op}
    declared = {
        name: f'"""\n{textwrap.indent(text, " " * 8)}    """'
        for name, text in {op: declaration, **texts}.items()
    }
    if opdef_file is not None:
        declared[op] = f"open({os.path.expanduser(opdef_file)!r}).read()"
    lines = [
        "import tensorflow as tf",
        "from tensorflow.lite.python.convert import register_custom_opdefs",
        "from tensorflow.lite.python.schema_py_generated import ModelT",
        "from tensorflow.python.framework import op_def_registry",
        "",
    ]
    for name, text in declared.items():
        lines += [
            f"if not op_def_registry.get({name!r}):  # Declaring it twice aborts Python.",
            f"    register_custom_opdefs([{text}])",
        ]
    if caution := shape_caution(fused, op, graph_file, input_shapes):
        lines += textwrap.wrap(f"Note: {caution}.", 96, initial_indent="# ", subsequent_indent="# ")
    if folder := _folder(path):
        target = str(folder.parent / f"{folder.name.strip('.') or 'fused'}.tflite")
        lines.append(f"converter = tf.lite.TFLiteConverter.from_saved_model({str(folder)!r})")
    else:
        target = str(file.with_suffix(".tflite")) if file.suffix != ".tflite" else f"{path}.tflite"
        lines += _graph_converter(fused, path, input_shapes)
    lines += [
        "converter.allow_custom_ops = True",
        "model = converter.convert()",
        f"with open({target!r}, 'wb') as file:",
        "    file.write(model)",
        "codes = ModelT.InitFromPackedBuf(model).operatorCodes",
        "print('Kernels to write:', [c.customCode.decode() for c in codes if c.customCode])",
    ]
    return "\n".join(lines) + "\n"


def shape_caution(
    fused: Graph, op: str, graph_file: str | os.PathLike[str], input_shapes: InputShapes | None
) -> str | None:
    """Says why the converter will know less of a custom op's output shapes than it could, if so."""
    resolver = Resolver(fused)
    stated, given = infer(fused).top, infer(fused, resolver.shapes(input_shapes)).top
    nodes = [node for level in levels_of(fused) for node in level.graph if node.op == op]
    fixing = f"run the pass {spelling.term('set_input_shapes')} before fusing"
    if any("_output_shapes" not in node.attrs for node in nodes):
        cure = f"{spelling.arguments(keep_shapes=True)} records them"
    elif _folder(os.path.expanduser(graph_file)):
        has_state = any(node.op in traits.VARIABLE_OPS for node in fused)
        way = "which this model needs for its variables" if has_state else "so write a .pb file"
        cure = f"it drops them from a SavedModel, {way}"
    elif any(given[tensor].dims is None for tensor in resolver.inputs(None)):
        cure = f"an input's rank is unknown, so {fixing}"
    elif any(
        None in (stated[node.name].dims or ()) and stated[node.name].dims != given[node.name].dims
        for node in nodes
        if node.name in fused.by_name
    ):
        cure = f"they are recorded for the graph's own input shapes, so {fixing}"
    else:
        return None
    return (
        f"the converter will not know all the shapes that {op} gives, and may then turn later "
        f"ops, such as Conv2D, into custom ops too; {cure}"
    )


def _folder(path: str) -> PurePath | None:
    """Returns the folder of a SavedModel, or None if a path is that of a GraphDef."""
    file = PurePath(path)
    if file.name in side_files.SAVED_MODELS:
        return file.parent
    return file if path.endswith(("/", os.sep)) or os.path.isdir(path) else None


def _graph_converter(fused: Graph, path: str, input_shapes: InputShapes | None) -> list[str]:
    """Returns the lines that make a converter for a GraphDef file.

    `from_frozen_graph` imports the graph, and TensorFlow then drops the recorded shapes. So it is
    used only where the converter's constructor cannot be: for an input of unknown rank.
    """
    resolver = Resolver(fused)
    inferred = infer(fused, resolver.shapes(input_shapes)).top
    inputs = {tensor: inferred[tensor].dims for tensor in map(names.plain, resolver.inputs(None))}
    outputs = f"outputs = {list(dict.fromkeys(map(names.plain, resolver.outputs(None))))!r}"
    if None in inputs.values():
        return [
            f"inputs = {list(inputs)!r}",
            outputs,
            f"converter = {_V1}.from_frozen_graph({path!r}, inputs, outputs)",
        ]
    reading = [f"graph = tf.compat.v1.GraphDef.FromString(open({path!r}, 'rb').read())"]
    if writers.is_text_name(PurePath(path)):
        reading = [
            "from google.protobuf import text_format",
            f"graph = text_format.Parse(open({path!r}).read(), tf.compat.v1.GraphDef())",
        ]
    shaped = [(t, [-1 if dim is None else dim for dim in dims or ()]) for t, dims in inputs.items()]
    return [
        *reading,
        f"inputs = {shaped!r}",
        outputs,
        f"converter = {_V1}(graph, None, None, inputs, outputs)",
    ]
