"""`readiness`: asks any target whether it would take a model."""

from __future__ import annotations

import importlib
from dataclasses import replace
from typing import Protocol, cast

from tfnb.core.graph import Graph
from tfnb.core.lite.model import require_tensorflow
from tfnb.errors import TfnbError, choices
from tfnb.model.load import Model, load
from tfnb.model.resolver import InputShapes, Names
from tfnb.rewrite.validate import blaming_misfits
from tfnb.targets import TARGETS
from tfnb.targets.cures import Request
from tfnb.targets.report import Readiness


class Target(Protocol):
    """What a target's `readiness` module defines. It is imported when it is first asked."""

    def check(
        self, graph: Graph, inputs: Names, outputs: Names, input_shapes: InputShapes | None
    ) -> Readiness:
        """Returns what the target would refuse of a model, which comes as `load` gave it."""


def target_named(name: str) -> Target:
    """Returns a target's module."""
    if not isinstance(name, str) or name not in TARGETS:
        raise TfnbError(f"there is no target {name!r}{choices(str(name), TARGETS)}")
    return cast(Target, importlib.import_module(f"tfnb.targets.{name}.readiness"))


def readiness(
    model: Model,
    target: str,
    inputs: Names = None,
    outputs: Names = None,
    input_shapes: InputShapes | None = None,
) -> Readiness:
    """Predicts whether a model would get through a converter, a compiler or onto a device.

    It needs no TensorFlow. It lists each node that would be refused, with the reason and the cure.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        target: `"tflite"` for TensorFlow Lite's converter, `"xla"` for tfcompile, or `"hexagon"`.
        inputs: By default, the Placeholders that the outputs need.
        outputs: By default, the signature's or the likely ones.
        input_shapes: Shapes by input, where the graph leaves them open.

    Returns:
        A `Readiness`, whose `ok` is true if its `blockers` are none. Its `commands` apply the
        cures that are passes of tfnb.

    Raises:
        TfnbError: The model cannot be loaded, or the target or a name does not exist.

    Example:
        >>> import tfnb
        >>> tfnb.readiness("digits", "tflite").ok
        True
        >>> tfnb.readiness("digits", "hexagon", input_shapes={"image": [1, 8, 8, 1]}).ok
        False
    """
    module, graph = target_named(target), require_tensorflow(load(model))
    with blaming_misfits(graph):
        found = module.check(graph, inputs, outputs, input_shapes)
    return replace(found, request=Request.of(model, graph, inputs, outputs, input_shapes))
