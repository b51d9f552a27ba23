"""Makes the graph of a bundle: one whose weights are constants and whose state stays variable."""

from collections.abc import Sequence

from tfnb.core import edits, names, ports, traits
from tfnb.core.edits import Editor
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.origin import Origin
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError
from tfnb.model import initializers, resources
from tfnb.model.updates import with_updates
from tfnb.model.variables import variables
from tfnb.rewrite.freeze import first_value
from tfnb.rewrite.validate import blaming_misfits
from tfnb.rewrite.variables_to_constants import NeedsVariable, VariableConverter
from tfnb.runtime.runner import Runner
from tfnb.targets.xla.compilation import Compilation, Feed, Fetch


def frozen(given: Compilation) -> tuple[Compilation, list[str]]:
    """Returns a compilation of only what the fetches need, and the variables that lost updates.

    Each feed becomes a Placeholder. A variable stays one if it has no value, or if the model both
    changes it and computes the fetches from it. An update that no fetch ever sees is left out.
    """
    tensors = [(fetch.name, names.join(*fetch.tensor)) for fetch in given.fetches]
    graph, waiting = with_updates(given.graph, tensors)
    editor = Editor(graph)
    feeds = [_cut_at(editor, graph, feed) for feed in given.feeds]
    moved = {old.tensor: new.tensor for old, new in zip(given.feeds, feeds, strict=True)}
    # tfcompile fetches no tensor that is fed, and none twice.
    taken, fetches = set(moved.values()), []
    for name, text in waiting:
        tensor = moved.get(names.split(text), names.split(text))
        if tensor in taken:
            dtype = ports.dtype_of(graph, text)
            copy = editor.add(f"{tensor[0]}/fetch", "Identity", names.join(*tensor), T=dtype)
            tensor = copy, 0
        taken.add(tensor)
        fetches.append(Fetch(tensor, name))
    ends = [name for name, _ in taken]
    graph, dropped = _with_constants(given.graph, edits.prune(editor.graph(), ends), ends)
    origin = Origin(label=given.graph.origin.label)
    return Compilation(Graph(graph, graph.library, graph.rest, origin), feeds, fetches), dropped


def _cut_at(editor: Editor, graph: Graph, feed: Feed) -> Feed:
    """Puts a Placeholder in the place of a fed tensor, and returns the feed of that Placeholder."""
    name, port = feed.tensor
    dtype = ports.dtype_of(graph, names.join(name, port))
    if dtype is None:
        raise TfnbError(f"the dtype of feed {names.join(name, port)!r} is unknown")
    attrs = {"dtype": dtype.base, "shape": feed.shape}
    if len(ports.output_ports(graph, graph[name]) or ()) == 1:
        placeholder = editor.put(Node(name, "Placeholder", (), attrs))
    else:
        placeholder = editor.add(f"{name}/feed_{port}", "Placeholder", **attrs)
        editor.redirect(name, {port: placeholder})
    return feed._replace(tensor=(placeholder, 0))


def _with_constants(model: Graph, part: Graph, ends: Sequence[str]) -> tuple[Graph, list[str]]:
    """Freezes a part of a model, apart from its state."""
    saved, assigned = variables(model), initializers.assigned_at_load(model)
    used = [node.name for node in part if node.op in traits.VARIABLE_OPS]
    for name in filter(saved.misfits.__contains__, used):
        raise TfnbError(f"variable {name!r} {saved.misfits[name]}")
    runner = Runner(model)
    values = {n: first_value(runner, n) for n in used if n in saved.values or n in assigned}
    while True:
        converter = VariableConverter(part, values.get)
        try:
            with blaming_misfits(part):
                result, _ = converter.convert(part, ends, {})
            state = [name for name in converter.dropped if name in result]
        except NeedsVariable as error:
            state = [error.variable]
        if not state:
            break
        # Handles with one shared name are one variable.
        kept = {resources.name_of(part[name]) for name in state}
        values = {n: value for n, value in values.items() if resources.name_of(part[n]) not in kept}
    result = result.with_nodes(_declarable(node, saved.values.get(node.name)) for node in result)
    return edits.clean_up(result.with_functions(converter.functions.values())), [*converter.dropped]


def _declarable(node: Node, value: Tensor | None) -> Node:
    """Gives a variable's handle the shared name and the full shape that a config needs."""
    if node.op != "VarHandleOp":
        return node
    shape = {} if value is None else {"shape": Shape(value.shape)}
    return node.replace(attrs={"shared_name": resources.name_of(node), **shape})
