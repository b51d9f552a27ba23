"""Checks the calls in a pattern or a replacement against their ops' signatures."""

import ast
import math
import operator
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from tfnb.core import op_table
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.op_signature import OpSignature
from tfnb.errors import TfnbError, choices, counted, listing, suggestion
from tfnb.io.notation.mistakes import NotationError

_ARITHMETIC: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}
# Other bare words in an attribute are wildcards.
_WORDS = {"string": re.compile(r"[A-Z][A-Z_\d]+"), "type": re.compile(r"\w+(8|16|32|64|128)")}


def fold_numbers(statements: list[ast.stmt]) -> None:
    """Puts its result in the place of arithmetic on plain numbers, such as `1 / 6`."""
    for statement in statements:
        _Folding().visit(statement)


class _Folding(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        try:
            left, right = ast.literal_eval(node.left), ast.literal_eval(node.right)
        except (ValueError, TypeError):
            return node
        if type(node.op) not in _ARITHMETIC or not {type(left), type(right)} <= {int, float}:
            return node
        try:
            return ast.copy_location(ast.Constant(_ARITHMETIC[type(node.op)](left, right)), node)
        except (ArithmeticError, ValueError) as error:
            raise NotationError(node, f"this has no value: {error}") from None


def op_called(where: ast.expr, graph: Graph) -> str:
    """Returns the op that is called, which TensorFlow or the graph must have."""
    spelt = ast.unparse(where)
    if not isinstance(where, ast.Name):
        hint = suggestion(spelt.rpartition(".")[2].replace("_", ""), op_table.known_ops())
        raise NotationError(where, f"only ops can be called, and Python is not run{hint}")
    op = spelt if spelt in graph.functions else spelt[:2] + spelt[2:].replace("__", ">")
    if not graph.op_signature(op):
        own = {node.op for node in (*graph, *graph.library.nodes)}
        if op not in own:
            hint = suggestion(op, [*op_table.known_ops(), *own])
            raise NotationError(where, f"no op {op!r}{hint}")
    return op


def attr_named(key: str, signatures: Sequence[OpSignature | None]) -> str:
    """Returns the attribute that a keyword stands for, which one of some ops must have."""
    known = [name for signature in signatures if signature for name in signature.attrs]
    key = key if key in known else key.removesuffix("_")
    if key not in known and (first := signatures[0]) and not key.startswith("_"):
        hint = choices(key, [*known, *(arg.name for arg in first.inputs), "name", "device"])
        raise TfnbError(f"{first.name} has no attribute {key!r}{hint}")
    return key


def require_count(
    signature: OpSignature, given: Collection[int], is_open: bool, advice: str = ""
) -> None:
    """Raises unless a call has a term for each of the op's arguments, or ends with `...`."""
    wanted = [arg.name for arg in signature.inputs]
    if len(given) > len(wanted):
        takes = f"{counted(len(wanted), 'input')} ({', '.join(wanted) or 'none'})"
        lists = [arg.name for arg in signature.inputs if arg.is_list]
        hint = f"put {lists[0]} in a list" if lists else "attributes go by name"
        raise TfnbError(f"{signature.name} takes {takes}, not {len(given)}; {hint}")
    if not is_open and (missing := [n for index, n in enumerate(wanted) if index not in given]):
        raise TfnbError(f"{signature.name}({', '.join(wanted)}) lacks {listing(missing)}{advice}")


def is_word(name: str, kind: str) -> bool:
    """Returns whether a bare name in an attribute of this kind is a value, like SAME or float32."""
    if "type" in kind:
        with suppress(TfnbError):
            return bool(DType.parse(name))
    return any(word in kind and shape.fullmatch(name) for word, shape in _WORDS.items())
