"""Reads a pattern: the short notation, with wildcards, `|`, `...` and `:=`."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from tfnb.core import coerce, traits
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.op_signature import OpSignature
from tfnb.errors import TfnbError, choices, counted, type_of
from tfnb.io import notation
from tfnb.io.notation.mistakes import NotationError, at, not_notation
from tfnb.io.notation.scope import NUMBERS, is_usable
from tfnb.rewrite.patterns.calls import attr_named, fold_numbers, is_word, op_called, require_count
from tfnb.rewrite.patterns.terms import (
    Call,
    Choice,
    Constant,
    Named,
    Pattern,
    Port,
    Several,
    Term,
    Wildcard,
    heads,
)

_NOT_PLAIN = object()


def read(
    text: str, variables: Mapping[str, Any] | None = None, graph: Graph | None = None
) -> Pattern:
    """Returns the pattern in a text, or raises an error that points at the mistake.

    `variables` are plain values that it may name. It may also call any op that `graph` has.
    """
    if not isinstance(text, str):
        raise TfnbError(f"the pattern is text in the short notation, not {type_of(text)}")
    with notation.parsed(text, "the pattern") as statements:
        fold_numbers(statements)
        reader = _Reader(variables or {}, graph or Graph())
        outputs = reader.outputs(statements)
    if not outputs:
        raise TfnbError("the pattern is empty; write ops, as in `Relu(BiasAdd(x, b))`")
    return Pattern(text, tuple(outputs), tuple(reader.names))


class _Reader:
    """Turns the statements of one text into terms."""

    def __init__(self, variables: Mapping[str, Any], graph: Graph) -> None:
        self._graph, self._variables = graph, variables
        self.names: dict[str, str] = {}  # What kind of thing each name stands for.
        self._assigned: dict[str, Term] = {}
        self._plain: dict[str, Any] = {}
        self._unread: dict[Term, None] = {}

    def outputs(self, statements: list[ast.stmt]) -> list[Term]:
        """Reads every line. Returns what the last one lists, or else all that no other reads."""
        for statement in statements:
            match statement:
                case ast.Assign([ast.Name(name)], value):
                    if (plain := self._value(value)) is not _NOT_PLAIN:
                        self._plain[name] = plain
                    else:
                        self._unread[self._assign(name, self._term(value), statement)] = None
                case ast.Assign([ast.Tuple(targets)], ast.Call() as value):
                    whole = self._call(value, len(targets))
                    for index, target in enumerate(targets):
                        if not isinstance(target, ast.Name):
                            raise NotationError(target, "outputs unpack into plain names")
                        port = self._port(whole, index, target)
                        if target.id != "_":
                            self._unread[self._assign(target.id, port, target)] = None
                case ast.Expr(ast.Tuple(items)) if statement is statements[-1]:
                    listed = [self._term(item) for item in items]
                    return [*listed, *(t for t in self._unread if not _is_port(t))]
                case ast.Expr(value):
                    self._unread[self._term(value)] = None
                case _:
                    raise NotationError(statement, "a line is `name = Op(...)` or `Op(...)`")
        # An output of a Split that nothing reads is no reason to match anything.
        return [t for t in self._unread if not _is_port(t)] or list(self._unread)

    def _assign(self, name: str, term: Term, where: ast.expr | ast.stmt) -> Term:
        """Gives a term a name. One that is assigned again gets a number, as its node would."""
        self._plain.pop(name, None)
        own = name
        while own in self.names:
            own = f"{own}_1"
        self._declare(own, "a tensor", where)
        self._assigned[name] = Named(own, term)
        return self._assigned[name]

    def _declare(self, name: str, kind: str, where: ast.expr | ast.stmt) -> None:
        if self.names.setdefault(name, kind) != kind:
            raise NotationError(where, f"{name!r} is {self.names[name]}, so it cannot be {kind}")

    def _wildcard(self, where: ast.Name, kind: str) -> str | None:
        """Notes a free name, and returns it unless it is `_`."""
        if where.id == "_":
            return None
        self._declare(where.id, kind, where)
        return where.id

    def _term(self, expression: ast.expr) -> Term:
        """Returns the term for one tensor."""
        if (plain := self._value(expression)) is not _NOT_PLAIN:
            with at(expression):
                return Constant(_as_array(plain))
        match expression:
            case ast.Name(name) if name in self._assigned:
                self._unread.pop(self._assigned[name], None)
                return self._assigned[name]
            case ast.Name():
                return Wildcard(self._wildcard(expression, "a tensor"))
            case ast.NamedExpr(ast.Name(name), value):
                return self._assign(name, self._term(value), expression)
            case ast.BinOp(op=ast.BitOr()):
                return Choice(tuple(map(self._term, _options(expression))))
            case ast.Call():
                return self._call(expression)
            case ast.Subscript(owner, ast.Constant(int(index))):
                return self._port(self._term(owner), index, expression)
            case ast.Attribute(owner, word):
                return self._port(self._term(owner), word, expression)
            case ast.List() | ast.Tuple() | ast.Starred() | ast.Constant():
                raise NotationError(expression, "one tensor goes here; `_` stands for any")
        raise not_notation(expression)

    def _port(self, owner: Term, which: int | str, where: ast.expr) -> Port:
        """Returns the term for an output of a call, by its position or its name."""
        call, *others = heads(owner)
        if others or not isinstance(call, Call) or _is_port(owner):
            raise NotationError(where, "only a call has outputs to choose from")
        signature = self._graph.op_signature(call.ops[0])
        args = signature.outputs if signature else ()
        if isinstance(which, str):
            known = [arg.name for arg in args]
            if which not in known:
                reason = f"{call.ops[0]} has no output {which!r}{choices(which, known)}"
                raise NotationError(where, reason)
            which = known.index(which)
        if signature and which >= len(args) and not any(arg.is_list for arg in args):
            raise NotationError(where, f"{call.ops[0]} has {counted(len(args), 'output')}")
        return Port(call, which)

    def _value(self, expression: ast.expr, kind: str | None = None) -> Any:
        """Returns a plain value, or else `_NOT_PLAIN`. An attribute's may hold wildcards.

        `kind` is that of the attribute being given, which decides what a bare word means.
        """
        match expression:
            case ast.Constant(value) if value is not ...:
                return value
            case ast.List(items) | ast.Tuple(items):
                listed = [self._value(item, kind) for item in items]
                return _NOT_PLAIN if any(item is _NOT_PLAIN for item in listed) else listed
            case ast.Name(name) if name in self._plain:
                return self._plain[name]
            case ast.Name(name) if name in self._variables and name not in self._assigned:
                if not is_usable(value := self._variables[name]):
                    reason = f"{name!r} is {type_of(value)}, not a number, text or an array"
                    raise NotationError(expression, reason)
                return value
            case ast.Name(name) if name in NUMBERS and name not in self._assigned:
                return NUMBERS[name]
            case ast.Name(name) if kind is not None:
                return (
                    name
                    if is_word(name, kind)
                    else Wildcard(self._wildcard(expression, "an attribute"))
                )
            case ast.Attribute(ast.Name("tf" | "np" | "numpy" | "math"), word):
                with at(expression):
                    return NUMBERS[word] if word in NUMBERS else DType.parse(word.rstrip("_"))
            case ast.UnaryOp(ast.USub(), operand):
                if isinstance(number := self._value(operand), int | float | complex):
                    return -number
            case ast.UnaryOp() | ast.BinOp():
                with suppress(ValueError):
                    return ast.literal_eval(expression)
        return _NOT_PLAIN

    def _call(self, call: ast.Call, count: int | None = None) -> Term:
        """Returns the term for a call of one or more ops. `count` is how many names unpack it."""
        ops = tuple(op_called(option, self._graph) for option in _options(call.func))
        if traits.CONSTANT_OPS.issuperset(ops):
            return self._constant(call)
        signatures = [self._graph.op_signature(op) for op in ops]
        given = list(call.args)
        if is_open := bool(given) and _is_ellipsis(given[-1]):
            given.pop()
        args = signatures[0].inputs if signatures[0] else ()
        if len(args) == 1 and args[0].is_list and len(call.args) > 1:
            given, is_open = [ast.List(call.args)], False
        slots: dict[int, ast.expr] = dict(enumerate(given))
        stated, labels, wanted = [], {}, [arg.name for arg in args]
        for keyword in call.keywords:
            key = keyword.arg or ""
            with at(keyword):
                if key in wanted:
                    if slots.setdefault(wanted.index(key), keyword.value) is not keyword.value:
                        raise TfnbError(f"{ops[0]}'s {key} is given twice")
                elif key in ("name", "device"):
                    labels[key] = self._value(keyword.value)
                    if not isinstance(labels[key], str):
                        raise TfnbError(f"{key} takes text in quotes")
                else:
                    stated.append(keyword)
        for signature in filter(None, signatures):
            with at(call):
                require_count(signature, slots, is_open, "; `...` stands for any further inputs")
        inputs = tuple(
            self._group(slots[n], n < len(args) and args[n].is_list) if n in slots else None
            for n in range(max(slots, default=-1) + 1)
        )
        attrs: dict[str, Any] = {}
        gives = signatures[0].outputs if signatures[0] else ()
        if count and len(gives) == 1 and gives[0].number_attr:
            attrs[gives[0].number_attr] = count
        for keyword in stated:
            with at(keyword):
                attrs.update([self._attr(keyword.arg or "", keyword.value, signatures)])
        return Call(ops, inputs, is_open, attrs, labels)

    def _constant(self, call: ast.Call) -> Constant:
        """Returns the term for `Const()`, which may have a value and a dtype."""
        keywords = {keyword.arg: keyword.value for keyword in call.keywords}
        given = [e for e in (*call.args, keywords.pop("value", None)) if e and not _is_ellipsis(e)]
        values = [self._value(expression) for expression in given]
        dtype = self._value(keywords.pop("dtype"), "type") if "dtype" in keywords else None
        if (
            keywords
            or values[1:]
            or any(v is _NOT_PLAIN for v in values)
            or isinstance(dtype, Wildcard)
        ):
            raise NotationError(
                call,
                "Const takes at most a literal or a variable, and a dtype; "
                "to name any constant, write `w := Const()`",
            )
        with at(call):
            return Constant(_as_array(values[0]) if values else None, dtype and coerce.dtype(dtype))

    def _group(self, expression: ast.expr, is_list: bool) -> tuple[Term | Several, ...]:
        """Returns the terms for one of an op's arguments."""
        if not is_list:
            return (self._term(expression),)
        if isinstance(expression, ast.Name) and expression.id not in self._assigned:
            expression = ast.Starred(expression)
        items = expression.elts if isinstance(expression, ast.List | ast.Tuple) else [expression]
        found: list[Term | Several] = []
        for item in items:
            match item:
                case ast.Starred(ast.Name() as name):
                    found.append(Several(self._wildcard(name, "a list")))
                case _:
                    found.append(Several(None) if _is_ellipsis(item) else self._term(item))
        if sum(isinstance(item, Several) for item in found) > 1:
            raise NotationError(items[-1], "a list takes only one `...` or `*name`")
        return tuple(found)

    def _attr(
        self, key: str, expression: ast.expr, signatures: list[OpSignature | None]
    ) -> tuple[str, Any]:
        """Returns an attribute's name and value, checked against each op that may have it."""
        specs = {k: spec for s in signatures if s for k, spec in s.attrs.items()}
        key = attr_named(key, signatures)
        value = self._value(expression, specs[key].kind if key in specs else "string type")
        if value is _NOT_PLAIN:
            raise TfnbError(f"{key} takes a value or a name")
        word = (value.name or "").upper() if isinstance(value, Wildcard) else None
        if key in specs and word in specs[key].allowed:
            raise TfnbError(f"in small letters that name would match any {key}; write {word}")
        if any(isinstance(v, Wildcard) for v in (value if isinstance(value, list) else [value])):
            return key, value
        return key, coerce.attr(value, specs[key]) if key in specs else coerce.free_attr(value)


def _as_array(value: Any) -> np.ndarray[Any, Any]:
    """Returns a literal as an array, in full precision."""
    if coerce.natural_dtype(value) == "string":
        return coerce.tensor(value).numpy()
    return np.asarray(value)


def _options(expression: ast.expr) -> list[ast.expr]:
    """Returns the operands of `a | b | c`, or the expression alone."""
    found = []
    while isinstance(expression, ast.BinOp) and isinstance(expression.op, ast.BitOr):
        found.append(expression.right)
        expression = expression.left
    return [expression, *reversed(found)]


def _is_ellipsis(expression: ast.expr) -> bool:
    return isinstance(expression, ast.Constant) and expression.value is ...


def _is_port(term: Term) -> bool:
    return isinstance(term.term if isinstance(term, Named) else term, Port)
