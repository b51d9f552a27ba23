"""What each verb of `Edit` does to the nodes of one part of a model."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from tfnb.core import bodies, coerce, edits, names, ports, traits
from tfnb.core.binding import Literal
from tfnb.core.node import Node
from tfnb.errors import MissingKeyError, TfnbError, choices, counted, listing
from tfnb.rewrite.editing import naming
from tfnb.rewrite.editing.naming import Layer
from tfnb.rewrite.editing.parts import Part
from tfnb.rewrite.editing.references import without_noted_shapes
from tfnb.rewrite.patterns import values
from tfnb.rewrite.patterns.template import chosen_attrs

# Only one op may read each of these, or TensorFlow no longer sees a loop there.
_LOOP_PLUMBING = traits.BACK_EDGE_OPS | {"LoopCond"}


def add(part: Part, text: str, given: Mapping[str, Any]) -> str:
    """Adds the nodes of a text, and returns its first result."""
    return part.build(text, Node("", "NoOp"), **_names(part, {}, given))[0]


def insert_after(part: Part, tensor: str, text: str, given: Mapping[str, Any]) -> None:
    """Puts the nodes of a text between a tensor and its readers."""
    source = part[tensor]
    beside = Node(source.name, "Identity", [tensor], device=source.device)
    readers = [reader.name for reader in part.readers(source.name)]
    new = part.build(text, beside, **_names(part, {"x": tensor}, given))[0]
    if new == tensor:
        raise TfnbError("the text gives that tensor unchanged")
    _redirect(part, tensor, new, readers, is_all=True)


def replace(part: Part, layer: Layer, text: str, given: Mapping[str, Any]) -> None:
    """Puts the nodes of a text in the place of a node, or of a scope's last node."""
    node = part[layer.output]
    own: dict[str, Any] = {"inputs": list(layer.inputs), "x": next(iter(layer.inputs), None)}
    own = own if layer.inputs else {}
    if layer.is_scope and (
        node.op in traits.CONTROL_FLOW_OPS
        or len(part.ports_needed(node.name)) > 1
        or ":" in layer.output
    ):
        beside = Node(node.name, "Identity", [layer.output], device=node.device)
        rewire(part, layer.output, part.build(text, beside, **_names(part, own, given))[0], None)
        return
    _require_plain(node)
    if layer.is_scope:
        part.rewrite(node, text, **_names(part, own, given))
    else:
        part.rewrite(node, text, **_names(part, own | _own_names(part, node), given))
        part.notes += _dropped_attrs(part, node, text)


def _dropped_attrs(part: Part, old: Node, text: str) -> Iterator[str]:
    """Yields a note for each attribute that fell back to its default as an op was written anew."""
    signature = part.original.op_signature(old.op)
    made = [n for n in part if n.name == old.name or n.name not in part.original.by_name]
    if not signature or all(node.op != old.op for node in made):
        return
    for key, value in chosen_attrs(old, signature):
        if signature.attrs[key].default is not None and not re.search(rf"\b{key}_?\b", text):
            yield (
                f"{old.name!r} had {key}={values.shown(value)}, which the new {old.op} lacks; "
                f"write {key}={key} to keep it, or state another value"
            )


def _own_names(part: Part, node: Node) -> dict[str, Any]:
    """Returns a node's attributes and inputs, by the names that its op gives them."""
    signature = part.original.op_signature(node.op)
    keys = [*node.attrs, *(signature.attrs if signature else ())]
    found: dict[str, Any] = {key: Literal(part.attr(node, key)) for key in keys}
    for port, tensor in zip(
        ports.input_ports(part.original, node) or (), node.inputs, strict=False
    ):
        found[port.arg.name] = (
            [*found.get(port.arg.name, ()), tensor] if port.arg.is_list else tensor
        )
    return found


def bypass(part: Part, layer: Layer, kept: int | str | None) -> None:
    """Removes a node or a scope, whose readers take one of its inputs."""
    node, source = part[layer.output], _chosen_input(layer, kept)
    if layer.is_scope and (node.op in traits.CONTROL_FLOW_OPS or ":" in layer.output):
        rewire(part, layer.output, source, None)
        return
    _require_plain(node)
    if others := sorted(part.ports_needed(node.name) - {0}):
        read = listing([names.join(node.name, port) for port in others])
        raise TfnbError(f"{read} is read too, and no input can stand in for it")
    part.rewrite(node, "x", x=source)
    if not (reason := _why_it_stays(part, part[node.name])):
        part.move_output(node.name, source)
        part.bypass(node.name)
    elif node.op == "Identity" and not layer.is_scope:
        raise TfnbError(
            f"the Identity {node.name!r} has to stay, since {reason}; it only passes on {source!r}"
        )


def _chosen_input(layer: Layer, choice: int | str | None) -> str:
    """Returns the input of a layer that a place or a tensor's name picks, by default the first."""
    options = ", ".join(f"input={at} for {tensor!r}" for at, tensor in enumerate(layer.inputs))
    if choice is None and layer.is_merging:
        raise TfnbError(f"it has several inputs, so say which is to pass: {options}")
    for at, tensor in enumerate(layer.inputs):
        if (choice or 0) in (at, names.plain(tensor)):
            return tensor
    count, advice = counted(len(layer.inputs), "input"), options and f"; give {options}"
    raise TfnbError(f"it has {count}, and none at {choice or 0!r}{advice}")


def _why_it_stays(part: Part, identity: Node) -> str | None:
    """Says why the readers of an Identity cannot do without it, if they cannot."""
    uses = list(part.uses(identity.name))
    if identity.name in part.named:
        return "a signature, a collection or a function names it"
    if part[identity.inputs[0]].op in traits.SWITCH_OPS and any(u.place is None for u in uses):
        return "other nodes wait for it to be in its branch"
    cannot_wait = traits.CONTROL_FLOW_OPS | {bodies.RESULT}
    if identity.control_inputs and (not uses or any(use.op in cannot_wait for use in uses)):
        return f"it waits for {listing(identity.control_inputs)}"
    return None


def rewire(part: Part, old: str, new: str, only: Collection[str] | None) -> None:
    """Makes the readers of one tensor read another."""
    part.require_here([new])
    name, port = names.split(old)
    reading = list(dict.fromkeys(use.reader for use in part.uses(name) if use.port == port))
    if strangers := [reader for reader in only or () if reader not in reading]:
        hint = choices(strangers[0], reading)
        raise MissingKeyError(f"{strangers[0]!r} is not among the nodes that read it{hint}")
    if old == new:
        raise TfnbError("they are the same tensor")
    if only is None:
        # Through a loop's back edge everything comes from everything, so that does not count.
        graph = part.graph()
        back_edges = {node.name for node in graph if node.op in traits.BACK_EDGE_OPS}
        before = edits.ancestors(graph, [names.node_of(new)], back_edges) - back_edges
        reading = [reader for reader in reading if reader not in before]
    if not _redirect(part, old, new, reading if only is None else only, is_all=only is None):
        raise TfnbError(f"nothing reads {old!r}, other than on the way to {new!r}")


def _redirect(part: Part, old: str, new: str, readers: Collection[str], is_all: bool) -> bool:
    """Makes some readers of a tensor read another, and returns whether there were any."""
    source = part[old]
    if source.op in _LOOP_PLUMBING or (
        source.op in traits.ENTER_OPS and not source.attrs.get("is_constant")
    ):
        raise TfnbError(f"a loop needs its {source.op} where it is; edit the tensor that it reads")
    if anchors := part.branch_anchors(old, [new]):
        held = part.forwarding(part.unique_name(f"{source.name}/rewired"), [new])
        new = part.put(held.replace(control_inputs=anchors))
    for name in readers:
        reader = part[name]
        inputs = [new if names.plain(tensor) == old else tensor for tensor in reader.inputs]
        part.put(reader.replace(inputs=inputs))
    part.orphan(source.name)
    return (is_all and part.move_output(old, new)) | bool(readers)


def set_attr(part: Part, name: str, key: str, value: Any) -> None:
    """Sets a node's attribute to a value in the form that its op calls for."""
    node = part[name]
    signature = part.original.op_signature(node.op)
    if signature and key in signature.attrs:
        value = coerce.attr(value, signature.attrs[key])
    elif signature and not key.startswith("_"):
        raise MissingKeyError(f"{node.op} has no attribute {key!r}{choices(key, signature.attrs)}")
    elif key == "_class":
        value = [f"loc:@{other.removeprefix('loc:@')}" for other in names.listed(value)]
    else:
        value = coerce.free_attr(value)
    changes = {key: value}
    if node.op in traits.CONSTANT_OPS and key == "value":
        changes["dtype"] = value.dtype
    node = node.without("_output_shapes") if key == "shape" else without_noted_shapes(node)
    node = node.replace(attrs=changes)
    if absent := [other for other in edits.colocated_with(node) if other not in part]:
        raise MissingKeyError(f"no node {listing(absent)} to be colocated with")
    part.put(node)


def delete_attr(part: Part, name: str, key: str) -> None:
    """Removes an attribute from a node."""
    node = part[name]
    if key not in node.attrs:
        raise MissingKeyError(f"it has no attribute {key!r}{choices(key, node.attrs)}")
    part.put(without_noted_shapes(node).without(key))


def _names(part: Part, own: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Returns what each name in a text stands for. The user's own come first."""
    return {**naming.other_names(part.whole), **own, **given}


def _require_plain(node: Node) -> None:
    if node.op in traits.CONTROL_FLOW_OPS:
        raise TfnbError(
            f"a {node.op} holds a loop or a branch together; edit the nodes inside it, or rewire "
            "what it gives"
        )
