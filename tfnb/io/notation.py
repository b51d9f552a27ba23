"""Reads the short notation, which has Python's syntax. It is parsed and never executed.

`docs/notation.md` describes it.
"""

import ast
import math
import re
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from tfnb.core import coerce, limits, names, traits
from tfnb.core.binding import ArgumentError, Literal, Output
from tfnb.core.builder import Builder, BuiltNode
from tfnb.core.dtypes import DType, is_dtype_object
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError, choices, counted, suggestion, type_of
from tfnb.io.text import point_at

_PLAIN = (
    np.ndarray,
    np.generic,
    int,
    float,
    complex,
    str,
    bytes,
    list,
    tuple,
    type(None),
)
_NUMBERS = {"inf": math.inf, "nan": math.nan, "pi": math.pi, "true": True, "false": False}
_OPERATORS: dict[type, str] = {
    ast.Add: "AddV2",
    ast.Sub: "Sub",
    ast.Mult: "Mul",
    ast.Div: "RealDiv",
    ast.MatMult: "MatMul",
    ast.Pow: "Pow",
    ast.USub: "Neg",
}
# Stands for a name that is assigned further down, until it is. No node can be called this.
_LATER = "^later "


class _NotationError(Exception):
    """An error in the notation, with the syntax node at which to point."""

    def __init__(self, where: ast.expr | ast.stmt | ast.keyword | ast.arg, reason: str) -> None:
        self.where, self.reason = where, reason


def read(text: str, variables: Mapping[str, Any], label: str, first_line: int = 1) -> Graph:
    """Returns the graph that a text describes, or raises an error that points at the mistake."""
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    text = "\n" * (first_line - 1) + textwrap.dedent(text)
    lines = [*text.split("\n"), ""]
    try:
        statements = ast.parse(text).body
        block = _Block(statements, variables, {})
        block.run(statements)
        block.finish()
    except SyntaxError as error:
        line, column = min(error.lineno or first_line, len(lines)), error.offset or 1
        raise TfnbError(point_at(label, lines, line, column, error.msg)) from None
    except _NotationError as mistake:
        line = mistake.where.lineno
        column = len(lines[line - 1].encode()[: mistake.where.col_offset].decode()) + 1
        raise TfnbError(point_at(label, lines, line, column, mistake.reason)) from None
    except (RecursionError, MemoryError):
        raise TfnbError(f"{label} is nested too deeply to read") from None
    except (ValueError, OverflowError) as error:
        raise TfnbError(f"{label}: {error}") from None
    return block.build.graph().with_origin(label=label)


@contextmanager
def _at(where: Any, arguments: Mapping[str, Any] | None = None) -> Iterator[None]:
    """Pins an error to a place in the text: to the argument at fault, if one is."""
    try:
        yield
    except TfnbError as error:
        key = error.key if isinstance(error, ArgumentError) else ""
        raise _NotationError((arguments or {}).get(key, where), str(error)) from None


class _Block:
    """A reader of the statements of the graph, or of one function, which builds their nodes."""

    def __init__(
        self, statements: list[ast.stmt], variables: Mapping[str, Any], functions: dict[str, Any]
    ) -> None:
        found = [node for statement in statements for node in ast.walk(statement)]
        self._assigned = {
            node.id for node in found if isinstance(node, ast.Name) and type(node.ctx) is ast.Store
        }
        own = (s for s in statements if not isinstance(s, ast.FunctionDef))
        self.build = Builder(reserved=(n for s in own for n in _node_names(s)), functions=functions)
        self._variables = variables
        self._bound: dict[str, Any] = {}
        self._outside: dict[str, Literal] = {}
        self._unused: dict[Literal, ast.stmt] = {}
        self._later: dict[str, ast.Name] = {}

    def run(self, statements: list[ast.stmt]) -> None:
        """Adds the nodes that the statements describe."""
        for statement in statements:
            with _at(statement):
                self._statement(statement)

    def finish(self) -> None:
        """Makes constants of the values that nothing used, and closes loops."""
        for literal, statement in self._unused.items():
            with _at(statement):
                self.build.constant(literal.value, name=self._free_name(literal.name))
        for name, where in self._later.items():
            with _at(where):
                self.build.connect(_LATER + name, self.build.tensor(self._bound.get(name)))

    def _statement(self, statement: ast.stmt) -> None:
        """Reads one statement, adding its nodes and binding its names."""
        match statement:
            case ast.Assign([ast.Name(name)], ast.Call() as call):
                self._bound[name] = self._call(call, name)
            case ast.Assign([ast.Name(name)], expression):
                value = self._value(expression)
                if _is_plain(value):
                    value = Literal(Literal.plain(value), name)
                    self._unused[value] = statement
                self._bound[name] = value
            case ast.Assign([ast.Tuple(targets) | ast.List(targets)], expression):
                self._unpack(targets, expression)
            case ast.Expr(ast.Call() as call):
                self._call(call)
            case ast.FunctionDef():
                self._define(statement)
            case ast.Expr(ast.Name(name)) if name in self._bound:
                pass
            case ast.Expr(ast.Constant(str())) | ast.Pass():
                pass
            case _:
                raise TfnbError(
                    "a line is `name = Op(...)`, `Op(...)` or a `def`; Python is not run"
                )

    def _unpack(self, targets: list[ast.expr], expression: ast.expr) -> None:
        """Binds the names in `a, b = ...` to a node's outputs or a list's items."""
        if isinstance(expression, ast.Call):
            values = _items(self._call(expression, count=len(targets)))
        else:
            values = _items(self._value(expression))
        if len(values) != len(targets):
            ports = [value.arg.name for value in values if isinstance(value, Output) and value.arg]
            named = f" ({', '.join(dict.fromkeys(ports))})" if ports else ""
            raise TfnbError(f"{len(targets)} names for {counted(len(values), 'output')}{named}")
        for target, value in zip(targets, values, strict=True):
            if not isinstance(target, ast.Name):
                raise _NotationError(target, "outputs unpack into plain names")
            self._bound[target.id] = value

    def _define(self, statement: ast.FunctionDef) -> None:
        """Adds the function that a `def` describes."""
        *body, last = statement.body
        if not (isinstance(last, ast.Return) and last.value):
            raise _NotationError(last, "a function ends with `return` and its results")
        given = statement.args
        if given.defaults or given.vararg or given.kwarg or given.kwonlyargs or given.posonlyargs:
            raise TfnbError(
                "a function's arguments are plain names with dtypes, as in `x: float32`"
            )
        values = {k: v.value for k, v in self._bound.items() if isinstance(v, Literal)}
        inner = _Block(body, {**self._variables, **values}, self.build.functions)
        for argument in given.args:
            if not argument.annotation:
                raise _NotationError(argument, f"say its dtype, as in `{argument.arg}: float32`")
            with _at(argument):
                dtype = coerce.dtype(_unwrap(self._value(argument.annotation, "type")))
                inner._bound[argument.arg] = inner.build.argument(argument.arg, dtype)
        inner.run(body)
        results: dict[str, Output] = {}
        for result in last.value.elts if isinstance(last.value, ast.Tuple) else [last.value]:
            wanted = result.id if isinstance(result, ast.Name) else "output"
            name = names.unique(wanted, [*results, *(argument.arg for argument in given.args)])
            with _at(result):
                results[name] = inner.build.tensor(inner._value(result))
        inner.finish()
        inner.build.define(statement.name, results)
        for name in inner._outside.keys() & values.keys():
            self._unused.pop(self._bound[name], None)

    def _call(
        self, call: ast.Call, target: str | None = None, count: int | None = None
    ) -> BuiltNode:
        """Adds the node for a call.

        `target` is the name, and `count` the outputs, it is given to.
        """
        if not isinstance(call.func, ast.Name | ast.Constant):
            spelt = ast.unparse(call.func).rpartition(".")[2].replace("_", "")
            hint = suggestion(spelt, self.build.known_ops())
            raise _NotationError(call, f"only ops can be called, and Python is not run{hint}")
        op = ast.unparse(call.func)
        if op not in self.build.functions:
            op = op[:2] + op[2:].replace("__", ">")  # No Python name can spell `Namespace>Op`.
        with _at(call):
            signature = self.build.signature(op)
        kinds = {name: spec.kind for name, spec in signature.attrs.items()}
        role = "loop" if op in traits.MERGE_OPS else ""
        inputs = self._values(call.args, role)
        places: dict[str, Any] = {
            a.name: e for a, e in zip(signature.inputs, call.args, strict=False)
        }
        keywords = {}
        for keyword in call.keywords:
            if keyword.arg is None:
                raise _NotationError(keyword, "write each attribute out")
            # `lambda_` stands for an attribute whose name is a word of Python's.
            key = keyword.arg if keyword.arg in kinds else keyword.arg.removesuffix("_")
            places[key], keywords[key] = keyword, self._value(keyword.value, kinds.get(key, role))
        with _at(call, places):
            if op in traits.CONSTANT_OPS:
                keywords |= _constant(inputs, keywords)
                inputs = []
            return self.build.add_node(
                op,
                inputs,
                keywords,
                name=_pop_text(keywords, "name") or self._free_name(target),
                device=_pop_text(keywords, "device"),
                control_inputs=_pop_controls(keywords),
                output_count=count,
            )

    def _free_name(self, name: str | None) -> str | None:
        """Returns the node name for an assigned name, or None if it cannot name a node.

        A name that is assigned again, as in `x = Relu(x)`, gets a number for its later nodes.
        """
        if not name or not names.is_valid(name):
            return None
        return self.build.unique(name) if self.build.is_used(name) else name

    def _values(self, expressions: list[ast.expr], kind: str) -> list[Any]:
        """Returns the values of some expressions, with `*starred` ones spread out."""
        values = []
        for expression in expressions:
            if isinstance(expression, ast.Starred):
                with _at(expression):
                    values += _items(self._value(expression.value))
            else:
                values.append(self._value(expression, kind))
        return values

    def _value(self, expression: ast.expr, kind: str = "") -> Any:
        """Returns what an expression stands for: a node, an output or a plain value.

        `kind` is that of the attribute being given, which decides what a bare word means.
        """
        match expression:
            case ast.Constant(str(text)):
                text.encode()  # An escape can spell half a character, which no file can hold.
                return text
            case ast.Constant(value) if value is not ...:
                return value
            case ast.List(items) | ast.Tuple(items):
                values = self._values(items, kind)
                limits.LIST_ITEMS.check(_count_items(values, {}), "the list")
                return values
            case ast.Call():
                return self._call(expression)
            case ast.Name():
                return self._resolve_name(expression, kind)
            case ast.Attribute(ast.Name("tf" | "np" | "numpy" | "math"), word):
                with _at(expression):
                    return _NUMBERS[word] if word in _NUMBERS else DType.parse(word.rstrip("_"))
            case ast.Attribute(owner, word):
                with _at(expression):
                    return _output_named(self._value(owner), word)
            case ast.Subscript(owner, index):
                with _at(expression):
                    return _output_at(self._value(owner), index)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                number = _unwrap(self._value(operand, kind))
                if isinstance(number, int | float | complex):
                    return -number if isinstance(sign, ast.USub) else number
            case ast.BinOp():
                with suppress(ValueError):
                    return ast.literal_eval(expression)  # A complex number.
        op = _OPERATORS.get(type(getattr(expression, "op", None)))
        reason = f"write {op}(...) for this" if op else "this is not an op, a name or a literal"
        raise _NotationError(expression, f"{reason}; Python is not run here")

    def _resolve_name(self, where: ast.Name, kind: str) -> Any:
        """Returns what a bare name stands for, or raises an error that says why it is undefined."""
        name = where.id
        if name in self._bound:
            if isinstance(self._bound[name], Literal):
                self._unused.pop(self._bound[name], None)
            return self._bound[name]
        if kind == "loop" and name in self._assigned:
            self._later[name] = where
            return Output(_LATER + name, 0, None)
        if "func" not in kind and _is_usable(self._variables.get(name, ...)):
            label = name if names.is_valid(name) else None
            return self._outside.setdefault(name, Literal(self._variables[name], label))
        if any(word in kind for word in ("type", "string", "func")):
            return name
        if name in _NUMBERS:
            return _NUMBERS[name]
        with suppress(TfnbError):
            return DType.parse(name)
        if name in self._assigned:
            reason = "is not assigned above this in the same graph or function"
        elif name in self._variables:
            reason = f"is {type_of(self._variables[name])}, not a number, text or an array"
        else:
            usable = (key for key, value in self._variables.items() if _is_usable(value))
            known = [*self._bound, *(key for key in usable if not key.startswith("_"))]
            reason = f"is not defined{suggestion(name, known)}"
        raise _NotationError(where, f"{name!r} {reason}")


def _node_names(statement: ast.stmt) -> Iterator[str]:
    """Yields the names that a statement asks for, which automatic names must keep clear of."""
    match statement:
        case ast.Assign([ast.Name(name)]):
            yield name
    for node in ast.walk(statement):
        match node:
            case ast.keyword("name", ast.Constant(str(name))):
                yield name


def _is_usable(value: object) -> bool:
    """Returns whether the notation may name a variable that has this value."""
    return isinstance(value, _PLAIN) or is_dtype_object(value)


def _is_plain(value: Any) -> bool:
    """Returns whether a value holds no node or output."""
    if isinstance(value, list):
        return all(map(_is_plain, value))
    return not isinstance(value, BuiltNode | Output)


def _count_items(value: Any, known: dict[int, int]) -> int:
    """Returns how many items a nested list holds in all.

    Each `a = [a, a]` doubles a list, so a part that repeats is walked once.
    """
    items = _unwrap(value)
    if not isinstance(items, list):
        return 1
    if id(items) not in known:
        known[id(items)] = sum(_count_items(item, known) for item in items) or 1
    return known[id(items)]


def _unwrap(value: Any) -> Any:
    """Returns the value in a `Literal`, or any other value as it is."""
    return value.value if isinstance(value, Literal) else value


def _items(value: Any) -> list[Any]:
    """Returns a node's outputs or a list's items, or raises for a single value."""
    items = value.outputs if isinstance(value, BuiltNode) else _unwrap(value)
    if not isinstance(items, list | tuple):
        raise TfnbError("this is one value, so it cannot be taken apart")
    return list(items)


def _output_at(owner: Any, index: ast.expr) -> Any:
    """Returns the output or item that `owner[index]` stands for."""
    items = _items(owner)
    with suppress(ValueError, IndexError, TypeError):
        return items[ast.literal_eval(index)]
    raise TfnbError(
        f"[n] picks an output, and there {'is' if len(items) == 1 else 'are'} {len(items)}; to "
        "index into a tensor, use StridedSlice or GatherV2"
    )


def _output_named(owner: Any, word: str) -> Any:
    """Returns the output, or list of outputs, that `owner.word` stands for."""
    if not isinstance(owner, BuiltNode):
        raise TfnbError(f"only a node has named outputs, so `.{word}` means nothing here")
    ports = [output.arg for output in owner.outputs if output.arg]
    found = [output for output in owner.outputs if output.arg and output.arg.name == word]
    if not found:
        hint = choices(word, dict.fromkeys(port.name for port in ports))
        raise TfnbError(f"{owner.node.op} has no output {word!r}{hint}")
    return found if len(found) > 1 else found[0]


def _constant(inputs: list[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the `value` and `dtype` attributes for a call of Const.

    Const's value is an attribute, but reads best as its one argument.
    """
    given = [*inputs, *([keywords["value"]] if "value" in keywords else [])]
    if len(given) != 1 or not _is_plain(given):
        raise TfnbError("Const takes one literal or array, as in `Const([1, 2], dtype=int32)`")
    dtype = coerce.dtype(_unwrap(keywords["dtype"])) if "dtype" in keywords else None
    value = coerce.tensor(Literal.plain(given[0]), dtype)
    return {"value": value, "dtype": value.dtype}


def _pop_text(keywords: dict[str, Any], key: str) -> str:
    value = _unwrap(keywords.pop(key, ""))
    if not isinstance(value, str):
        raise ArgumentError(key, f"{key} takes text in quotes")
    return str(value)


def _pop_controls(keywords: dict[str, Any]) -> list[BuiltNode | Output]:
    value = keywords.pop("control_inputs", [])
    controls = value if isinstance(value, list) else [value]
    if not all(isinstance(control, BuiltNode | Output) for control in controls):
        raise ArgumentError("control_inputs", "control_inputs takes nodes, not plain values")
    return controls
