"""Applies a pass inside the functions of loops and branches.

A loop gets its weights as arguments, where a pass cannot see their values. So for the passes that
fold weights, each argument that is always one constant is first replaced by that constant.
"""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import replace

from tfnb.core import bodies, edits, names, traits
from tfnb.core.attrs import FunctionRef
from tfnb.core.define import define
from tfnb.core.edits import Editor
from tfnb.core.effects import acts
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.errors import TfnbError
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.workspace import Workspace

Pass = Callable[[Graph, PassContext], Graph]
# A function is rewritten for each set of constants that it is given, and nesting multiplies those.
_BODIES_PER_FUNCTION, _SPARE_BODIES = 4, 500


def everywhere(function: Pass, sees_constants: bool) -> Pass:
    """Returns a pass that applies another to a graph, and then in its loops and branches."""

    def apply(graph: Graph, context: PassContext) -> Graph:
        result = function(graph, context)
        if not (result.library and any(map(bodies.parts, result))):
            return result
        rewriter = _Rewriter(result, function, sees_constants)
        inner = rewriter.inside(result, context)
        if not rewriter.has_changed:
            return result
        return edits.clean_up(inner.with_functions(rewriter.functions.values()))

    return apply


class _Rewriter:
    """Applies one pass to the functions of a graph's loops and branches, at any depth."""

    def __init__(self, graph: Graph, function: Pass, sees_constants: bool) -> None:
        self.functions, self._pass = dict(graph.functions), function
        self.has_changed = False
        self._sees_constants = sees_constants
        everything = (*graph, *graph.library.nodes)
        self._users = Counter(n for node in everything for n in bodies.functions_used(graph, node))
        self._inside: list[str] = []
        self._done: dict[Hashable, Graph] = {}
        self._max_bodies = _BODIES_PER_FUNCTION * len(self.functions) + _SPARE_BODIES

    def inside(self, graph: Graph, context: PassContext) -> Graph:
        """Returns a graph or a body with the pass applied in its loops and branches."""
        work = Workspace(graph, context)
        for node in work:
            targets = bodies.parts(node).values()
            if not targets or any(t.name not in self.functions for t in targets):
                continue
            if any(target.name in self._inside for target in targets):
                continue
            try:
                self._rewrite(work, node)
            except TfnbError as error:
                context.decline(node, f"its functions stay as they are, since {error}")
        work.drop_orphans()
        return work.graph()

    def _rewrite(self, work: Workspace, node: Node) -> None:
        """Applies the pass to the functions of one loop or branch."""
        graph = work.original.with_functions(self.functions.values())
        old = {
            label: bodies.body(graph, graph.function(target.name), target.attrs)
            for label, target in bodies.parts(node).items()
        }
        constants = _constant_arguments(work, node, old) if self._sees_constants else {}
        new, effects = {}, {}
        for label, target in bodies.parts(node).items():
            listed = bodies.effects(old[label], graph.function(target.name))
            effects[label] = [
                n for n in listed if old[label][n].control_inputs or acts(graph, old[label][n])
            ]
            given = tuple((at, c.name, c.attrs["value"]) for at, c in constants.items())
            key = graph.function(target.name), repr(target), label == "body", given
            if key not in self._done:
                if len(self._done) >= self._max_bodies:
                    raise TfnbError("functions inside one another get too many sets of constants")
                self._inside.append(target.name)
                try:
                    arguments = old[label], effects[label], constants, label, work.context
                    self._done[key] = self._apply(*arguments)
                finally:
                    self._inside.pop()
            new[label] = self._done[key]
        if all(_same(old[label], new[label]) for label in old):
            return
        unused = [
            at
            for at in constants
            if not any(_reads(body, at, label) for label, body in new.items())
        ]
        if node.op in traits.LOOP_OPS:
            unused = [at for at in unused if at > max(work.ports_needed(node.name), default=-1)]
        parts = {}
        for label, target in bodies.parts(node).items():
            function = graph.function(target.name)
            waited = (name for n in bodies.results(new[label]) for name in n.control_inputs)
            is_own = all(self._users[name] == 1 for name in (*self._inside, target.name))
            name = target.name if is_own else names.unique(target.name, self.functions)
            parts[label] = define(
                name,
                _without_arguments(new[label], unused, label),
                dict.fromkeys([*effects[label], *waited]),
                None if unused else function,
            )
        self.functions |= {function.name: function for function in parts.values()}
        changed = bodies.with_parts(
            node, {label: FunctionRef(f.name) for label, f in parts.items()}
        )
        work.replace(node, _without_inputs(changed, unused))
        self.has_changed = True

    def _apply(
        self,
        body: Graph,
        effects: list[str],
        constants: Mapping[int, Node],
        label: str,
        outer: PassContext,
    ) -> Graph:
        """Returns a body after the pass, which sees `constants` in place of those arguments."""
        boundary = tuple(bodies.boundary(body))
        context = replace(
            outer, inputs=boundary, outputs=tuple(effects), input_shapes={}, initializers=()
        )
        editor, stand_ins = Editor(body), {}
        arguments, results = _arguments(body), _results(body)
        for at, constant in constants.items():
            argument = arguments[at].name
            made = edits.constant(editor.unique_name(constant.name), constant.attrs["value"])
            editor.redirect(argument, {0: editor.put(made)})
            stand_ins[made.name] = made, argument
            if label == "body":
                editor.put(results[at].replace(inputs=[argument]))
        result = self._pass(editor.graph(), context)
        self.functions |= {f.name: f for f in result.library if f.name not in self.functions}
        editor = Editor(self.inside(result, context))
        for name, (made, argument) in stand_ins.items():
            if name not in editor:
                continue
            now = editor[name]
            if now.op == "Const" and now.attrs["value"] is made.attrs["value"]:
                editor.redirect(name, {0: argument})
                editor.remove_unused([name], ())
        # A pass that changes attributes must not change those that describe the function itself.
        for name in boundary:
            now = editor[name]
            editor.put(body[name].replace(inputs=now.inputs, control_inputs=now.control_inputs))
        return editor.graph().with_functions(self.functions.values())


def _arguments(body: Graph) -> list[Node]:
    return sorted(bodies.arguments(body), key=lambda n: n.attrs["index"])


def _results(body: Graph) -> list[Node]:
    return sorted(bodies.results(body), key=lambda n: n.attrs["index"])


def _same(old: Graph, new: Graph) -> bool:
    """Returns whether two bodies have the same nodes, in the same order."""

    def described(node: Node) -> tuple[object, ...]:
        return node.name, node.op, node.inputs, node.control_inputs, node.device

    return len(old) == len(new) and all(
        a is b or (described(a) == described(b) and a.to_proto() == b.to_proto())
        for a, b in zip(old, new, strict=True)
    )


def _constant_arguments(work: Workspace, node: Node, parts: Mapping[str, Graph]) -> dict[int, Node]:
    """Returns the constant behind each argument that has the same value whenever it is read."""
    passed = bodies.passed(node)
    if any(len(_arguments(body)) != len(passed) for body in parts.values()):
        return {}
    fixed: Collection[int] = range(len(passed))
    if body := parts.get("body"):
        fixed = sorted(bodies.invariants(body))
    return {
        at: list(work.chain(passed[at]))[-1]
        for at in fixed
        if work.constant_behind(passed[at]) is not None
    }


def _reads(body: Graph, at: int, label: str) -> bool:
    """Returns whether a body reads an argument, other than to hand it to the next iteration."""
    argument, own = _arguments(body)[at], _results(body)[at] if label == "body" else None
    return any(node is not own and argument.name in node.sources for node in body)


def _without_arguments(body: Graph, places: Collection[int], label: str) -> Graph:
    """Returns a body without some arguments and, for a loop's, the results at those places."""
    sides = [_arguments(body), _results(body)] if label == "body" else [_arguments(body)]
    changed: dict[Node, Node | None] = {}
    for side in sides:
        staying = [node for at, node in enumerate(side) if at not in places]
        changed |= dict.fromkeys(side)
        changed |= {node: node.replace(attrs={"index": at}) for at, node in enumerate(staying)}
    return body.with_nodes(filter(None, (changed.get(node, node) for node in body)))


def _without_inputs(node: Node, places: Collection[int]) -> Node:
    """Returns a loop or a branch that no longer passes the arguments at some places."""
    if not places:
        return node

    def staying(items: tuple[object, ...]) -> tuple[object, ...]:
        return tuple(item for at, item in enumerate(items) if at not in places)

    is_loop = node.op in traits.LOOP_OPS
    keys = ("T", "output_shapes", "_output_shapes") if is_loop else ("Tin",)
    attrs = {key: staying(node.attrs[key]) for key in keys if node.attrs.get(key)}
    passed = [tensor for at, tensor in enumerate(bodies.passed(node)) if at not in places]
    changed = node.replace(inputs=[*node.inputs[: bodies.first_passed(node)], *passed], attrs=attrs)
    return changed.without("_read_only_resource_inputs", "_num_original_outputs")
