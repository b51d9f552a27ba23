"""Pins an error to its place in the text, and says what to write in place of Python's syntax."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from tfnb.core.binding import ArgumentError
from tfnb.errors import TfnbError

_OPERATORS: dict[type, tuple[str, str]] = {
    ast.Add: ("+", "AddV2"),
    ast.Sub: ("-", "Sub"),
    ast.Mult: ("*", "Mul"),
    ast.Div: ("/", "FloorDiv(...) of integers or RealDiv"),
    ast.FloorDiv: ("//", "FloorDiv"),
    ast.Mod: ("%", "FloorMod"),
    ast.MatMult: ("@", "MatMul"),
    ast.Pow: ("**", "Pow"),
    ast.USub: ("-", "Neg"),
    ast.UAdd: ("+", "Identity"),
    ast.LShift: ("<<", "LeftShift"),
    ast.RShift: (">>", "RightShift"),
    ast.BitXor: ("^", "BitwiseXor"),
    ast.BitAnd: ("&", "LogicalAnd(...) or BitwiseAnd"),
    ast.BitOr: ("|", "LogicalOr(...) or BitwiseOr"),
    ast.Invert: ("~", "LogicalNot(...) or Invert"),
    ast.And: ("and", "LogicalAnd"),
    ast.Or: ("or", "LogicalOr"),
    ast.Not: ("not", "LogicalNot"),
    ast.Lt: ("<", "Less"),
    ast.LtE: ("<=", "LessEqual"),
    ast.Gt: (">", "Greater"),
    ast.GtE: (">=", "GreaterEqual"),
    ast.Eq: ("==", "Equal"),
    ast.NotEq: ("!=", "NotEqual"),
    ast.Is: ("is", "Equal"),
    ast.IsNot: ("is not", "NotEqual"),
    ast.In: ("in", "Equal(...) inside Any"),
    ast.NotIn: ("not in", "NotEqual(...) inside All"),
}
_IF = "If(condition, [x], then_branch=f, else_branch=g)"
_WHILE = "While([x], cond=f, body=g)"
_DEFS = "with a `def` for each function"
_CONSTRUCTS: dict[type, str] = {
    ast.If: f"write {_IF} for `if`, {_DEFS}",
    ast.IfExp: f"write SelectV2(condition, a, b) for `a if condition else b`, or {_IF}",
    ast.While: f"write {_WHILE} for `while`, {_DEFS}",
    ast.For: f"write {_WHILE} for `for`, {_DEFS}",
    ast.ListComp: f"write the list out, or {_WHILE} for a loop",
    ast.GeneratorExp: f"write the list out, or {_WHILE} for a loop",
    ast.Match: f"write Case(index, [x], branches=[f, g]) for `match`, {_DEFS}",
    ast.Assert: "write Assert(condition, [x]) for `assert`",
    ast.Lambda: "write a `def` for `lambda`, and give its name here",
    ast.Return: "`return` is the last line of a `def`, and only that",
}


class NotationError(Exception):
    """An error in the notation, with the syntax node at which to point."""

    def __init__(self, where: ast.expr | ast.stmt | ast.keyword | ast.arg, reason: str) -> None:
        self.where, self.reason = where, reason


@contextmanager
def at(where: Any, arguments: Mapping[str, Any] | None = None) -> Iterator[None]:
    """Pins an error to a place in the text: to the argument at fault, if one is."""
    try:
        yield
    except TfnbError as error:
        key = error.key if isinstance(error, ArgumentError) else ""
        raise NotationError((arguments or {}).get(key, where), str(error)) from None


def not_notation(where: ast.expr | ast.stmt) -> NotationError:
    """Returns the error for a piece of Python that the notation lacks."""
    return NotationError(where, f"{_advice(where)}; Python is not run here")


def _advice(where: ast.expr | ast.stmt) -> str:
    """Returns what to write instead."""
    match where:
        case ast.AugAssign(ast.Name(name), operator):
            sign, op = _OPERATORS[type(operator)]
            return f"write {name} = {op}(...) for `{sign}=`"
        case ast.AugAssign() | ast.Assign([ast.Subscript()]):
            return "a tensor never changes; TensorScatterUpdate(...) gives a changed copy"
        case ast.Compare(ops=[_, _, *_]):
            return "write LogicalAnd(...) of comparisons such as Less(...) for this chain"
        case ast.BinOp(op=op_) | ast.UnaryOp(op_) | ast.BoolOp(op_) | ast.Compare(ops=[op_]):
            sign, op = _OPERATORS[type(op_)]
            return f"write {op}(...) for `{sign}`"
        case ast.Expr(value) if hasattr(value, "op") or isinstance(value, ast.Compare | ast.IfExp):
            return _advice(value)
        case ast.stmt():
            return _CONSTRUCTS.get(type(where), "a line is `name = Op(...)`, `Op(...)` or a `def`")
    return _CONSTRUCTS.get(type(where), "this is not an op, a name or a literal")
