"""Makes a node inside a flat model's loop or branch fetchable, through a new output of that op."""

from tfnb.core import bodies, edits, names, ports, traits
from tfnb.core.attrs import FunctionRef
from tfnb.core.define import define
from tfnb.core.dtypes import DType
from tfnb.core.edits import Editor
from tfnb.core.function import Function
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError, warn

_VARIANT = DType("variant")
# These list a loop's or a branch's outputs, which are about to be more.
_STALE = ("_output_shapes", "_num_original_outputs")


def holders(graph: Graph, name: str) -> list[tuple[Node, str]]:
    """Returns the loops and branches around a node, outermost first, each with its part's label."""
    pending: list[tuple[Node, list[tuple[Node, str]]]] = [(node, []) for node in graph]
    seen: set[str] = set()
    for node, path in pending:
        if node.name == name:
            return path
        for label, target in bodies.parts(node).items():
            if target.name in graph.functions and target.name not in seen:
                seen.add(target.name)
                inner = graph.functions[target.name].nodes
                pending += [(other, [*path, (node, label)]) for other in inner]
    return []


def describe(holder: Node) -> str:
    """Returns "the loop 'name'" or "the branch 'name'"."""
    return f"the {'loop' if holder.op in traits.LOOP_OPS else 'branch'} {holder.name!r}"


def exposed(graph: Graph, name: str) -> Graph:
    """Returns a flat model with a top-level node that has the name and values of a nested one.

    They leave each loop and branch in an optional, which is empty if the node did not run.
    """
    path = holders(graph, name)
    dtypes = tuple(port.dtype for port in ports.output_ports(graph, graph[name]) or ())
    if not path or not dtypes or any(label == "cond" for _, label in path):
        where = f"the condition or the body of {describe(path[0][0])}" if path else "a function"
        raise TfnbError(f"{name!r} is inside {where}, and gives nothing that can be fetched")
    if loops := [holder for holder, _ in path if holder.op in traits.LOOP_OPS]:
        warn(f"{name!r} is inside {describe(loops[-1])}, so this is its value when it last ran")
    carrier = _Carrier(graph, name, dtypes)
    editor = Editor(graph)
    optional = carrier.out_of(editor, path, editor.add(f"{name}/nothing", "OptionalNone"))
    typed = {"output_types": dtypes, "output_shapes": (Shape(None),) * len(dtypes)}
    editor.put(Node(name, "OptionalGetValue", [optional], typed))
    return edits.clean_up(editor.graph().with_functions([*graph.library, *carrier.made]))


class _Carrier:
    """Rewrites the loops and branches around a node, so that each also gives that node's values."""

    def __init__(self, graph: Graph, name: str, dtypes: tuple[DType | None, ...]) -> None:
        self._graph, self._name, self._dtypes = graph, name, dtypes
        self._function_name = names.Namer(graph.functions)
        self.made: list[Function] = []

    def out_of(self, editor: Editor, path: list[tuple[Node, str]], carried: str) -> str:
        """Returns the optional with the node's values, in the graph where `path` starts.

        `carried` is the optional so far, which comes out again if the node does not run.
        """
        if not path:
            values = (names.join(self._name, port) for port in range(len(self._dtypes)))
            return editor.add(
                f"{self._name}/optional", "OptionalFromValue", *values, Toutput_types=self._dtypes
            )
        holder, own = editor[path[0][0].name], path[0][1]
        parts = {
            label: self._widened(target, label != "cond", path[1:] if label == own else None)
            for label, target in bodies.parts(holder).items()
        }
        keys = ("T",) if holder.op in traits.LOOP_OPS else ("Tin", "Tout")
        attrs = {key: (*holder.attrs[key], _VARIANT) for key in keys}
        if shapes := holder.attrs.get("output_shapes"):
            attrs["output_shapes"] = (*shapes, Shape(()))
        wider = bodies.with_parts(holder, parts).replace(
            inputs=[*holder.inputs, carried], attrs=attrs
        )
        editor.put(wider.without(*_STALE))
        return names.join(holder.name, len(holder.attrs[keys[-1]]))

    def _widened(
        self, target: FunctionRef, gives: bool, path: list[tuple[Node, str]] | None
    ) -> FunctionRef:
        """Adds a copy of a function that also takes an optional, and perhaps `gives` one.

        `path` leads on to the node, or is None for a function that does not hold it.
        """
        function = self._graph.function(target.name)
        body = bodies.body(self._graph, function)
        editor, signature = Editor(body), function.signature
        value = editor.add("carried", bodies.ARGUMENT, T=_VARIANT, index=len(signature.inputs))
        if gives:
            value = value if path is None else self.out_of(editor, path, value)
            editor.add("fetched", bodies.RESULT, value, T=_VARIANT, index=len(signature.outputs))
        name = self._function_name(target.name)
        self.made.append(define(name, editor.graph(), bodies.effects(body, function)))
        return FunctionRef(name)
