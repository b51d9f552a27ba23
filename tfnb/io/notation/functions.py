"""Keeps the functions of a text, and passes them the tensors that they read from outside.

As in TensorFlow, such a tensor becomes a further argument, and the node that uses the function
gets it as a further input. All the functions of one branch or loop take the same arguments, and a
loop's body hands them on as further results.
"""

from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from tfnb.core import names, op_table, traits
from tfnb.core.attrs import FunctionRef
from tfnb.core.binding import Output
from tfnb.core.builder import BuiltNode
from tfnb.core.function import Function
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.errors import TfnbError, counted, warn
from tfnb.io.notation.scope import Capture, Scope

_LOOPS = traits.LOOP_OPS | {"For"}
# These pass their last input, a list, to each of their functions.
PASSING_OPS = _LOOPS | traits.BRANCH_OPS | traits.CALL_OPS

# The captures that a function takes, and whether it returns them too.
_Form = tuple[tuple[Capture, ...], bool]


@dataclass
class Definition:
    """A function as it is written, and the forms of it that nodes use."""

    name: str
    last_line: int
    scope: Scope
    arguments: list[Output]
    results: Mapping[str, Output]
    forms: dict[_Form, Function] = field(default_factory=dict)

    @property
    def captures(self) -> tuple[Capture, ...]:
        """The tensors from outside that its nodes or results read."""
        nodes = self.scope.build.nodes.values()
        read = {name for node in nodes for name in (*node.inputs, *node.control_inputs)}
        read.update(result.name for result in self.results.values())
        return tuple(key for key, inside in self.scope.captured.items() if inside.name in read)

    def function(self, name: str, form: _Form) -> Function:
        """Returns the function in one form."""
        captures, returns_them = form
        arguments, results, build = list(self.arguments), dict(self.results), self.scope.build
        for capture in captures:
            arguments.append(self.scope.argument_for(capture))
            if returns_them:
                taken = [*results, *build.nodes, *(other.name for other in arguments)]
                results[names.unique(f"{arguments[-1].name}_out", taken)] = arguments[-1]
        return build.function(name, arguments, results)


class Functions:
    """All the functions of a text, by name.

    Attributes:
        written: Each function with only the arguments that are written, for builders to share.
    """

    def __init__(self, existing: Mapping[str, Function] | None = None) -> None:
        self.written = ChainMap[str, Function]({}, existing or {})  # type: ignore[arg-type]
        self._definitions: dict[str, Definition] = {}
        self._waiting: dict[str, Callable[[], Definition]] = {}
        self._reading: set[str] = set()

    def declare(self, name: str, read: Callable[[], Definition]) -> None:
        """Adds a function. `read` builds its body, and is called when that is first needed."""
        if name in self._waiting or name in self.written or op_table.find_signature(name):
            raise TfnbError(f"there is already an op or a function named {name!r}")
        self._waiting[name] = read

    def require(self, name: str) -> None:
        """Builds the body of the function of that name, if it is still to be built."""
        if name in self._reading:
            raise TfnbError(f"{name!r} calls itself; write While([x], cond=f, body=g) to repeat")
        if name in self._waiting:
            self._reading.add(name)
            self._definitions[name] = definition = self._waiting[name]()
            self.written[name] = definition.function(name, ((), False))
            self._reading.remove(name)
            del self._waiting[name]

    def library(self) -> list[Function]:
        """Returns each function in the forms that are used, or as it stands if nothing uses it."""
        definitions = sorted(self._definitions.values(), key=lambda each: each.last_line)
        for definition in definitions:
            if not definition.forms:
                self._form(definition, (definition.captures, False))
        return [form for each in definitions for form in each.forms.values()]

    def pass_captures(self, scope: Scope, built: BuiltNode) -> None:
        """Gives a new node the tensors that its functions capture, as further inputs."""
        node = built.node
        used = [
            self._definitions[name] for name in _functions_of(node) if name in self._definitions
        ]
        if not used:
            return
        for definition in used:
            _warn_of_old_values(definition)
        captures = tuple(dict.fromkeys(c for definition in used for c in definition.captures))
        if captures and node.op not in self._definitions:
            _check_passing(scope, node, used, captures[0].name)

        def renamed(key: str, value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(renamed(key, item) for item in value)
            if not isinstance(value, FunctionRef) or value.name not in self._definitions:
                return value
            form = captures, bool(captures) and node.op in _LOOPS and key == "body"
            return FunctionRef(self._form(self._definitions[value.name], form).name, value.attrs)

        op, attrs = node.op, {key: renamed(key, value) for key, value in node.attrs.items()}
        tensors = [scope.tensor_for(capture) for capture in captures]
        if op in self._definitions:
            op = self._form(self._definitions[op], (captures, False)).name
        elif captures:
            attrs[scope.build.signature(op).inputs[-1].type_list_attr] += tuple(
                tensor.dtype for tensor in tensors
            )
            if op in _LOOPS and attrs.get("output_shapes"):
                attrs["output_shapes"] += (Shape(None),) * len(tensors)
        inputs = [*node.inputs, *(tensor.name for tensor in tensors)]
        scope.build.nodes[node.name] = node.replace(op=op, inputs=inputs, attrs=attrs)

    def _form(self, definition: Definition, form: _Form) -> Function:
        """Returns a function in one form. The first form has its name, and others a number too."""
        if form not in definition.forms:
            name = definition.name
            if definition.forms:
                name = names.unique(name, {*self.written, *definition.scope.defined})
            definition.forms[form] = definition.function(name, form)
            self.written.setdefault(name, definition.forms[form])
        return definition.forms[form]


def _functions_of(node: Node) -> list[str]:
    """Returns a node's op, which may be a function, and the functions in its attributes."""
    held = (item for v in node.attrs.values() for item in (v if isinstance(v, tuple) else (v,)))
    return [node.op, *(item.name for item in held if isinstance(item, FunctionRef))]


def _warn_of_old_values(definition: Definition) -> None:
    """Warns of each plain value in a function whose name has been assigned again since."""
    for (owner, name), value in definition.scope.fixed.items():
        if owner.bound[name] is not value:
            warn(f"{definition.name!r} keeps the value that {name!r} had before it was reassigned")


def _check_passing(scope: Scope, node: Node, used: list[Definition], captured: str) -> None:
    """Raises unless further inputs of a node would reach its functions as further arguments."""
    if node.op not in PASSING_OPS:
        raise TfnbError(f"{node.op} cannot pass {captured!r} to a function; make it an argument")
    count = len(node.attrs[scope.build.signature(node.op).inputs[-1].type_list_attr])
    passed = count + (node.op == "For")
    for definition in used:
        name, takes, gives = definition.name, len(definition.arguments), len(definition.results)
        if takes != passed:
            raise TfnbError(
                f"{node.op} passes {counted(passed, 'argument')}, but {name!r} takes {takes}"
            )
        if node.op in _LOOPS and name == node.attrs["body"].name and gives != count:
            raise TfnbError(
                f"{node.op} needs {counted(count, 'result')}, but its body {name!r} gives {gives}"
            )
