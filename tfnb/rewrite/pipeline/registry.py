"""The passes by name, and how their parameters are read."""

import importlib
import inspect
import re
import types
import typing
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from tfnb.core.graph import Graph
from tfnb.errors import TfnbError, choices, suggestion
from tfnb.rewrite.passes import BUILT_IN, FOLDING_WEIGHTS, TOP_LEVEL_ONLY
from tfnb.rewrite.pipeline import nested
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.syntax import Call

Pass = Callable[..., Graph]

# TensorFlow 1.15 has these too.
_LACKING = (
    *("backport_tensor_array_v3", "fuse_pad_and_conv", "fuse_resize_and_conv"),
    *("fuse_resize_pad_and_conv", "fuse_remote_graph", "place_remote_graph_arguments"),
    *("inline_partitionedcall", "insert_logging", "sparsify_gather"),
    *("fuse_quantized_conv_and_requantize", "hoist_fake_quants", "merge_adjacent_requantizes"),
    *("quantize_placeholders", "remove_redundant_quantizations"),
)

_TYPE_WORDS = {int: "N", float: "NUMBER", bool: "BOOL"}

registered: dict[str, Pass] = {}


def names() -> list[str]:
    """Returns the names of the built-in passes, and then of the registered ones."""
    return [*BUILT_IN, *registered]


def parameters(name: str) -> dict[str, str]:
    """Returns a pass's parameters as they are written, each with its default or else its type.

    >>> parameters("round_weights")
    {'num_steps': '256'}
    """
    found = {}
    for key, parameter in _keyword_parameters(find(name)).items():
        kind, default = _kind(parameter), parameter.default
        if isinstance(default, int | float | str) and default != "":
            found[key] = str(default).lower() if isinstance(default, bool) else str(default)
        else:
            found[f"{key}0" if kind is dict else key] = _TYPE_WORDS.get(kind, "TEXT")
    return found


def find(name: str) -> Pass:
    """Returns the built-in or registered pass of that name."""
    if name in BUILT_IN:
        found: Pass = getattr(importlib.import_module(BUILT_IN[name]), name)
        return found
    if name in registered:
        return registered[name]
    if name in _LACKING:
        raise TfnbError(f"{name} is one of TensorFlow's transforms that tfnb does not have")
    raise TfnbError(f"no transform {name!r}{suggestion(name, names())}")


def with_arguments(call: Call) -> tuple[Callable[[Graph, PassContext], Graph], bool]:
    """Returns the pass with its parameters filled in, and whether its errors are to be ignored."""
    function = find(call.name)
    given = dict(call.parameters)
    try:
        ignore = _convert_parameter("ignore_errors", given.pop("ignore_errors", ["false"]), bool)
        filled: nested.Pass = partial(function, **_arguments(function, given))
    except TfnbError as error:
        raise TfnbError(f"{call.name}: {error}") from None
    if call.name in BUILT_IN and call.name not in TOP_LEVEL_ONLY:
        filled = nested.everywhere(filled, call.name in FOLDING_WEIGHTS)
    return filled, ignore


def _arguments(function: Pass, given: Mapping[str, list[str]]) -> dict[str, Any]:
    """Returns a pass's keyword arguments, converted from the texts that are given.

    A parameter of type `dict[int, str]` collects numbered ones, such as `input_shape0`.
    """
    named = _keyword_parameters(function)
    kinds = {name: _kind(parameter) for name, parameter in named.items()}
    arguments: dict[str, Any] = {name: {} for name, kind in kinds.items() if kind is dict}
    for key, values in given.items():
        numbered = re.fullmatch(r"(.*?)([0-9]{1,6})", key)
        if numbered and kinds.get(numbered[1]) is dict:
            arguments[numbered[1]][int(numbered[2])] = _convert_parameter(key, values, str)
        elif kinds.get(key, dict) is not dict:
            arguments[key] = _convert_parameter(key, values, kinds[key])
        else:
            known = [f"{name}0" if kind is dict else name for name, kind in kinds.items()]
            raise TfnbError(f"no parameter {key!r}{choices(key, [*known, 'ignore_errors'])}")
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in arguments:
            raise TfnbError(f"it needs the parameter {name!r}")
    return arguments


def _keyword_parameters(function: Pass) -> dict[str, inspect.Parameter]:
    listed = inspect.signature(function, eval_str=True).parameters.values()
    return {p.name: p for p in listed if p.kind is p.KEYWORD_ONLY}


def _kind(parameter: inspect.Parameter) -> Any:
    """Returns the type of a pass's parameter: its annotation's, or else its default's."""
    kind = parameter.annotation
    if kind is parameter.empty:
        kind = type(parameter.default)
    if typing.get_origin(kind) in (typing.Union, types.UnionType):
        kind = next(option for option in typing.get_args(kind) if option is not types.NoneType)
    return typing.get_origin(kind) or kind


def _convert_parameter(key: str, values: list[str], kind: Any) -> Any:
    """Converts the texts that are given for one parameter to its type."""
    if kind in (list, tuple):
        return kind(values)
    if len(values) > 1:
        raise TfnbError(f"{key!r} is given {len(values)} times, but takes one value")
    (text,) = values
    try:
        if kind is bool:
            return {"true": True, "1": True, "false": False, "0": False}[text.lower()]
        return kind(text) if kind in (int, float) else text
    except (KeyError, ValueError):
        wanted = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
        raise TfnbError(f"{key!r} takes {wanted}, not {text!r}") from None
