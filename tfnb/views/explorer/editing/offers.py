"""Says which edits apply to the selection, and turns the one that is chosen into an `EditCall`."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tfnb.analysis.weights import weight_of
from tfnb.core import bodies, frames, names, ports, traits, walk
from tfnb.core.graph import Graph, derived
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError, listing
from tfnb.model import boundary
from tfnb.model.choose import usual_model
from tfnb.rewrite.editing import ends, naming, weights
from tfnb.views.diagram.labels import name_of
from tfnb.views.explorer.editing import values
from tfnb.views.explorer.editing.history import EditCall
from tfnb.views.explorer.navigator import Navigator

_NEW_VALUE = "A variable, numbers, or the path of a .npy file. One number fills the weight."


class Offer(NamedTuple):
    """An edit that the side panel has a button for.

    Attributes:
        targets: The node, the scope or the tensors that it would change.
        asks: What must be typed for it, or `""` if a click is enough.
        text: What that field starts with. For a bypass, the index of the input to pass on.
    """

    kind: str
    label: str
    tooltip: str
    targets: list[str]
    asks: str = ""
    text: str = ""


def offers(navigator: Navigator) -> list[Offer]:
    """Returns the edits that apply to the selection: a scope, a node, or several to cut at."""
    model = usual_model(navigator.locations[0].graph)
    # The names in a stored function, or in a Hexagon node, are not the model's.
    is_inside = navigator.locations[1:] and navigator.locations[-1].graph is not model
    if is_inside or model.origin.lite:
        return []
    selected = navigator.selected_names
    if group := navigator.selected_group:
        # A group may also be ops that only look alike, under the name of one of them.
        scope, members = name_of(group), [op.name for op in group.leaves() if op.name in model]
        is_scope = members and all(names.is_within(name, scope) for name in members)
        return _for_scope(scope) if is_scope else []
    if not selected or not all(name in model for name in selected):
        return []
    nodes = [model[name] for name in selected]
    own = () if nodes[1:] else _for_node(navigator, model, nodes[0])
    return [*own, *_cuts(navigator, model, nodes)]


def namesakes(navigator: Navigator, node: Node) -> list[str]:
    """Returns the model's nodes that may be copies of a node of the stored function in view.

    They have its op, and its name under the scope of a call, a loop or a branch.
    """
    model = usual_model(navigator.locations[0].graph)
    if navigator.locations[-1].function is None or not model.origin.flattening:
        return []
    # A copy whose name was taken has a number, but so may another node of the function.
    copy = re.compile(rf"(.*/)?{re.escape(node.name)}(_\d+)?")
    others = tuple(
        f"/{n.name}"
        for n in navigator.graph_view.nodes
        if n.name != node.name and copy.fullmatch(n.name)
    )
    alike = (n for n in naming.everything(model) if model[n].op == node.op and copy.fullmatch(n))
    return [name for name in alike if not f"/{name}".endswith(others)]


def _for_scope(scope: str) -> list[Offer]:
    """Returns the edits of a scope. Whether it can be bypassed is too slow to check at a click."""
    tooltip, asks = f"Rename every node in {scope}", f"New name for the scope {scope}"
    removal = f"Remove every node in {scope}, and pass its input on to its readers"
    return [
        Offer("scope", "Rename scope", tooltip, [scope], asks, scope),
        Offer("bypass_scope", "Bypass scope", removal, [scope]),
    ]


def _for_node(navigator: Navigator, model: Graph, node: Node) -> Iterator[Offer]:
    """Yields the edits of one node, other than cuts."""
    name = node.name
    yield Offer("rename", "Rename", "Rename this node", [name], "New name", name)
    if scope := names.scope_of(name):
        yield from _for_scope(scope)
    if (holder := _holder(model, name)) and (weight := weight_of(model, holder)):
        whose = "" if holder.name == name else f" for {holder.name}"
        asks = f"New value{whose}, {weight.dtype} {weight.shape}. {_NEW_VALUE}"
        yield Offer(
            "weight", "Replace weight", f"Give {holder.name} another value", [holder.name], asks
        )
    # An Identity is what a bypass leaves in the place of a signature's output.
    has_to_stay = bodies.parts(node) or (node.op == "Identity" and name in ends.served(model))
    if _computes(model, node) and not has_to_stay and _read(navigator, name) in ([], [name]):
        drawn = navigator.graph_view.node(name)  # A function spells its inputs in another way.
        if (at := _input_to_pass_on(navigator, drawn)) is not None:
            tooltip = f"Remove it, and pass {drawn.inputs[at]} on to its readers"
            yield Offer("bypass", "Bypass", tooltip, [name], text=str(at))


def _holder(model: Graph, name: str) -> Node | None:
    """Returns the constant or variable that a node is or reads, if there is one."""
    try:
        return weights.behind(model, name)
    except TfnbError:
        return None


def _cuts(navigator: Navigator, model: Graph, nodes: list[Node]) -> Iterator[Offer]:
    """Yields the cuts that can be made at all of some nodes."""
    if not all(_is_cuttable(model, node) for node in nodes):
        return
    read = {node.name: _read(navigator, node.name) for node in nodes}
    if all(read.values()) and not any(map(boundary.is_input, nodes)):
        tooltip = "Cut here: feed the selection, and drop what only led to it"
        yield Offer("input", "Cut as input", tooltip, [t for ts in read.values() for t in ts])
    if all(node.inputs for node in nodes) and _outputs(model) != read.keys():
        tooltip = "Cut here: give only the selection, and drop what it does not need"
        tensors = [tensor for name in read for tensor in read[name] or [name]]
        yield Offer("output", "Cut as output", tooltip, tensors)


def _read(navigator: Navigator, name: str) -> list[str]:
    """Returns the tensors of a node that others read."""
    readers = navigator.graph_view.readers(name)
    sources = (names.split(tensor) for reader in readers for tensor in reader.inputs)
    return [names.join(name, port) for port in sorted({p for n, p in sources if n == name})]


def _computes(model: Graph, node: Node) -> bool:
    """Returns whether a node gives a result, and does not just steer a loop or a branch."""
    return ports.output_ports(model, node) != [] and node.op not in traits.CONTROL_FLOW_OPS


def _is_cuttable(model: Graph, node: Node) -> bool:
    """Returns whether a node gives, once in every run, something that could be fed or fetched."""
    given = ports.output_ports(model, node) or ()
    is_state = node.op in traits.VARIABLE_OPS or any(port.dtype == "resource" for port in given)
    is_plain = not is_state or bool(bodies.parts(node))  # A loop also passes its variables on.
    return _runs_once(model, node.name) and _computes(model, node) and is_plain


def _runs_once(model: Graph, name: str) -> bool:
    """Returns whether a node is in no loop, branch or function."""
    looped, conditions = _control_flow(model)
    return name in model.by_name and name not in looped and not conditions.of_node(name)


@derived
def _control_flow(model: Graph) -> tuple[Collection[str], frames.Conditions]:
    return frames.nodes_in_loops(model), frames.Conditions(model)


@derived
def _outputs(model: Graph) -> set[str]:
    return {names.node_of(spec.name) for spec in boundary.outputs(model)}


def _input_to_pass_on(navigator: Navigator, node: Node) -> int | None:
    """Returns the first input that has the node's dtype, by its index. Weights come last."""
    drawn = navigator.graph_view.drawn_graph
    own = drawn.info(node.name, 0).dtype

    def fits(at: int) -> bool:
        dtype = drawn.info(*names.split(node.inputs[at])).dtype
        return not (own and dtype) or own.base == dtype.base

    def is_weight(at: int) -> bool:
        source = walk.source(drawn.whole, node.inputs[at])[0]
        return bool(source and weight_of(drawn.whole, source))

    return min(filter(fits, range(len(node.inputs))), key=is_weight, default=None)


def edit_for(
    model: Graph, kind: str, targets: Sequence[str], text: str, variables: Mapping[str, object]
) -> EditCall:
    """Returns the edit for an offer that has been taken up, with the text that was typed for it."""
    name, text = targets[0], text.strip()
    match kind:
        case "rename" | "scope":
            text = names.unquoted(text).removesuffix(":0").rstrip("/")
            if text in ("", name):
                raise TfnbError(f"type another name for {name!r}")
            what = "the scope " if kind == "scope" else ""
            return EditCall(f"Renamed {what}{name!r} to {text!r}.", "rename", (name, text))
        case "bypass":
            at = int(text or 0)
            which = f", keeping its input {at}" if len(model[name].inputs) > 1 else ""
            summary = f"Bypassed {name!r}{which}."
            return EditCall(summary, "bypass", (name,), {"input": at} if at else {})
        case "bypass_scope":  # The slash tells the scope from a node of its name.
            return EditCall(f"Bypassed the scope {name!r}.", "bypass", (f"{name}/",))
        case "input" | "output":
            summary = f"Cut at {listing(list(targets))}, as {kind}{'s' if targets[1:] else ''}."
            return EditCall(summary, "cut", (), {f"{kind}s": list(targets)})
        case "weight" if weight := weight_of(model, model[name]):
            value = values.value_for(text, weight.shape, variables)
            given = value.value
            given = given if isinstance(given, np.ndarray) else np.asarray(given, object)
            shape = Shape(given.shape)
            reshaped = "" if shape == weight.shape else f", now {shape} and not {weight.shape}"
            summary = f"Replaced the value of {name!r}{reshaped}."
            return EditCall(summary, "set_weight", (name, value))
    raise TfnbError(f"that edit does not apply to {name!r}")
