"""Evaluates the expressions of the notation, adding a node for each call."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from tfnb.core import coerce, limits, names, traits
from tfnb.core.binding import ArgumentError, Literal, Output
from tfnb.core.builder import BuiltNode
from tfnb.core.dtypes import DType
from tfnb.core.op_signature import OpSignature
from tfnb.errors import TfnbError, suggestion
from tfnb.io.notation import values
from tfnb.io.notation.functions import PASSING_OPS, Functions
from tfnb.io.notation.mistakes import NotationError, at, not_notation
from tfnb.io.notation.scope import NUMBERS, Scope, is_usable

# Stands for a name that is assigned further down, until it is. No node can be called this.
_LATER = "^later "


class Evaluator:
    """Evaluates expressions in one scope."""

    def __init__(self, scope: Scope, functions: Functions) -> None:
        self._scope, self._build, self._functions = scope, scope.build, functions
        self._later: dict[str, ast.Name] = {}

    def close_loops(self) -> None:
        """Connects each Merge to what it named before that was assigned."""
        for name, where in self._later.items():
            with at(where):
                self._build.connect(_LATER + name, self._build.tensor(self._scope.bound.get(name)))

    def free_name(self, name: str | None) -> str | None:
        """Returns the node name for an assigned name, or None if it cannot name a node.

        A name that is assigned again, as in `x = Relu(x)`, gets a number for its later nodes.
        """
        return self._build.name_like(name) if name and names.is_valid(name) else None

    def value(self, expression: ast.expr, kind: str = "") -> Any:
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
                listed = self._values(items, kind)
                limits.LIST_ITEMS.check(values.count_items(listed, {}), "the list")
                return listed
            case ast.Call():
                return self.call(expression)
            case ast.Name(name):
                if (
                    kind == "loop"
                    and name in self._scope.assigned
                    and name not in self._scope.bound
                ):
                    self._later[name] = expression
                    return Output(_LATER + name, 0, None)
                with at(expression):
                    return self._scope.resolve(name, kind)
            case ast.Attribute(ast.Name("tf" | "np" | "numpy" | "math"), word):
                with at(expression):
                    return NUMBERS[word] if word in NUMBERS else DType.parse(word.rstrip("_"))
            case ast.Attribute(owner, word):
                with at(expression):
                    return values.output_named(self.value(owner), word)
            case ast.Subscript(owner, index):
                with at(expression):
                    return values.output_at(self.value(owner), index)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                number = values.unwrap(self.value(operand, kind))
                if isinstance(number, int | float | complex):
                    return -number if isinstance(sign, ast.USub) else number
            case ast.BinOp():
                with suppress(ValueError):
                    return ast.literal_eval(expression)  # A complex number.
        raise not_notation(expression)

    def source_of(self, target: str | None, expression: ast.expr) -> Any:
        """Returns the value that is given a name, as in `w = Const(w)` or `w = w`.

        Only there may a name of the text read the notebook's variable, as both then mean the same.
        """
        match expression:
            case ast.Name(name) if name == target and not self._scope.owner(name):
                if is_usable(value := self._scope.variables.get(name, ...)):
                    return Literal(value)
        return self.value(expression)

    def _values(self, expressions: list[ast.expr], kind: str) -> list[Any]:
        """Returns the values of some expressions, with `*starred` ones spread out."""
        found = []
        for expression in expressions:
            if isinstance(expression, ast.Starred):
                with at(expression):
                    found += values.items(self.value(expression.value))
            else:
                found.append(self.value(expression, kind))
        return found

    def call(
        self, call: ast.Call, target: str | None = None, count: int | None = None
    ) -> BuiltNode:
        """Adds the node for a call.

        `target` is the name that the node is assigned to, and `count` how many names unpack it.
        """
        signature = self._signature(call)
        op = signature.name
        if op in traits.CONSTANT_OPS and [type(given) for given in call.args] == [ast.Name]:
            inputs = [self.source_of(target, call.args[0])]
        else:
            inputs = self._values(call.args, "loop" if op in traits.MERGE_OPS else "")
        places: dict[str, Any] = {
            a.name: e for a, e in zip(signature.inputs, call.args, strict=False)
        }
        keywords = {}
        for keyword in call.keywords:
            key, value = self._keyword(keyword, signature, target)
            places[key], keywords[key] = keyword, value
        with at(call, places):
            if op in traits.CONSTANT_OPS:
                keywords |= _constant(inputs, keywords)
                inputs = []
            elif op in PASSING_OPS - traits.LOOP_OPS and len(inputs) == len(signature.inputs) - 1:
                keywords.setdefault(signature.inputs[-1].name, [])
            built = self._build.add_node(
                op,
                inputs,
                keywords,
                name=_pop_text(keywords, "name") or self.free_name(target),
                device=_pop_text(keywords, "device"),
                control_inputs=_pop_controls(keywords),
                output_count=count,
            )
            self._functions.pass_captures(self._scope, built)
        return built

    def _signature(self, call: ast.Call) -> OpSignature:
        """Returns the signature of the op or function that is called."""
        if not isinstance(call.func, ast.Name | ast.Constant):
            spelt = ast.unparse(call.func).rpartition(".")[2].replace("_", "")
            hint = suggestion(spelt, self._build.known_ops())
            raise NotationError(call, f"only ops can be called, and Python is not run{hint}")
        op = ast.unparse(call.func)
        with at(call):
            self._require(op)
            if op not in self._build.functions:
                op = op[:2] + op[2:].replace("__", ">")  # No Python name can spell `Namespace>Op`.
            signature = self._build.signature(op)
        if any("func" in spec.kind for spec in signature.attrs.values()):
            self._refuse_functions_as_inputs(call, signature)
        return signature

    def _require(self, name: str) -> None:
        """Makes ready the function of that name, if the text has one."""
        self._functions.require(name)
        if name in self._scope.defined and name not in self._build.functions:
            raise TfnbError(f"{name!r} is not defined above this; move its `def` up")

    def _refuse_functions_as_inputs(self, call: ast.Call, signature: OpSignature) -> None:
        """Raises if an op that takes functions is given one without the attribute's name."""
        for argument in call.args:
            for item in argument.elts if isinstance(argument, ast.List) else [argument]:
                name = item.id if isinstance(item, ast.Name) else ""
                if name in self._scope.defined and not self._scope.owner(name):
                    usage = f"{signature.name} takes those by name: {_usage(signature)}"
                    raise NotationError(item, f"{name!r} is a function, and {usage}")

    def _keyword(
        self, keyword: ast.keyword, signature: OpSignature, target: str | None
    ) -> tuple[str, Any]:
        """Returns the name and value of an attribute, or of an input that is given by name."""
        if keyword.arg is None:
            raise NotationError(keyword, "write each attribute out")
        # `lambda_` stands for an attribute whose name is a word of Python's.
        key = keyword.arg if keyword.arg in signature.attrs else keyword.arg.removesuffix("_")
        if signature.name in traits.CONSTANT_OPS and key == "value":
            return key, self.source_of(target, keyword.value)
        kind = "loop" if signature.name in traits.MERGE_OPS else ""
        if key in signature.attrs:
            kind = signature.attrs[key].kind
        elif isinstance(keyword.value, ast.Name) and keyword.value.id in self._scope.defined:
            # The builder then reports a misspelt attribute, which is the likelier mistake.
            known = [*(arg.name for arg in signature.inputs), "control_inputs"]
            kind = kind if key in known or self._scope.owner(keyword.value.id) else "func"
        value = self.value(keyword.value, kind)
        if "func" in kind:
            given = Literal.plain(value)
            with at(keyword):
                if not values.is_plain(given):
                    raise TfnbError(f"{key} takes a function's name alone, without a call")
                for name in given if isinstance(given, list) else [given]:
                    self._require(str(name))
        return key, value


def _usage(signature: OpSignature) -> str:
    """Returns how a call of an op that takes functions is written."""
    inputs = [f"[{arg.name}]" if arg.is_list else arg.name for arg in signature.inputs]
    functions = [f"{key}=..." for key, spec in signature.attrs.items() if "func" in spec.kind]
    return f"{signature.name}({', '.join([*inputs, *functions])})"


def _constant(inputs: list[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the `value` and `dtype` attributes for a call of Const.

    Const's value is an attribute, but reads best as its one argument.
    """
    given = [*inputs, *([keywords["value"]] if "value" in keywords else [])]
    if len(given) != 1 or not values.is_plain(given):
        raise TfnbError("Const takes one literal or array, as in `Const([1, 2], dtype=int32)`")
    dtype = coerce.dtype(values.unwrap(keywords["dtype"])) if "dtype" in keywords else None
    value = coerce.tensor(Literal.plain(given[0]), dtype)
    return {"value": value, "dtype": value.dtype}


def _pop_text(keywords: dict[str, Any], key: str) -> str:
    value = values.unwrap(keywords.pop(key, ""))
    if not isinstance(value, str):
        raise ArgumentError(key, f"{key} takes text in quotes")
    return str(value)


def _pop_controls(keywords: dict[str, Any]) -> list[BuiltNode | Output]:
    value = values.unwrap(keywords.pop("control_inputs", []))
    controls = value if isinstance(value, list) else [value]
    if not all(isinstance(control, BuiltNode | Output) for control in controls):
        raise ArgumentError("control_inputs", "control_inputs takes nodes, not plain values")
    return controls
