"""Finds the names that statements assign, define and read, before any node is built."""

import ast
from collections.abc import Iterable, Iterator


def assigned(statements: Iterable[ast.stmt]) -> set[str]:
    """Returns the names that some statements assign, outside the functions that they define."""
    return _names(statements, ast.Store)


def defined(statements: Iterable[ast.stmt]) -> set[str]:
    """Returns the names of the functions that some statements define, at any depth."""
    found = (node for statement in statements for node in ast.walk(statement))
    return {node.name for node in found if isinstance(node, ast.FunctionDef)}


def free(function: ast.FunctionDef) -> set[str]:
    """Returns the names that a function, or one inside it, reads from outside."""
    inner = [statement for statement in function.body if isinstance(statement, ast.FunctionDef)]
    read = _names(function.body, ast.Load).union(*map(free, inner))
    own = {*(argument.arg for argument in function.args.args), *(other.name for other in inner)}
    return read - own - assigned(function.body)


def node_names(statements: Iterable[ast.stmt]) -> Iterator[str]:
    """Yields the names that statements ask for, which automatic names must keep clear of."""
    for node in _walk(statements):
        match node:
            case ast.Assign([ast.Name(name)]) | ast.keyword("name", ast.Constant(str(name))):
                yield name


def _names(statements: Iterable[ast.stmt], use: type) -> set[str]:
    return {n.id for n in _walk(statements) if isinstance(n, ast.Name) and type(n.ctx) is use}


def _walk(statements: Iterable[ast.stmt]) -> Iterator[ast.AST]:
    """Yields every syntax node of the statements that are not a `def`."""
    for statement in statements:
        if not isinstance(statement, ast.FunctionDef):
            yield from ast.walk(statement)
