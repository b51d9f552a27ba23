"""`Edit`, which `Graph.edit` returns: a few verbs, each of which is checked at once."""

from __future__ import annotations

import keyword
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self, TypeVar

from numpy.typing import ArrayLike

from tfnb.core import names, op_table, traits
from tfnb.core.binding import Literal
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError, counted, listing, reworded, suggestion, warn
from tfnb.model.choose import editable
from tfnb.model.resolver import Names
from tfnb.rewrite.editing import ends, faults, naming, verbs, weights
from tfnb.rewrite.editing.parts import Part
from tfnb.rewrite.validate import require_sound

T = TypeVar("T")


class Edit:
    """A model that is being changed. `graph.edit()` starts one, and `result()` gives the new graph.

    Nodes have the names that diagrams show, inside loops and branches too. Each verb either
    succeeds, or raises a `TfnbError` that names the node at fault and changes nothing. All but
    `add` and `op` return the edit, so that calls can be chained. What only a replaced node read is
    removed with it.

    In a text in the short notation, a name is a keyword argument or else a node. A keyword argument
    that is a string names a tensor, and any other is a value.

    >>> import tfnb
    >>> edit = tfnb.load("digits").edit().replace("conv_1/Relu", "Relu6(x)")
    >>> edit.rename("probabilities", "scores").result()["conv_1/Relu"].op
    'Relu6'
    """

    def __init__(self, graph: Graph) -> None:
        require_sound(graph)
        self._graph = self._checked = editable(graph)
        self._loose = ends.loose_ends(self._graph)
        self._count = self._open_blocks = self._told = 0
        # What to warn of once the edits are checked. The first `_told` have been said.
        self._notes: tuple[str, ...] = ()

    def add(self, text: str, /, **given: Any) -> str:
        """Adds the nodes of a text, and returns the name of the tensor that its last line gives.

        >>> import tfnb
        >>> tfnb.load("digits").edit().add("best = ArgMax(p, 1)", p="probabilities")
        'best'
        """
        with self._step("add"), naming.with_naming_hint(self._graph, text):
            tensors = naming.with_tensors(self._graph, given)
            near = next((t for t in naming.tensors_in(self._graph, tensors.values())), None)
            return self._within(near, lambda part: verbs.add(part, text, tensors), False)

    def op(self, op: str, /, *inputs: Any, **attrs: Any) -> str:
        """Adds one node, and returns its name.

        An input is a tensor's name, a value, or a list of these. `name`, `device` and
        `control_inputs` are given as attributes are.

        >>> import tfnb
        >>> tfnb.load("digits").edit().op("Mul", "probabilities", 100, name="percent")
        'percent'
        """
        signature = self._graph.op_signature(op)
        if not signature:
            raise TfnbError(f"cannot add: no op {op!r}{suggestion(op, op_table.known_ops())}")
        named_inputs = {"control_inputs", *(arg.name for arg in signature.inputs)}
        given: dict[str, Any] = {}

        def spelt(value: Any, label: str) -> str:
            if isinstance(value, list | tuple) and any(isinstance(item, str) for item in value):
                return f"[{', '.join(spelt(v, f'{label}_{at}') for at, v in enumerate(value))}]"
            given[label] = value
            return label

        written = [spelt(value, f"input_{at}") for at, value in enumerate(inputs)]
        for key, value in attrs.items():
            word = f"{key}_" if keyword.iskeyword(key) else key
            written.append(
                f"{word}={spelt(value if key in named_inputs else Literal(value), word)}"
            )
        return self.add(f"{op.replace('>', '__')}({', '.join(written)})", **given)

    def insert_after(self, tensor: str, text: str, /, **given: Any) -> Self:
        """Puts new nodes between a tensor, which the text calls `x`, and all that read it."""
        with self._step(f"insert after {tensor!r}"), naming.with_naming_hint(self._graph, text):
            found = naming.tensor(self._graph, tensor)
            tensors = naming.with_tensors(self._graph, given)
            self._within(found, lambda part: verbs.insert_after(part, found, text, tensors))
        return self

    def replace(self, node: str, text: str, /, **given: Any) -> Self:
        """Puts new nodes in the place of a node or a scope. The last of them takes its name.

        The text calls the first input `x`, and all of them `inputs`. A node's inputs and attributes
        also have the names that its op gives them, such as `filter` and `strides`.
        """
        with self._step(f"replace {node!r}"), naming.with_naming_hint(self._graph, text):
            layer = naming.layer(self._graph, node)
            tensors = naming.with_tensors(self._graph, given)
            self._within(layer.output, lambda part: verbs.replace(part, layer, text, tensors))
        return self

    def bypass(self, node: str, *, input: int | str | None = None) -> Self:
        """Removes a node or a scope. What read it reads its first input, or else `input`.

        That is a name, or a place among the inputs, from 0. A scope that merges several tensors
        needs it, and the error lists them.
        """
        with self._step(f"bypass {node!r}"):
            layer = naming.layer(self._graph, node)
            kept = naming.tensor(self._graph, input) if isinstance(input, str) else input
            self._within(layer.output, lambda part: verbs.bypass(part, layer, kept))
        return self

    def rewire(self, old: str, new: str, *, readers: Names = None) -> Self:
        """Makes the nodes that read one tensor read another, but for those that `new` comes from.

        `readers` limits it to some nodes. Without that, a signature's output moves too.
        """
        with self._step(f"rewire {old!r} to {new!r}"):
            before, after = naming.tensor(self._graph, old), naming.tensor(self._graph, new)
            only = None if readers is None else names.listed(readers)
            self._within(before, lambda part: verbs.rewire(part, before, after, only))
        return self

    def rename(self, old: str, new: str) -> Self:
        """Renames a node, a scope with all that is in it, or a signature's key.

        Where a key and a scope have one name, a slash at its end means the scope.
        """
        with self._step(f"rename {old!r} to {new!r}"):
            rename = naming.renaming(self._graph, old, new)
            is_checked = self._graph is self._checked
            self._graph = rename(self._graph)
            self._checked = self._graph if is_checked else rename(self._checked)
        return self

    def set_attr(self, node: str, name: str, value: Any) -> Self:
        """Sets an attribute. Give a tensor as an array, a shape as a list and a dtype by name."""
        with self._step(f"set {name} of {node!r}"):
            found = naming.node(self._graph, node)
            self._within(found, lambda part: verbs.set_attr(part, found, name, value))
        return self

    def delete_attr(self, node: str, name: str) -> Self:
        """Deletes an attribute, so that the node has its op's default for it."""
        with self._step(f"delete {name} of {node!r}"):
            found = naming.node(self._graph, node)
            self._within(found, lambda part: verbs.delete_attr(part, found, name))
        return self

    def set_weight(self, name: str, value: ArrayLike) -> Self:
        """Gives a constant or a variable another value, of the dtype that it has.

        `name` may also be a node that only reads it. A variable stays a variable.
        """
        with self._step(f"set the weight {name!r}"):
            found = naming.node(self._graph, name, partial(weights.read_by, self._graph))
            self._graph = weights.with_weight(self._graph, found, value)
        return self

    def cut(self, inputs: Names = None, outputs: Names = None) -> Self:
        """Keeps what some outputs need, and makes a Placeholder of each of some tensors.

        By default the outputs stay as they are. So does any other input that they still need.
        """
        with self._step("cut"):
            self._graph = ends.cut(self._graph, inputs, outputs)
        return self

    @contextmanager
    def together(self) -> Iterator[Self]:
        """Checks the edits of a `with` block once, at its end, and undoes them all if one fails.

        That is for edits which fit only together, such as a wider kernel and its bias.
        """
        with self._step("make these edits together", count=0):
            self._open_blocks += 1
            try:
                yield self
            finally:
                self._open_blocks -= 1

    def result(self) -> Graph:
        """Returns the graph with the edits so far. More can follow.

        An added node that nothing reads is an output of each signature that has its inputs.
        """
        return ends.with_loose_ends_served(faults.settled(self._checked, self._graph), self._loose)

    @contextmanager
    def _step(self, action: str, count: int = 1) -> Iterator[None]:
        """Checks what a block does to the graph, and undoes it if that or the block fails."""
        state = dict(vars(self))
        try:
            yield
            if not self._open_blocks:
                self._graph = self._checked = faults.settled(self._checked, self._graph, count > 0)
                for note in self._notes[self._told :]:
                    warn(note)
                self._told = len(self._notes)
        except BaseException as error:
            vars(self).update(state)
            if isinstance(error, TfnbError) and not str(error).startswith("cannot "):
                raise reworded(error, f"cannot {action}: {error}") from None
            raise
        self._count += count

    def _within(self, tensor: str | None, change: Callable[[Part], T], is_change: bool = True) -> T:
        """Makes a change where a tensor is: at the top level, or in a loop's or branch's body."""
        part = Part(self._graph, tensor)
        result = change(part)
        before, self._graph = self._graph, part.model()
        inputs = (node.name for node in before if node.op in traits.PLACEHOLDER_OPS)
        if lost := [name for name in inputs if name not in self._graph]:
            self._note(f"the model no longer has the input {listing(lost)}, which nothing reads")
        for note in part.notes:
            self._note(note)
        if is_change and tensor and (missed := ends.signatures_without(before, tensor)):
            self._note(
                f"an edit does not reach the signatures {listing(missed)}, which use other nodes"
            )
        return result

    def _note(self, warning: str) -> None:
        if warning not in self._notes:
            self._notes += (warning,)

    def __repr__(self) -> str:
        changes = counted(self._count, "change")
        return f"<Edit of {self._graph.origin.label} with {changes}; result() gives the graph>"
