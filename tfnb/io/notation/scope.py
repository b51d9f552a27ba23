"""Looks up a name: in the function being read, then around it, and last in the notebook."""

import ast
import itertools
import math
from collections.abc import Callable, Container, Iterator, Mapping, MutableMapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tfnb.core import names
from tfnb.core.binding import Literal, Output
from tfnb.core.builder import Builder, BuiltNode
from tfnb.core.dtypes import DType, is_dtype_object
from tfnb.core.function import Function
from tfnb.errors import TfnbError, suggestion, type_of
from tfnb.io.notation import syntax, values

NUMBERS = {"inf": math.inf, "nan": math.nan, "pi": math.pi, "true": True, "false": False}
_PLAIN = (np.ndarray, np.generic, int, float, complex, str, bytes, list, tuple)


@dataclass(frozen=True)
class Capture:
    """A tensor that a function reads from outside: one of those that a name holds in a scope."""

    owner: "Scope"
    name: str
    position: int
    dtype: DType | None


class Host(NamedTuple):
    """An existing graph to which a text adds nodes.

    Attributes:
        nodes: The names that are taken.
        scope: What the new nodes are named under.
        find: Returns what a name stands for in that graph, or None if nothing. Its second argument
            says whether the name is read as an attribute's word, where text is no tensor's name.
        is_terse: Whether nodes are built as a terse `Builder` builds them.
    """

    nodes: Container[str] = ()
    scope: str = ""
    find: Callable[[str, bool], Any] = lambda name, is_word: None
    is_terse: bool = False


class Scope:
    """The names of the graph or of one function, and the builder of its nodes.

    Attributes:
        bound: What each name that has been assigned so far stands for.
        unused: The plain values that nothing has read yet, each with its statement.
        captured: The argument through which a function gets each tensor from outside.
        fixed: The plain values from outside that a function holds a copy of, by scope and name.
    """

    def __init__(
        self,
        statements: list[ast.stmt],
        variables: Mapping[str, Any],
        functions: MutableMapping[str, Function],
        parent: "Scope | None" = None,
        host: Host = Host(),  # noqa: B008
    ) -> None:
        reserved = syntax.node_names(statements)
        self.build = Builder(
            reserved=reserved,
            functions=functions,
            among=host.nodes,
            scope=host.scope,
            is_terse=host.is_terse,
        )
        self._host = host
        self.variables = variables
        self.parent = parent
        self.assigned = syntax.assigned(statements)
        self.defined: set[str] = parent.defined if parent else syntax.defined(statements)
        self.bound: dict[str, Any] = {}
        self.unused: dict[Literal, ast.stmt] = {}
        self.captured: dict[Capture, Output] = {}
        self.fixed: dict[tuple[Scope, str], Any] = {}
        self._copies: dict[str, Literal] = {}

    def outwards(self) -> Iterator["Scope"]:
        """Yields this scope and each one around it."""
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def owner(self, name: str) -> "Scope | None":
        """Returns the nearest scope in which a name has a value by now."""
        return next((scope for scope in self.outwards() if name in scope.bound), None)

    def assigns(self, name: str) -> bool:
        """Returns whether this scope or one around it assigns a name, above or further down."""
        return any(name in scope.assigned for scope in self.outwards())

    def fix(self, name: str) -> bool:
        """Makes a function keep the plain value that an outer name has now, if it has one."""
        if (found := self._find(name)) and values.is_plain(found[1]):
            self.fixed[found[0], name] = found[1]
            return True
        return False

    def _find(self, name: str) -> "tuple[Scope, Any] | None":
        """Returns the scope that has a name, and the value that it has for this one."""
        if not (owner := self.owner(name)):
            return None
        kept = (
            scope.fixed[owner, name] for scope in self.outwards() if (owner, name) in scope.fixed
        )
        return owner, next(kept, owner.bound[name])

    def resolve(self, name: str, kind: str) -> Any:
        """Returns what a bare name stands for, or raises an error that says why it has no value.

        `kind` is that of the attribute being given, which decides what a bare word means.
        """
        is_word = "type" in kind or "string" in kind
        *_, top = self.outwards()
        if not self.owner(name) and (known := top._host.find(name, is_word)) is not None:
            if is_word:
                return known
            top.bound[name] = known
        if "func" in kind and (name in self.defined or name not in self.bound):
            return name
        if found := self._find(name):
            owner, value = found
            if isinstance(value, Literal):
                owner.unused.pop(value, None)
            if owner is self:
                return value
            if values.is_plain(value):
                self.fixed[owner, name] = value
                return self._copy(name, Literal.plain(value))
            if not is_word:
                return self._capture_all(owner, name, value)
        is_own = bool(found) or self.assigns(name) or name in self.defined
        if not is_own and is_usable(self.variables.get(name, ...)):
            return self._copy(name, self.variables[name])
        if is_word:
            return name
        if name in NUMBERS:
            return NUMBERS[name]
        with suppress(TfnbError):
            if not is_own:
                return DType.parse(name)
        raise TfnbError(f"{name!r} {self._why_undefined(name)}")

    def _why_undefined(self, name: str) -> str:
        if name in self.assigned:
            hidden = "; the notebook's variable of that name is hidden by it"
            return f"is not assigned above this{hidden if name in self.variables else ''}"
        if self.assigns(name):
            return "is not assigned above the line that uses this function"
        if name in self.defined:
            return f"is a function, not a tensor; call it, as in {name}(x)"
        if name in self.variables:
            return f"is {type_of(self.variables[name])}, not a number, text or an array"
        usable = (key for key, value in self.variables.items() if is_usable(value))
        own = (key for scope in self.outwards() for key in scope.bound)
        known = [*own, *(key for key in usable if not key.startswith("_"))]
        return f"is not defined{suggestion(name, known)}"

    def _copy(self, name: str, value: Any) -> Literal:
        """Returns a plain value from outside. It makes one constant, however often it is read."""
        return self._copies.setdefault(name, Literal(value, name if names.is_valid(name) else None))

    def _capture_all(self, owner: "Scope", name: str, value: Any) -> Any:
        """Returns an outer value with one of this function's arguments for each tensor in it."""
        if isinstance(value, BuiltNode) and not value.outputs:
            raise TfnbError(
                f"{name!r} has no output to pass to a function; make it a control input of the call"
            )
        positions = itertools.count()

        def argument(output: Output) -> Output:
            inside = self.tensor_for(Capture(owner, name, next(positions), output.dtype))
            # An argument is a value, even if it comes from a variable.
            return replace(inside, arg=output.arg and replace(output.arg, is_ref=False))

        return values.with_outputs(value, argument)

    def tensor_for(self, capture: Capture) -> Output:
        """Returns the tensor in this scope that a capture stands for at this line."""
        name, position = capture.name, capture.position
        if capture.owner is self:
            value = self.resolve(name, "")
            held = (
                [self.build.tensor(value)] if values.is_plain(value) else values.outputs_in(value)
            )
            if position >= len(held) or held[position].dtype != capture.dtype:
                raise TfnbError(
                    f"{name!r} was {capture.dtype} when a function first read it, and has been "
                    "assigned something else since; use another name"
                )
            return held[position]
        if capture.owner not in self.outwards():
            raise TfnbError(f"a function that is used here reads {name!r}, which is out of reach")
        return self.argument_for(capture)

    def argument_for(self, capture: Capture) -> Output:
        """Returns this function's argument for a capture, adding it if it is new."""
        if capture.dtype is None:
            raise TfnbError(f"the dtype of {capture.name!r} is unknown, so it cannot be passed")
        if capture not in self.captured:
            wanted = capture.name if names.is_valid(capture.name) else "captured"
            free = self.build.unique(f"{wanted}_{capture.position}" if capture.position else wanted)
            self.captured[capture] = self.build.argument(free, capture.dtype)
        return self.captured[capture]


def is_usable(value: object) -> bool:
    """Returns whether the notation may name a variable that has this value."""
    return value is None or isinstance(value, _PLAIN) or is_dtype_object(value)
