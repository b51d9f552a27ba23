"""Reads the statements of the graph, and of each function in it."""

import ast
from collections.abc import Mapping
from typing import Any, NamedTuple

from tfnb.core import coerce, names
from tfnb.core.binding import Literal, Output
from tfnb.core.builder import BuiltNode
from tfnb.core.function import Function
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.errors import TfnbError, counted
from tfnb.io.notation import syntax, values
from tfnb.io.notation.expressions import Evaluator
from tfnb.io.notation.fetchable import Assignment, How, make_fetchable
from tfnb.io.notation.functions import Definition, Functions
from tfnb.io.notation.mistakes import NotationError, at, not_notation
from tfnb.io.notation.scope import Host, Scope


def read_graph(statements: list[ast.stmt], variables: Mapping[str, Any]) -> Graph:
    """Returns the graph that the statements of a text describe."""
    functions = Functions()
    scope = Scope(statements, variables, functions.written)
    block = _Block(scope, functions)
    block.run(statements)
    block.finish()
    aliases = make_fetchable(scope.build, block.assignments)
    return scope.build.graph().with_functions(functions.library()).with_origin(aliases=aliases)


class Fragment(NamedTuple):
    """New nodes and functions for an existing graph.

    Attributes:
        results: The tensors of the last line, or the name of its node if that has no outputs.
    """

    nodes: list[Node]
    functions: list[Function]
    results: list[str]


def read_fragment(
    statements: list[ast.stmt], host: Host, library: Mapping[str, Function]
) -> Fragment:
    """Returns what the statements of a text add to a graph."""
    if not statements:
        raise ValueError("there is nothing to add")
    functions = Functions(library)
    scope = Scope(statements, {}, functions.written, host=host)
    block = _Block(scope, functions)
    block.run(statements[:-1])
    results = block.results(statements[-1], is_named=not host.scope)
    block.finish()
    return Fragment(list(scope.build.nodes.values()), functions.library(), results)


class _Block:
    """A reader of the statements of the graph, or of one function, which builds their nodes."""

    def __init__(self, scope: Scope, functions: Functions) -> None:
        self.assignments: list[Assignment] = []
        self._scope, self._functions = scope, functions
        self._evaluator = Evaluator(scope, functions)
        self._declared: list[str] = []

    def run(self, statements: list[ast.stmt]) -> None:
        """Adds the nodes that the statements describe."""
        for statement in statements:
            with at(statement):
                self._statement(statement)

    def results(self, statement: ast.stmt, is_named: bool) -> list[str]:
        """Reads the last statement of a fragment, and returns the names of what it gives.

        With `is_named`, each name that it assigns becomes a node.
        """
        with at(statement):
            if isinstance(statement, ast.Expr):
                given = self._evaluator.value(statement.value)
            elif isinstance(statement, ast.Assign):
                earlier = len(self.assignments)
                self._statement(statement)
                assigned = [
                    self._named(one) if is_named and one.how == "alias" else one.value
                    for one in self.assignments[earlier:]
                ]
                if not assigned:
                    raise TfnbError("the last line gives the result, but this one assigns nothing")
                given = assigned if len(assigned) > 1 else assigned[0]
            else:
                raise TfnbError("the last line gives the result, as `Relu(x)` does")
            if isinstance(given, BuiltNode):
                return [output.name for output in given.outputs] or [given.node.name]
            if isinstance(given, Literal):
                self._scope.unused.pop(given, None)
            listed = given if isinstance(given, list) and not values.is_plain(given) else [given]
            return [self._scope.build.tensor(item).name for item in listed]

    def _named(self, assignment: Assignment) -> Any:
        """Returns an Identity of a tensor, named after its assignment, or any other value."""
        if not isinstance(assignment.value, Output):
            return assignment.value
        name = self._evaluator.free_name(assignment.name)
        return self._scope.build.add("Identity", assignment.value, name=name)

    def finish(self) -> None:
        """Builds the functions and the constants that nothing used, and closes loops."""
        for name in self._declared:
            self._functions.require(name)
        for literal, statement in self._scope.unused.items():
            with at(statement):
                self._scope.build.add_literal(literal, self._evaluator.free_name(literal.name))
        self._evaluator.close_loops()

    def _statement(self, statement: ast.stmt) -> None:
        """Reads one statement, adding its nodes and binding its names."""
        match statement:
            case ast.Assign([ast.Name(name)], ast.Call() as call):
                is_renamed = any(keyword.arg == "name" for keyword in call.keywords)
                built = self._evaluator.call(call, name)
                self._bind(name, built, "renamed" if is_renamed else "node")
            case ast.Assign([ast.Name(name)], expression):
                value = self._evaluator.source_of(name, expression)
                if values.is_plain(value):
                    value = Literal(Literal.plain(value), name)
                    self._scope.unused[value] = statement
                self._bind(name, value, "alias")
            case ast.Assign([ast.Tuple(targets) | ast.List(targets)], expression):
                self._unpack(targets, expression)
            case ast.Expr(ast.Call() as call):
                self._evaluator.call(call)
            case ast.FunctionDef():
                self._declare(statement)
            case ast.Expr(ast.Name(name)) if name in self._scope.bound:
                pass
            case ast.Expr(ast.Constant(str())) | ast.Pass():
                pass
            case _:
                raise not_notation(statement)

    def _bind(self, name: str, value: Any, how: How) -> None:
        self._scope.bound[name] = value
        self.assignments.append(Assignment(name, value, how))

    def _unpack(self, targets: list[ast.expr], expression: ast.expr) -> None:
        """Binds the names in `a, b = ...` to a node's outputs or a list's items."""
        if isinstance(expression, ast.Call):
            whole = self._evaluator.call(expression, count=len(targets))
        else:
            whole = self._evaluator.value(expression)
        items = values.items(whole)
        if len(items) != len(targets):
            ports = [item.arg.name for item in items if isinstance(item, Output) and item.arg]
            named = f" ({', '.join(dict.fromkeys(ports))})" if ports else ""
            noun = "output" if isinstance(whole, BuiltNode) else "value"
            raise TfnbError(
                f"{counted(len(targets), 'name')} for {counted(len(items), noun)}{named}"
            )
        for target, item in zip(targets, items, strict=True):
            if not isinstance(target, ast.Name):
                raise NotationError(target, "outputs unpack into plain names")
            self._bind(target.id, item, "alias")

    def _declare(self, statement: ast.FunctionDef) -> None:
        """Adds the function that a `def` describes.

        If it reads a tensor, or anything further down, its body is built at its first use.
        """
        given, outer = statement.args, self._scope
        if given.defaults or given.vararg or given.kwarg or given.kwonlyargs or given.posonlyargs:
            raise TfnbError(
                "a function's arguments are plain names with dtypes, as in `x: float32`"
            )
        scope = Scope(statement.body, outer.variables, self._functions.written, outer)
        for argument in given.args:
            if not argument.annotation:
                raise NotationError(argument, f"say its dtype, as in `{argument.arg}: float32`")
            with at(argument):
                dtype = values.unwrap(self._evaluator.value(argument.annotation, "type"))
                scope.bound[argument.arg] = scope.build.argument(argument.arg, coerce.dtype(dtype))
        block = _Block(scope, self._functions)
        self._functions.declare(statement.name, lambda: block._define(statement))
        self._declared.append(statement.name)
        settled = [self._settle(scope, name) for name in sorted(syntax.free(statement))]
        if all(settled):
            self._functions.require(statement.name)

    def _settle(self, inner: Scope, name: str) -> bool:
        """Fixes what an outer name means in a new function, and returns whether it could."""
        if name in inner.defined and name not in self._functions.written:
            return False
        return inner.fix(name) or not (inner.owner(name) or inner.assigns(name))

    def _define(self, statement: ast.FunctionDef) -> Definition:
        """Builds the body of a function, whose arguments are bound already."""
        arguments = list(self._scope.bound.values())
        *body, last = statement.body
        self.run(body)
        if not (isinstance(last, ast.Return) and last.value):
            if not isinstance(last, ast.Return):
                self.run([last])
            raise NotationError(last, "a function ends with `return` and its results")
        results: dict[str, Output] = {}
        for result in last.value.elts if isinstance(last.value, ast.Tuple) else [last.value]:
            with at(result):
                tensor = self._scope.build.tensor(self._evaluator.value(result))
            wanted = result.id if isinstance(result, ast.Name) else "output"
            taken = [argument.name for argument in (*arguments, *self._scope.captured.values())]
            results[names.unique(wanted, [*results, *taken])] = tensor
        self.finish()
        return Definition(statement.name, last.lineno, self._scope, arguments, results)
