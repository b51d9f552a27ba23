"""`find` and `replace`."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeAlias

from tfnb import spelling
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError, type_of, warn
from tfnb.model.choose import editable
from tfnb.model.load import Model, load
from tfnb.rewrite.patterns import syntax
from tfnb.rewrite.patterns.match import Match
from tfnb.rewrite.patterns.matches import Matches, matches_in
from tfnb.rewrite.patterns.places import Places
from tfnb.rewrite.patterns.replacing import ReplaceReport, replace_all
from tfnb.rewrite.patterns.template import Filled, Template
from tfnb.rewrite.pipeline.workspace import Declined
from tfnb.rewrite.validate import require_sound

Replacement: TypeAlias = str | Callable[[Match], str | tuple[str, Mapping[str, Any]] | None]
_MAX_WARNINGS = 5


def find(
    model: Model,
    pattern: str,
    *,
    where: Callable[[Match], object] | None = None,
    variables: Mapping[str, Any] | None = None,
) -> Matches:
    """Finds a pattern in a model, also inside its loops, branches and functions.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        pattern: Ops in the short notation. A free name is any tensor, and the same name is the
            same tensor.
        where: Takes a `Match`, and returns whether it counts.
        variables: Numbers and arrays by name, which the pattern may use as it does literals.

    Returns:
        `Matches`, a sequence that a notebook shows as a table and on the diagram. If it is empty,
        it shows the nearest miss.

    Raises:
        TfnbError: The model cannot be loaded, or the pattern has a mistake.

    Example:
        >>> import tfnb
        >>> found = tfnb.find("digits", "Conv2D(x, w, strides=s)")
        >>> found[0]["w"].shape, found[0]["s"]
        ((3, 3, 1, 16), (1, 1, 1, 1))
    """
    graph = editable(load(model))
    return matches_in(Places(graph), syntax.read(pattern, variables, graph), where)


def replace_report(
    model: Model,
    pattern: str,
    replacement: Replacement,
    *,
    where: Callable[[Match], object] | None = None,
    variables: Mapping[str, Any] | None = None,
) -> ReplaceReport:
    """Does what `replace` does, and tells what became of each match in place of warning.

    The arguments are those of `replace`.

    Returns:
        A `ReplaceReport`, with the new `graph`.

    Raises:
        TfnbError: `replace` would raise it.

    Example:
        >>> import tfnb
        >>> report = tfnb.replace_report("tfadd", "Add(a, b)", "Less(a, b)")
        >>> list(report.declined.values())
        ["'x_y_sum' would change from int32 to bool"]
    """
    stored = load(model)
    graph = editable(stored)
    wanted = syntax.read(pattern, variables, graph)

    @cache
    def template(text: str, extra: tuple[str, ...] = ()) -> Template:
        return Template(text, wanted, {**(variables or {}), **dict.fromkeys(extra)}, graph)

    @cache
    def fill(match: Match) -> Filled:
        given = replacement(match) if callable(replacement) else replacement
        if given is None:
            raise Declined("the replacement function returned None")
        text, extra = given if isinstance(given, tuple) else (given, {})
        return template(_text(text), tuple(extra)).fill(match, extra)

    if not callable(replacement):
        template(_text(replacement))
    require_sound(graph)
    places = Places(graph)
    report = replace_all(places, matches_in(places, wanted, where), fill)
    is_unchanged = len(report.declined) == len(report.matches)
    return dataclasses.replace(report, graph=stored) if is_unchanged else report


def _text(replacement: object) -> str:
    if not isinstance(replacement, str):
        raise TfnbError(f"a replacement is text in the short notation, not {type_of(replacement)}")
    return replacement


def replace(
    model: Model,
    pattern: str,
    replacement: Replacement,
    *,
    where: Callable[[Match], object] | None = None,
    variables: Mapping[str, Any] | None = None,
) -> Graph:
    """Puts other ops in the place of each match of a pattern, which keeps its outputs' names.

    It warns of the matches that cannot be replaced, and of the nearest miss if there are none.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        pattern: As for `find`.
        replacement: Ops in the short notation, which may use the pattern's names. It may also be a
            function that takes a `Match`, and returns such a text, or a text and a dict of further
            numbers and arrays, or None to leave that match alone.
        where: Takes a `Match`, and returns whether it counts.
        variables: Numbers and arrays by name, which both texts may use as they do literals.

    Returns:
        The new graph. For a SavedModel or a graph with calls, that is its flat model.

    Raises:
        TfnbError: The model cannot be loaded or is broken, or a text has a mistake.

    Example:
        >>> import tfnb
        >>> graph = tfnb.parse("x = Placeholder(dtype=float32); y = Maximum(Mul(0.2, x), x)")
        >>> tfnb.replace(graph, "Maximum(x, Mul(x, 0.2))", "LeakyRelu(x, alpha=0.2)")["y"]
        <Node y = LeakyRelu(x)>
    """
    report = replace_report(model, pattern, replacement, where=where, variables=variables)
    warn_of(report)
    return report.graph


def warn_of(report: ReplaceReport) -> None:
    """Warns of all that a user who sees only the new graph would miss."""
    if not report.matches:
        why = report.matches.nearest or "no node has the pattern's outermost op"
        warn(f"nothing matches, so nothing is replaced; {why}")
    declined = [
        f"{match.node.name!r} is left alone: {why}" for match, why in report.declined.items()
    ]
    for sentence in (*declined[:_MAX_WARNINGS], *report.notes):
        warn(sentence)
    if more := len(declined[_MAX_WARNINGS:]):
        warn(f"{spelling.function('replace_report')} lists these matches and {more:,} more")
