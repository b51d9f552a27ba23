"""Turns variables into constants, and what handles them into what handles their values."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np

from tfnb.core import bodies, edits, names, ports, traits, walk
from tfnb.core.attrs import FunctionRef
from tfnb.core.define import define
from tfnb.core.dtypes import DType
from tfnb.core.edits import Editor
from tfnb.core.effects import is_effectful, without_idle_controls
from tfnb.core.function import Function
from tfnb.core.graph import Graph
from tfnb.core.inline import inline_calls, without_result_identities
from tfnb.core.names import TensorId
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError

_PASSING = ("Identity", "Enter", "Exit", "NextIteration", "Switch", "Merge")
_STALE = ("_output_shapes", "_read_only_resource_inputs", "_handle_shapes", "_handle_dtypes")


class NeedsVariable(TfnbError):
    """The graph would compute something else if a variable were a constant."""

    def __init__(self, message: str, variable: str) -> None:
        super().__init__(message)
        self.variable = variable


class SavedVariable(NamedTuple):
    """A variable, by its node's name, and its value."""

    name: str
    value: Tensor


class VariableConverter:
    """A converter that freezes a graph, and the bodies of its loops and branches.

    A variable for which `value_of` gives None stays as it is.

    Attributes:
        functions: The library, with the bodies that have been rewritten.
        dropped: The variables whose updates have been left out.
    """

    def __init__(self, graph: Graph, value_of: Callable[[str], Tensor | None]) -> None:
        self.functions: dict[str, Function] = dict(graph.functions)
        self.dropped: dict[str, None] = {}
        self._value_of = value_of
        self._bodies: dict[object, tuple[FunctionRef, list[str]]] = {}
        self._inside: list[str] = []

    def convert(
        self, graph: Graph, ends: Collection[str], given: Mapping[str, SavedVariable]
    ) -> tuple[Graph, list[str]]:
        """Returns the part that `ends` need, frozen, and the variables whose updates it lost.

        `given` are the arguments that stand for variables.
        """
        original = set(graph.by_name)
        graph = inline_calls(graph.with_functions(self.functions.values()), ends)
        graph = edits.needed_part(graph, ends)
        editor, held = Editor(graph), {(name, 0): saved for name, saved in given.items()}
        writes: dict[Node, list[str]] = {}
        reads: dict[Node, list[str]] = {}
        after = walk.consumers(graph)
        for node in walk.in_order(graph):
            taken = {at: held[k] for at, k in enumerate(map(names.split, node.inputs)) if k in held}
            if node.op in traits.VARIABLE_OPS:
                if value := self._value_of(node.name):
                    held[node.name, 0] = SavedVariable(node.name, value)
                    made = edits.constant(node.name, value)
                    editor.put(made.replace(control_inputs=node.control_inputs))
            elif node.op in traits.LOOP_OPS | traits.BRANCH_OPS:
                writes[node] = self._convert_control_flow(editor, graph, node, taken, held)
                reads[node] = [saved.name for saved in taken.values()]
            elif taken and (changed := _written_variables(graph, node, taken)):
                _drop_update(editor, node, changed[0], ends)
                writes[node] = changed
            elif taken and not _retype_pass_through(editor, graph, node, taken, held):
                _convert_read(editor, graph, node, taken)
                reads[node] = [saved.name for saved in taken.values()]
        graph = without_idle_controls(editor.graph().with_functions(self.functions.values()))
        graph = edits.needed_part(graph, ends)
        # A read that only fed the next update, as of a seed's state, has gone with that update.
        _refuse_later_reads(writes, {n: v for n, v in reads.items() if n.name in graph}, after)
        graph = without_result_identities(graph, original)
        lost = [name for changed in writes.values() for name in changed]
        self.dropped.update(dict.fromkeys(lost))
        return graph, lost

    def _convert_control_flow(
        self,
        editor: Editor,
        graph: Graph,
        node: Node,
        taken: dict[int, SavedVariable],
        held: dict[TensorId, SavedVariable],
    ) -> list[str]:
        """Freezes the functions of a loop or a branch, and returns the variables they wrote."""
        is_loop = node.op in traits.LOOP_OPS
        passed = {at - bodies.first_passed(node): saved for at, saved in taken.items()}
        parts, written = {}, []
        for label, target in bodies.parts(node).items():
            parts[label], lost = self._convert_body(graph, target, passed)
            written += lost
        if is_loop and written:
            raise NeedsVariable(
                f"the loop {node.name!r} changes variable {written[0]!r} as it runs", written[0]
            )
        key = "T" if is_loop else "Tin"
        dtypes = enumerate(node.attrs[key])
        changes: dict[str, object] = {
            key: tuple(passed[at].value.dtype if at in passed else t for at, t in dtypes)
        }
        if is_loop:
            held |= {(node.name, at): saved for at, saved in passed.items()}
            shapes = enumerate(node.attrs.get("output_shapes") or ())
            changes["output_shapes"] = tuple(
                Shape(passed[at].value.shape) if at in passed else shape for at, shape in shapes
            )
        editor.put(
            bodies.with_parts(node, parts)
            .replace(attrs=changes)
            .without(*(_STALE if passed else ()))
        )
        return written

    def _convert_body(
        self, graph: Graph, target: FunctionRef, passed: dict[int, SavedVariable]
    ) -> tuple[FunctionRef, list[str]]:
        """Adds a frozen copy of a function. Returns it, and the variables whose updates it lost."""
        key = (repr(target), *((at, saved.name) for at, saved in passed.items()))
        if key not in self._bodies:
            if target.name in self._inside:
                raise TfnbError(f"function {target.name!r} calls itself, so it cannot be frozen")
            function = graph.function(target.name)
            body = bodies.body(graph, function, target.attrs)
            given, nodes = {}, list(body)
            for at, saved in passed.items():
                given[nodes[at].name] = saved
                typed = {"T": saved.value.dtype, "_output_shapes": (Shape(saved.value.shape),)}
                nodes[at] = nodes[at].replace(attrs=typed)
            effects = bodies.effects(body, function)
            ends = bodies.boundary(body)
            self._inside.append(target.name)
            body, lost = self.convert(body.with_nodes(nodes), {*ends, *effects}, given)
            self._inside.pop()
            # An effect may have become a plain read, or a NoOp that waits for nothing.
            effects = [
                name
                for name in effects
                if body[name].control_inputs or is_effectful(body, body[name])
            ]
            name = names.unique(f"{target.name}_frozen", self.functions)
            body = edits.prune(body, [*ends, *effects])
            self.functions[name] = define(name, body, effects)
            self._bodies[key] = FunctionRef(name), lost
        return self._bodies[key]


def _written_variables(graph: Graph, node: Node, taken: dict[int, SavedVariable]) -> list[str]:
    """Returns the names of the variables that a node changes."""
    wanted = ports.input_ports(graph, node)
    if node.op in traits.REFERENCE_PASSING_OPS or node.op == "IsVariableInitialized":
        return []
    is_writing = node.op in traits.VARIABLE_UPDATE_OPS
    return [
        saved.name
        for at, saved in taken.items()
        if (port := ports.port_at(wanted, at))
        and (port.arg.is_ref or (is_writing and port.dtype == "resource"))
    ]


def _drop_update(editor: Editor, node: Node, variable: str, ends: Collection[str]) -> None:
    """Replaces an update of a variable by a NoOp, or raises if the outputs need its result."""
    is_read = any(
        node.name in map(names.node_of, reader.inputs) for reader in editor.readers(node.name)
    )
    if is_read or (node.name in ends and node.op in ("Assign", "AssignAdd", "AssignSub")):
        raise NeedsVariable(
            f"the outputs need {node.name!r}, which changes variable {variable!r}", variable
        )
    editor.put(Node(node.name, "NoOp", control_inputs=node.control_inputs))


def _refuse_later_reads(
    writes: dict[Node, list[str]], reads: dict[Node, list[str]], after: dict[Node, list[Node]]
) -> None:
    """Raises if a node reads a variable after an update that has been dropped."""
    for write, changed in writes.items():
        later = walk.reachable(after[write], after.__getitem__) if changed else ()
        for read in (node for node in reads if node in later):
            if shared := [name for name in reads[read] if name in changed]:
                raise NeedsVariable(
                    f"{read.name!r} reads variable {shared[0]!r} after {write.name!r} changes it",
                    shared[0],
                )


def _retype_pass_through(
    editor: Editor,
    graph: Graph,
    node: Node,
    taken: dict[int, SavedVariable],
    held: dict[TensorId, SavedVariable],
) -> bool:
    """Retypes a node that only hands a variable on, and says whether it is one."""
    op = node.op.removeprefix("Ref")
    if op == "IdentityN":
        dtypes = enumerate(node.attrs["T"])
        typed: object = tuple(taken[at].value.dtype if at in taken else t for at, t in dtypes)
        held |= {(node.name, at): s for at, s in taken.items() if node.attrs["T"][at] == "resource"}
    elif op in (*_PASSING, bodies.RESULT) and 0 in taken:
        if op == node.op and node.attrs.get("T") != "resource":
            return False
        typed = taken[0].value.dtype
        held |= {(node.name, port): taken[0] for port in range(1 + (op == "Switch"))}
    else:
        return False
    editor.put(node.replace(op=op, attrs={"T": typed}).without(*_STALE))
    return True


def _convert_read(
    editor: Editor, graph: Graph, node: Node, taken: dict[int, SavedVariable]
) -> None:
    """Replaces an op that reads a variable by the op that does the same with a constant."""
    saved = next(iter(taken.values()))
    dtype, stated = saved.value.dtype, node.attrs
    inputs, controls = list(node.inputs), list(node.control_inputs)
    attrs: dict[str, object]
    match node.op:
        case "ReadVariableOp":
            op, attrs = "Identity", {"T": dtype}
        case "VariableShape":
            op, attrs = "Shape", {"T": dtype, "out_type": stated.get("out_type", DType("int32"))}
        case "ResourceGatherNd":
            op, attrs = "GatherNd", {"Tparams": dtype, "Tindices": stated["Tindices"]}
        case "ResourceGather":
            batch_dims = stated.get("batch_dims", 0)
            axis = _constant_after(editor, f"{node.name}/axis", np.int32(batch_dims), node)
            op, inputs = "GatherV2", [*inputs, axis]
            attrs = {"Tparams": dtype, "Tindices": stated["Tindices"], "Taxis": DType("int32")}
            attrs["batch_dims"] = batch_dims
        case "VarIsInitializedOp" | "IsVariableInitialized":
            op, attrs = "Identity", {"T": DType("bool")}
            inputs = [_constant_after(editor, f"{node.name}/value", np.True_, node)]
        case "DisableCopyOnRead":
            op, attrs, inputs = "NoOp", {}, []
        case _:
            wanted = ports.input_ports(graph, node)
            if any(
                (port := ports.port_at(wanted, at)) and port.dtype == "resource" for at in taken
            ):
                raise NeedsVariable(
                    f"{node.name!r} ({node.op}) needs {saved.name!r} to stay a variable", saved.name
                )
            return
    editor.put(Node(node.name, op, inputs, attrs, control_inputs=controls, device=node.device))


def _constant_after(editor: Editor, name: str, value: object, reader: Node) -> str:
    """Adds a constant for a node to read, and returns its name.

    A constant has to wait for something in the loop or branch that its reader is in.
    """
    source = reader.inputs[0]
    if editor[source].op == "Switch":
        source = editor.add(f"{name}/taken", "Identity", source, T=editor[source].attrs["T"])
    made = edits.constant(editor.unique_name(name), value)
    return editor.put(made.replace(control_inputs=[names.node_of(source)]))
