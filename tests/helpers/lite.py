"""Writes small `.tflite` files with LiteRT's own classes, and runs files in its interpreter."""

import flatbuffers
import numpy as np
import pytest
from flatbuffers import flexbuffers

schema = pytest.importorskip("ai_edge_litert.schema_py_generated")
interpreter = pytest.importorskip("ai_edge_litert.interpreter")


def table(kind, **fields):
    made = getattr(schema, f"{kind}T")()
    assert fields.keys() <= vars(made).keys()
    vars(made).update(fields)
    return made


def scaled(scale, zero_point=0, axis=0):
    scales = np.atleast_1d(np.float32(scale))
    zeros = np.broadcast_to(np.int64(zero_point), scales.shape).copy()
    return table("QuantizationParameters", scale=scales, zeroPoint=zeros, quantizedDimension=axis)


class Writer:
    """Builds a model. Tensors and ops go into the subgraph that was started last."""

    def __init__(self):
        self.model = table("Model", version=3, operatorCodes=[], subgraphs=[])
        self.model.buffers = [table("Buffer")]
        self.start("main")

    def start(self, name):
        self.graph = table("SubGraph", name=name, tensors=[], operators=[], inputs=[], outputs=[])
        self.model.subgraphs.append(self.graph)

    def tensor(self, name, shape, dtype="FLOAT32", data=None, **fields):
        if data is not None:
            fields["buffer"] = len(self.model.buffers)
            self.model.buffers.append(table("Buffer", data=np.frombuffer(bytes(data), np.uint8)))
        kind = getattr(schema.TensorType, dtype) if isinstance(dtype, str) else dtype
        made = table("Tensor", name=name, shape=list(shape), type=kind, hasRank=True, **fields)
        self.graph.tensors.append(made)
        return len(self.graph.tensors) - 1

    def constant(self, name, array, **fields):
        dtype = array.dtype.name.upper()
        return self.tensor(name, array.shape, dtype, array.tobytes(), **fields)

    def input(self, *arguments, **fields):
        self.graph.inputs.append(self.tensor(*arguments, **fields))
        return self.graph.inputs[-1]

    def output(self, *arguments, **fields):
        self.graph.outputs.append(self.tensor(*arguments, **fields))
        return self.graph.outputs[-1]

    def op(self, op, inputs, outputs, kind=None, custom=None, version=1, **options):
        """Adds a built-in op by its name or number, or a custom one by any other name."""
        number = op if isinstance(op, int) else getattr(schema.BuiltinOperator, op, None)
        code = table("OperatorCode", customCode=op if number is None else None, version=version)
        code.builtinCode = schema.BuiltinOperator.CUSTOM if number is None else number
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        made = table("Operator", inputs=inputs, outputs=outputs)
        made.opcodeIndex = len(self.model.operatorCodes)
        if kind:
            made.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            made.builtinOptions = table(kind, **options)
        if custom is not None:
            data = custom if isinstance(custom, bytes) else flexbuffers.Dumps(custom)
            made.customOptions = np.frombuffer(bytes(data), np.uint8)
        self.model.operatorCodes.append(code)
        self.graph.operators.append(made)

    def __bytes__(self):
        return packed(self.model)


def packed(model):
    builder = flatbuffers.Builder(0)
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def dense(weights=None, name="y"):
    """Returns a writer with one FULLY_CONNECTED op and its RELU, whose batch is open."""
    w, weights = Writer(), np.float32([[1, 2], [-3, 4], [5, 6]]) if weights is None else weights
    units, depth = weights.shape
    x = w.input("x", [1, depth], shapeSignature=[-1, depth])
    y = w.output(name, [1, units], shapeSignature=[-1, units])
    inputs = [x, w.constant("w", weights), -1]
    w.op("FULLY_CONNECTED", inputs, [y], "FullyConnectedOptions", fusedActivationFunction=1)
    return w


def four_bit(codes, scales):
    """Returns a writer whose FULLY_CONNECTED op has packed weights, with a scale for each row."""
    w, nibbles = Writer(), np.uint8(codes.ravel() & 15)
    pairs = nibbles[::2] | np.append(nibbles, np.uint8(0))[1::2][: len(nibbles[::2])] << 4
    weights = w.tensor("w", codes.shape, "INT4", pairs, quantization=scaled(scales))
    x = w.input("x", [1, codes.shape[1]], "INT8", quantization=scaled(1))
    y = w.output("y", [1, len(codes)], "INT8", quantization=scaled(0.5))
    w.op("FULLY_CONNECTED", [x, weights, -1], [y], "FullyConnectedOptions", version=10)
    return w


def block_sparse():
    """Returns a writer that spells out a 4×4 matrix of which two blocks of 2×2 are stored."""
    w = Writer()

    def indices(values):
        return table("Int32Vector", values=np.int32(values))

    rows = table("DimensionMetadata", denseSize=2)
    columns = table("DimensionMetadata", format=1, arraySegmentsType=1, arrayIndicesType=1)
    columns.arraySegments, columns.arrayIndices = indices([0, 1, 2]), indices([1, 0])
    sparsity = table("SparsityParameters", traversalOrder=[0, 1, 2, 3], blockMap=[0, 1])
    sparsity.dimMetadata = [rows, columns, rows, rows]
    stored = w.tensor("w", [4, 4], data=np.arange(1, 9, dtype="f4").tobytes(), sparsity=sparsity)
    w.op("DENSIFY", [stored], [w.output("y", [4, 4])])
    return w


def recurrent():
    """Returns a writer with an RNN of 3 units over 5 steps, whose state is a variable tensor."""
    w = Writer()
    inputs = [w.input("x", [1, 5, 2])]
    for name, shape in (("w", (3, 2)), ("u", (3, 3)), ("b", (3,))):
        inputs.append(w.constant(name, np.full(shape, 0.25, "f4")))
    inputs.append(w.tensor("state", [1, 3], isVariable=True))
    outputs = [w.output("y", [1, 5, 3])]
    w.op("UNIDIRECTIONAL_SEQUENCE_RNN", inputs, outputs, "SequenceRNNOptions")
    return w


def endless():
    """Returns a writer with a loop that runs for as long as its input is positive."""
    w = Writer()
    ends = [w.input("x", [])], [w.output("y", [])]
    w.op("WHILE", *ends, "WhileOptions", condSubgraphIndex=1, bodySubgraphIndex=2)
    w.start("test")
    zero = w.constant("zero", np.zeros((), "f4"))
    w.op("GREATER", [w.input("x", []), zero], [w.output("goes_on", [], "BOOL")])
    w.start("step")
    w.op("ABS", [w.input("x", [])], [w.output("next", [])])
    return w


def with_custom(op, options, name="y"):
    w = Writer()
    w.op(op, [w.input("x", [2])], [w.output(name, [2])], custom=options)
    return w


def samples():
    """Returns files that between them have most of what the reader handles."""
    custom = with_custom("Mine", {"n": 3, "deep": {"list": [1.5, 2.5], "mixed": [1, "a"]}})
    words = Writer()
    words.output("words", [2], "STRING", np.int32([2, 16, 17, 19]).tobytes() + b"abc")
    signed = dense()
    ends = {side: [table("TensorMap", name=side)] for side in ("inputs", "outputs")}
    ends["outputs"][0].tensorIndex = 1
    signed.model.signatureDefs = [table("SignatureDef", signatureKey="serve", **ends)]
    signed.model.metadata = [table("Metadata", name="min_runtime_version", buffer=1)]
    narrow = four_bit(np.arange(-8, 8).reshape(2, 8), [0.5, 1])
    return list(map(bytes, (signed, narrow, block_sparse(), recurrent(), endless(), custom, words)))


def mutated(content, chance):
    """Returns a well-formed file in which a few fields have other values, or ops other codes."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    tables = [model]
    for found in tables:
        values = (
            v for value in vars(found).values() for v in (value if type(value) is list else [value])
        )
        tables += [value for value in values if hasattr(value, "Pack")]
    for found in chance.choices(tables, k=chance.randint(1, 3)):
        if not vars(found):
            continue
        name, value = chance.choice(list(vars(found).items()))
        number = chance.choice([-1, 0, 1, 2, 3, 5, 2**31 - 1, chance.randrange(210)])
        if isinstance(found, schema.OperatorCodeT):
            found.builtinCode, found.deprecatedBuiltinCode = chance.randrange(212), 0
        elif isinstance(value, bytes):
            setattr(found, name, chance.choice([b"", b"x", b"a:1", b"^y", b"a;b", b"While", None]))
        elif isinstance(value, np.ndarray):
            items = value.tolist()
            items[(at := chance.randint(0, len(items))) : at + 1] = [number] * chance.randrange(3)
            setattr(found, name, np.array(items).astype(value.dtype))
        elif isinstance(value, list) and value:
            value[chance.randrange(len(value))] = chance.choice(value)
        elif isinstance(value, int | float):
            setattr(found, name, type(value)(number))
    return packed(model)


def litert(content, *inputs, **settings):
    """Runs a model in this process, and returns the interpreter."""
    made = interpreter.Interpreter(model_content=bytes(content), **settings)
    indices = [details["index"] for details in made.get_input_details()]
    for index, value in zip(indices, inputs, strict=True):
        made.resize_tensor_input(index, value.shape)
    made.allocate_tensors()
    for index, value in zip(indices, inputs, strict=True):
        made.set_tensor(index, value)
    made.invoke()
    return made


def result(content, *inputs):
    """Returns LiteRT's first output for a model."""
    made = litert(content, *inputs)
    return made.get_tensor(made.get_output_details()[0]["index"])
