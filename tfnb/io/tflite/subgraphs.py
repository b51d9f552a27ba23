"""Turns a `.tflite` file's subgraphs into nodes: one for each input, operator and constant."""

from dataclasses import dataclass, field

from tfnb.core import bodies, names
from tfnb.core.attrs import FunctionRef
from tfnb.core.lite import ops
from tfnb.core.node import Node
from tfnb.core.signature_def import TensorSpec
from tfnb.io.tflite import options
from tfnb.io.tflite.decoder import Decoder, Record, item
from tfnb.io.tflite.naming import NodeNamer
from tfnb.io.tflite.schema import built_in_ops, enum_name
from tfnb.io.tflite.tensors import Tensors, dtype_named


@dataclass
class Subgraph:
    """A subgraph as nodes.

    Attributes:
        tensors: The file's tables for its tensors.
        names: The name in the graph of each tensor that is in use, by its index.
        specs: The same with dtype and shape, for its inputs and outputs.
        inputs: The indices of its inputs.
        outputs: Those of its outputs.
    """

    tensors: list[Record]
    inputs: list[int]
    outputs: list[int]
    nodes: list[Node] = field(default_factory=list)
    names: dict[int, str] = field(default_factory=dict)
    specs: dict[int, TensorSpec] = field(default_factory=dict)

    def tensor(self, index: int) -> Record:
        """Returns a tensor's table, or raises if there is none."""
        return item(self.tensors, index, "tensor")

    def stored_name(self, index: int) -> str:
        """Returns the file's name for a tensor."""
        return self.tensor(index)["name"] or ""


class Converter:
    """A converter of the subgraphs of one file.

    Attributes:
        function_names: A name for each subgraph, by its index.
        called: The indices of the subgraphs that the converted operators refer to.
    """

    def __init__(self, decoder: Decoder, model: Record, tensors: Tensors) -> None:
        self._decoder, self._model, self._tensors = decoder, model, tensors
        self._ops = [_op_name(code) for code in model["operator_codes"]]
        # A node whose op is a function's name would be a call of it.
        unique = names.Namer([*self._ops, *ops.STAND_IN_OPS])
        self.function_names = [
            unique(subgraph["name"] or f"subgraph_{at}")
            for at, subgraph in enumerate(model["subgraphs"])
        ]
        self.called: set[int] = set()

    def convert(self, index: int, namer: NodeNamer, *, is_function: bool) -> Subgraph:
        """Returns a subgraph's nodes. A function's have its arguments first and results last."""
        stored = item(self._model["subgraphs"], index, "subgraph")
        contents = self._decoder.contents
        found = Subgraph(stored["tensors"], contents(stored["inputs"]), contents(stored["outputs"]))
        for at, tensor in enumerate(found.inputs):
            self._add_input(found, namer, tensor, at if is_function else None)
        given = [[t for t in contents(op["outputs"]) if t != -1] for op in stored["operators"]]
        named = self._names(found, namer, stored["operators"], given)
        for at, outputs in reversed(list(enumerate(given))):  # In case an op is out of order.
            for port, tensor in enumerate(outputs):
                if tensor not in found.specs:
                    found.names[tensor] = names.join(named[at], port)
        for at, operator in enumerate(stored["operators"]):
            self._add_operator(found, namer, operator, named[at], given[at])
        for at, tensor in enumerate(found.outputs):
            name = self._source(found, namer, tensor, "constant")
            record = found.tensor(tensor)
            spec = TensorSpec(name, dtype_named(record["type"]), self._tensors.shape(record))
            found.specs.setdefault(tensor, spec)
            if is_function:
                attrs = {"T": spec.dtype, "index": at}
                found.nodes.append(Node(namer.unique("result"), bodies.RESULT, [name], attrs))
        return found

    def _names(
        self, found: Subgraph, namer: NodeNamer, operators: list[Record], given: list[list[int]]
    ) -> dict[int, str]:
        """Returns each operator's name by its index. `given` has the outputs of each.

        An op that only unpacks a constant is named as constants are, after its first reader.
        """
        kinds, taken = [], []
        computed, unpacking = set(found.inputs), []
        for at, operator in enumerate(operators):
            item(self._model["operator_codes"], operator["opcode_index"], "operator code")
            kinds.append(self._ops[operator["opcode_index"]])
            taken.append(self._decoder.contents(operator["inputs"]))
            if kinds[at] in ops.UNPACKING_OPS and given[at] and computed.isdisjoint(taken[at]):
                unpacking.append(at)
            else:
                computed.update(given[at])
        # An output's name is claimed before those of the steps that lead to it.
        results, late = set(found.outputs), set(unpacking)
        others = (at for at in range(len(operators)) if at not in late)
        named: dict[int, str] = {}
        read_as: dict[int, str] = {}
        for at in (*sorted(others, key=lambda at: results.isdisjoint(given[at])), *unpacking[::-1]):
            stored = found.stored_name(given[at][0]) if given[at] else ""
            fallback = read_as.get(given[at][0], "") if at in late else ""
            named[at] = namer(stored, fallback or kinds[at].lower(), is_constant=bool(fallback))
            for port, index in zip(
                ops.input_names(kinds[at], len(taken[at])), taken[at], strict=True
            ):
                read_as.setdefault(index, f"{named[at]}/{port}")
        return named

    def _add_input(self, found: Subgraph, namer: NodeNamer, index: int, place: int | None) -> None:
        """Adds a Placeholder, or the argument at a `place` among a function's."""
        tensor, name = found.tensor(index), namer(found.stored_name(index), "input")
        dtype, shape = dtype_named(tensor["type"]), self._tensors.shape(tensor, is_input=True)
        attrs = self._tensors.attrs(found.tensors, [tensor]) | {"_output_shapes": (shape,)}
        if place is None:
            node = Node(name, "Placeholder", (), attrs | {"dtype": dtype, "shape": shape})
        else:
            node = Node(name, bodies.ARGUMENT, (), attrs | {"T": dtype, "index": place})
        found.nodes.append(node)
        found.names[index], found.specs[index] = name, TensorSpec(name, dtype, shape)

    def _source(self, found: Subgraph, namer: NodeNamer, index: int, fallback: str) -> str:
        """Returns a tensor's name, after adding a constant for it if no node gives it."""
        if index not in found.names:
            tensor = found.tensor(index)
            name = found.names[index] = namer(found.stored_name(index), fallback, is_constant=True)
            attrs = self._tensors.attrs(found.tensors, [tensor]) | self._tensors.constant(tensor)
            found.nodes.append(Node(name, "Const", (), attrs))
        return found.names[index]

    def _add_operator(
        self, found: Subgraph, namer: NodeNamer, operator: Record, name: str, given: list[int]
    ) -> None:
        """Adds an operator's node, after those of the constants that it is the first to read."""
        op, decoder = self._ops[operator["opcode_index"]], self._decoder
        code = self._model["operator_codes"][operator["opcode_index"]]
        indices = decoder.contents(operator["inputs"])
        # An optional input that is left out has the index -1.
        ports = zip(ops.input_names(op, len(indices)), indices, strict=True)
        taken = {port: index for port, index in ports if index != -1}
        inputs = [self._source(found, namer, t, f"{name}/{port}") for port, t in taken.items()]
        outputs = list(map(found.tensor, given))
        attrs = options.custom(decoder, operator, op)
        attrs |= options.built_in(decoder, operator, self._function)
        attrs |= self._tensors.attrs(found.tensors, outputs) | {
            "op_version": code["version"],
            ops.INPUT_NAMES: tuple(taken),
            "_output_types": tuple(dtype_named(tensor["type"]) for tensor in outputs),
            "_output_shapes": tuple(map(self._tensors.shape, outputs)),
        }
        if _builtin_name(code) == "CUSTOM":
            attrs[ops.IS_CUSTOM] = True
        for at, index in enumerate(decoder.contents(operator["intermediates"])):
            inner = self._tensors.attrs(found.tensors, [found.tensor(index)])
            attrs |= {f"intermediate_{at}.{k}": v for k, v in inner.items() if k[0] != "_"}
        found.nodes.append(Node(name, op, inputs, attrs))
        found.names |= {tensor: names.join(name, port) for port, tensor in enumerate(given)}

    def _function(self, index: int) -> FunctionRef:
        item(self._model["subgraphs"], index, "subgraph")
        self.called.add(index)
        return FunctionRef(self.function_names[index])


def _builtin_name(code: Record) -> str:
    """Returns the name of a built-in op. Codes over 127 are in a newer field than the others."""
    number = max(code["builtin_code"], code["deprecated_builtin_code"])
    return enum_name("BuiltinOperator", number) or f"BUILTIN_{number}"


def _op_name(code: Record) -> str:
    """Returns an op's name. A custom one is marked if it would pass for another kind of node."""
    if (name := _builtin_name(code)) != "CUSTOM" or not code["custom_code"]:
        return name
    name = code["custom_code"]
    is_taken = name in ops.STAND_IN_OPS or name in built_in_ops()
    return f"{name} (custom)" if is_taken else name
