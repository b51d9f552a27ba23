"""A replacement's text: what it reads of a match, and the attributes that it takes over."""

import ast
import copy
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from tfnb.core import traits
from tfnb.core.binding import Literal
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.op_signature import OpSignature
from tfnb.errors import TfnbError, choices, counted
from tfnb.io import notation
from tfnb.io.notation.mistakes import NotationError, at, not_notation
from tfnb.io.notation.scope import NUMBERS
from tfnb.rewrite.patterns import values
from tfnb.rewrite.patterns.calls import attr_named, fold_numbers, is_word, op_called, require_count
from tfnb.rewrite.patterns.match import Match, MatchedTensor, calls_in
from tfnb.rewrite.patterns.terms import Pattern
from tfnb.rewrite.pipeline.workspace import Declined

_MODULES = ("tf", "np", "numpy", "math")


class Filled(NamedTuple):
    """A replacement for one match, as `Workspace.build` takes it.

    Attributes:
        given: A tensor's name, a list of them, or a `Literal`, for each name in the text.
        carried: The op and the name of each attribute that it states or takes over.
    """

    text: str
    given: dict[str, Any]
    carried: set[tuple[str, str]]


class Template:
    """A replacement that has been read. Its mistakes are raised before any match is tried."""

    def __init__(
        self, text: str, pattern: Pattern, variables: Mapping[str, Any], graph: Graph
    ) -> None:
        self._pattern, self._variables, self._graph = pattern, variables, graph
        # The names that it reads, each with the name in the text and whether it is an attribute.
        self._reads: dict[str, tuple[str, bool]] = {}
        self._calls: list[tuple[ast.Call, OpSignature]] = []
        self._unread: dict[str, None] = {}
        self._assigned: set[str] = set()
        self._texts: dict[tuple[Any, ...], str] = {}
        with notation.parsed(text, "the replacement") as self._statements:
            if not self._statements:
                raise TfnbError("the replacement is empty; to bypass a match, name its input")
            fold_numbers(self._statements)
            for statement in self._statements:
                self._statement(statement)
            self._list_outputs()

    def _statement(self, statement: ast.stmt) -> None:
        if not isinstance(statement, ast.Assign | ast.Expr):
            raise NotationError(statement, "a line is `name = Op(...)` or `Op(...)`")
        self._expression(statement.value, None)
        for target in statement.targets if isinstance(statement, ast.Assign) else ():
            own = [name.id for name in ast.walk(target) if isinstance(name, ast.Name)]
            self._assigned.update(own)
            self._unread |= dict.fromkeys(own)

    def _expression(self, expression: ast.expr, kind: str | None) -> None:
        """Checks an expression. `kind` is that of the attribute that it is in, if it is in one."""
        match expression:
            case ast.Name(name) if name in self._assigned:
                self._unread.pop(name, None)
            case ast.Name(name) if name in self._pattern.names or name in self._variables:
                expression.id = name if kind is None else f"{name}__value"
                self._reads[expression.id] = name, kind is not None
            case ast.Name(name) if name not in NUMBERS and not is_word(name, kind or ""):
                hint = choices(name, [*self._pattern.names, *self._variables])
                raise NotationError(expression, f"the pattern has no name {name!r}{hint}")
            case ast.Call():
                self._call(expression)
            case ast.List(items) | ast.Tuple(items):
                for item in items:
                    self._expression(item, kind)
            case ast.Attribute(ast.Name(name)) if name in _MODULES:
                pass
            case ast.Attribute(owner) | ast.Subscript(owner) | ast.Starred(owner):
                self._expression(owner, kind)
            case ast.UnaryOp(ast.USub(), operand) if (
                kind is not None or type(operand) is ast.Constant
            ):
                self._expression(operand, kind)
            case ast.Name() | ast.Constant(int() | float() | complex() | str() | bytes() | None):
                pass
            case ast.BinOp(right=ast.Constant(complex())):
                pass
            case _:
                raise not_notation(expression)

    def _call(self, call: ast.Call) -> None:
        op = op_called(call.func, self._graph)
        if not (signature := self._graph.op_signature(op)):
            raise NotationError(
                call, f"{op}'s inputs and attributes are unknown, so it cannot be added"
            )
        is_constant, inputs = op in traits.CONSTANT_OPS, [arg.name for arg in signature.inputs]
        for argument in call.args:
            self._expression(argument, "tensor" if is_constant else None)
        places = set(range(len(call.args)))
        for keyword in call.keywords:
            key = keyword.arg or ""
            if key in (*inputs, "control_inputs"):
                places.update([inputs.index(key)] if key in inputs else [])
                self._expression(keyword.value, None)
                continue
            with at(keyword):
                key = key if key in ("name", "device") else attr_named(key, [signature])
            spec = signature.attrs.get(key)
            self._expression(keyword.value, spec.kind if spec else "string type")
        is_spread = any(isinstance(argument, ast.Starred) for argument in call.args)
        if not (is_constant or is_spread or [arg.is_list for arg in signature.inputs] == [True]):
            with at(call):
                require_count(signature, places, is_open=False)
        if not is_constant:
            self._calls.append((call, signature))

    def _list_outputs(self) -> None:
        """Makes the last line list the outputs, if they are all the lines that no other reads."""
        wanted, last = len(self._pattern.outputs), self._statements[-1]
        loose = [s.value for s in self._statements if isinstance(s, ast.Expr)]
        if isinstance(last, ast.Expr) and isinstance(last.value, ast.Tuple):
            if (count := len(last.value.elts)) != wanted and (wanted > 1 or not count):
                raise NotationError(
                    last, f"the pattern has {counted(wanted, 'output')}, not {count}"
                )
        elif wanted > 1 and wanted == len(self._unread) and not loose:
            self._statements += ast.parse(", ".join(self._unread)).body
        elif wanted > 1 and wanted == len(loose) and not self._unread:
            assignments = [s for s in self._statements if not isinstance(s, ast.Expr)]
            self._statements = [*assignments, ast.Expr(ast.Tuple(loose, ast.Load()))]
        elif len(loose) > isinstance(last, ast.Expr):
            raise NotationError(loose[0], "nothing reads this; list the outputs on the last line")

    def fill(self, match: Match, extra: Mapping[str, Any]) -> Filled:
        """Returns the replacement for a match. `extra` are further plain values."""
        given: dict[str, Any] = {}
        for spelt, (name, is_value) in self._reads.items():
            if name in extra or name not in self._pattern.names:
                given[spelt] = Literal(extra[name] if name in extra else self._variables[name])
            elif name not in match:
                raise Declined(f"the choice that matched here has no {name}")
            else:
                given[spelt] = _argument(name, match[name], is_value)
        carried, keys = set(), []
        for index, (call, signature) in enumerate(self._calls):
            stated = {(keyword.arg or "").removesuffix("_") for keyword in call.keywords}
            carried |= {(signature.name, key) for key in stated}
            for key, value in _shared_attrs(match, signature).items():
                if key not in stated:
                    given[f"{key}__{index}"] = Literal(values.plain(value))
                    carried.add((signature.name, key))
                    keys.append((index, key))
        dtypes = [MatchedTensor(tensor, match._scene).dtype for tensor in match.outputs]
        if (request := (tuple(keys), tuple(dtypes))) not in self._texts:
            self._texts[request] = self._text(keys, dtypes)
        return Filled(self._texts[request], given, carried)

    def _text(self, keys: list[tuple[int, str]], dtypes: list[Any]) -> str:
        """Returns the text with some more attributes, and with a dtype for each literal output."""
        statements, calls = copy.deepcopy((self._statements, [call for call, _ in self._calls]))
        for index, key in keys:
            calls[index].keywords.append(ast.keyword(f"{key}_", ast.Name(f"{key}__{index}")))
        if isinstance(last := statements[-1], ast.Expr):
            items = last.value.elts if isinstance(last.value, ast.Tuple) else [last.value]
            for at_, (item, dtype) in enumerate(zip(items, dtypes, strict=False)):
                if dtype and isinstance(item, ast.Constant | ast.List | ast.UnaryOp):
                    typed = [ast.keyword("dtype", ast.Constant(str(dtype)))]
                    items[at_] = ast.Call(ast.Name("Const"), [item], typed)
            last.value = ast.Tuple(items, ast.Load()) if items[1:] else items[0]
        return "\n".join(map(ast.unparse, statements))


def _argument(name: str, found: Any, is_value: bool) -> Any:
    """Returns what a name stands for, as a tensor or else as a plain value."""
    if isinstance(found, list):
        items = [_argument(name, item, is_value) for item in found]
        return Literal(Literal.plain(items)) if is_value else items
    if not isinstance(found, MatchedTensor):
        return Literal(found)
    if not is_value:
        return found.tensor
    if found.value is None:
        raise Declined(f"{name} is {found.tensor!r}, but the replacement needs a constant")
    return Literal(found.value.item() if found.value.ndim == 0 else found.value)


def unmentioned(match: Match) -> Iterator[tuple[Node, str, Any]]:
    """Yields each node, attribute and value that the pattern is silent on and that is a choice."""
    for call, node in calls_in(match._bound):
        signature = match._scene.graph.op_signature(node.op)
        for key, value in chosen_attrs(node, signature) if signature else ():
            if key not in call.attrs:
                yield node, key, value


def chosen_attrs(node: Node, signature: OpSignature) -> Iterator[tuple[str, Any]]:
    """Yields the attributes of a node that are a choice, with their values.

    A default is no choice, nor is a dtype or a count that follows from the inputs.
    """
    implied = {k for a in signature.inputs for k in (a.type_attr, a.number_attr, a.type_list_attr)}
    for key, spec in signature.attrs.items():
        value = node.attrs.get(key)
        if value is not None and key not in implied and not values.are_equal(value, spec.default):
            yield key, value


def _shared_attrs(match: Match, signature: OpSignature) -> dict[str, Any]:
    """Returns the `unmentioned` attributes on which all the match's nodes of one op agree."""
    peers = [node for node in match.nodes if node.op == signature.name]
    return {
        key: value
        for node, key, value in (unmentioned(match) if peers else ())
        if node.op == signature.name
        and all(values.are_equal(peer.attrs.get(key), value) for peer in peers)
    }
