"""`join`, which feeds one model from another."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from tfnb import proto
from tfnb.analysis.inference import infer
from tfnb.core import bodies, edits, names
from tfnb.core.attrs import FunctionRef
from tfnb.core.edits import Editor
from tfnb.core.graph import Graph
from tfnb.core.lite.model import require_tensorflow
from tfnb.core.node import Node
from tfnb.core.origin import Flattening, Origin
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError, listing, type_of, warn
from tfnb.export import serving
from tfnb.export.tables import with_tables_embedded
from tfnb.model import assets, boundary, initializers, signatures, variables
from tfnb.model.choose import usual_model
from tfnb.model.load import Model, load
from tfnb.model.resolver import Resolver
from tfnb.rewrite.editing import ends, naming, references
from tfnb.rewrite.validate import require_sound

# Nodes that have the same text in one of these share a variable, a table or a loop.
_SHARING_ATTRS = ("shared_name", "frame_name")


def join(
    first: Model,
    second: Model,
    wiring: Mapping[str, str] | None = None,
    *,
    scope: str | None = None,
) -> Graph:
    """Returns one model in which the first feeds the second.

    It takes the first model's inputs, and those of the second that are not wired. It gives the
    second model's outputs, and those of the first that are not wired. Variables keep their values.

    Args:
        first: A `Graph`, a path, an example's name, or anything else that `load` takes.
        second: The model that follows it, likewise.
        wiring: For inputs of the second model, the tensor of the first that each gets. Names may be
            a signature's keys. By default the first's one output goes to the second's one input.
        scope: What to put the second model's nodes under. By default they keep their names, unless
            the first has one of those too. Then they go under `second`.

    Returns:
        A `Graph`, which has a signature if either model had one.

    Raises:
        TfnbError: A model cannot be loaded, a name does not exist, or a tensor's dtype or shape
            does not suit the input that it goes to.

    Example:
        >>> import tfnb
        >>> best = tfnb.parse("p = Placeholder(dtype=float32)\\ndigit = ArgMax(p, 1)")
        >>> tfnb.join("digits", best)["digit"].inputs[0]
        'probabilities'
    """
    head, tail = _loaded(first), _loaded(second)
    wires = _wires(head, tail, wiring)
    used = set(wires.values())
    spare = [(k, t) for k, t in Resolver(head).named_outputs(None) if names.plain(t) not in used]
    results = Resolver(tail).named_outputs(None, allow_ops=True)
    head = ends.between(head, (), [*used, *(tensor for _, tensor in spare)])
    tail = ends.between(tail, wires, [tensor for _, tensor in results])
    new_names = _new_names(head, tail, wires, scope)
    tail = _apart(references.renamed(tail, new_names), head)
    editor = Editor(_side_by_side(head, tail))
    moved = {new_names[name]: tensor for name, tensor in wires.items()}
    for name, tensor in moved.items():
        editor.put(Node(name, "Identity", [tensor]))
        editor.bypass(name)
    joined = edits.clean_up(editor.graph())
    joined = references.with_fresh_shapes(joined, (n.name for n in tail if n.name not in moved))
    if not (infer(head).top.clashes or infer(tail).top.clashes):
        infer(joined).top.raise_clash()
    if not (head.signatures or tail.signatures):
        return joined
    given = [pair for model in (head, tail) for pair in _keyed_inputs(model) if pair[1] in joined]
    for at, (key, tensor) in enumerate(results):
        name, port = names.split(tensor)
        results[at] = key, moved.get(new_names[name], names.join(new_names[name], port))
    inputs, outputs = _with_own_keys(given), _with_own_keys([*results, *spare])
    return serving.with_ends(joined, inputs, outputs, [key for key, _ in (*inputs, *outputs)])


def _loaded(model: Model) -> Graph:
    """Returns a model as diagrams draw it, with what its tables hold inside the graph."""
    graph = usual_model(require_tensorflow(load(model)))
    require_sound(graph)
    return with_tables_embedded(graph, from_assets=True) if graph.origin.flattening else graph


def _wires(head: Graph, tail: Graph, wiring: Mapping[str, str] | None) -> dict[str, str]:
    """Returns the tensor of the first model that each wired node of the second gets."""
    giver, taker = Resolver(head), Resolver(tail)
    if not isinstance(wiring, Mapping | None):
        raise TfnbError(f"`wiring` is a dict, not {type_of(wiring)}")
    if wiring:
        pairs = [(taker.input(name), giver.outputs([given])[0]) for name, given in wiring.items()]
    else:
        inputs, outputs = taker.inputs(None), giver.outputs(None)
        if len(inputs) != 1 or len(outputs) != 1:
            raise TfnbError(
                f"the first model gives {listing(outputs)}, and the second takes "
                f"{listing(inputs) or 'nothing'}; say which goes where with "
                f"`wiring`, a dict by the second's inputs"
            )
        pairs = [(inputs[0], outputs[0])]
    wires = {names.plain(name): names.plain(tensor) for name, tensor in pairs}
    for name, tensor in wires.items():
        if name not in tail:
            raise TfnbError(f"{name!r} is not its node's first output; cut the model there first")
        wanted, got = infer(tail).top[name], infer(head).top[tensor]
        dims_fit = wanted.dims is None or got.dims is None or Shape(wanted.dims).admits(got.dims)
        if not dims_fit or (wanted.dtype and got.dtype and wanted.dtype != got.dtype):
            raise TfnbError(
                f"cannot join: {tensor!r} is {got.dtype} {Shape(got.dims)}, but {name!r} takes "
                f"{wanted.dtype} {Shape(wanted.dims)}"
            )
    return wires


def _new_names(
    head: Graph, tail: Graph, wired: Collection[str], scope: str | None
) -> dict[str, str]:
    """Returns the name that each of the second model's nodes has in the joined one."""
    taken = set(naming.everything(head))
    staying = [name for name in naming.everything(tail) if name not in wired]
    if scope is None and (shared := [name for name in staying if name in taken]):
        scope = names.unique("second", {name.partition("/")[0] for name in taken})
        warn(
            f"both models have {listing(shared, limit=3)}, so the second one's nodes are under "
            f"{scope!r}; `scope=` picks another name"
        )
    new_names = {name: f"{scope}/{name}" if scope else name for name in staying}
    if scope and not names.is_valid(scope):
        raise TfnbError(f"{scope!r} cannot name a scope")
    if shared := [name for name in new_names.values() if name in taken]:
        raise TfnbError(f"both models would have {listing(shared)}; pick another scope")
    unique_name = names.Namer([*taken, *new_names.values()])
    return new_names | {name: unique_name(name) for name in wired}


def _apart(tail: Graph, head: Graph) -> Graph:
    """Returns the second model with other names for its functions, resources and loops."""
    unique_name = names.Namer([*head.functions, *tail.functions])
    functions = {name: unique_name(name) for name in tail.functions if name in head.functions}

    def shared(graph: Graph) -> list[str]:
        stated = (
            n.attrs.get(key) for n in (*graph, *graph.library.nodes) for key in _SHARING_ATTRS
        )
        return [name for name in stated if name]

    # A resource without a shared name goes by its node's.
    taken = {*shared(head), *head.by_name}
    unique_name = names.Namer([*taken, *shared(tail), *tail.by_name])
    resources = {name: unique_name(name) for name in dict.fromkeys(shared(tail)) if name in taken}

    def repointed(value: Any) -> Any:
        if isinstance(value, FunctionRef):
            return FunctionRef(functions.get(value.name, value.name), value.attrs)
        return tuple(map(repointed, value)) if isinstance(value, tuple) else value

    def changed(node: Node) -> Node:
        calls = bool(functions and bodies.function_refs(tail, node))
        attrs = {key: repointed(value) for key, value in node.attrs.items()} if calls else {}
        stated = ((key, node.attrs.get(key)) for key in _SHARING_ATTRS)
        attrs |= {key: resources[name] for key, name in stated if name in resources}
        return node.replace(op=functions.get(node.op), attrs=attrs) if attrs or calls else node

    library = (
        function.named(functions.get(function.name, function.name)).with_nodes(
            map(changed, function.nodes)
        )
        for function in tail.library
    )
    result = tail.with_nodes(map(changed, tail)).with_functions(library)
    return variables.with_values(result, variables.variables(tail).values)


def _side_by_side(head: Graph, tail: Graph) -> Graph:
    """Returns one graph with the nodes, functions, values and assets of two."""
    both = head, tail
    # Each later version of the format refuses more ops, so the older one suits both.
    versions = {
        "producer": min(graph.producer for graph in both),
        "min_consumer": max(graph.rest.versions.min_consumer for graph in both),
    }
    origin = Origin(label=f"{head.origin.label} joined to {tail.origin.label}")
    if any(graph.origin.flattening for graph in both):
        origin = _flat_origin(origin, head, tail)
    library = [*head.library, *tail.library]
    graph = Graph([*head, *tail], library, proto.GraphDef(versions=versions), origin)
    values = variables.variables(head).values | variables.variables(tail).values
    return variables.with_values(graph, values)


def _flat_origin(origin: Origin, head: Graph, tail: Graph) -> Origin:
    """Returns the origin of two models as one, of which at least one is a flat model."""
    both = head, tail
    flats = [graph.origin.flattening for graph in both if graph.origin.flattening]
    files: dict[str, bytes] = {}
    for graph in both:
        for path in set(assets.paths(graph).values()) & assets.files(graph).keys():
            if files.setdefault(path, assets.files(graph)[path]) != assets.files(graph)[path]:
                raise TfnbError(f"each model has its own {path}, and one model cannot hold both")
    served = any(graph.signatures for graph in both)
    flattening = Flattening(
        signatures.DEFAULT if served else None,
        variable_keys={},
        table_keys={},
        otherwise_restored=frozenset(),
        assets=frozenset(files),
        left_out=tuple(name for flat in flats for name in flat.left_out),
        stand_ins=frozenset(name for flat in flats for name in flat.stand_ins),
        function_sources={},
    )
    origin = replace(origin, flattening=flattening, files=files)
    if not served:
        return origin
    at_load = (node.name for graph in both for node in initializers.at_load(graph))
    meta = signatures.bare_meta(tail if tail.signatures else head, {}, at_load)
    return replace(origin, meta=meta, saved_model=proto.SavedModel(saved_model_schema_version=1))


def _keyed_inputs(graph: Graph) -> list[tuple[str, str]]:
    """Returns each of a model's inputs with its key, which without a signature is its name."""
    signature = Resolver(graph).signature
    specs = signature.inputs if signature else {s.name: s for s in boundary.inputs(graph)}
    return [(key, names.plain(spec.name)) for key, spec in specs.items()]


def _with_own_keys(pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Returns keyed tensors, with a number after any key that came before."""
    unique_key = names.Namer(())
    return [(unique_key(key), tensor) for key, tensor in pairs]
