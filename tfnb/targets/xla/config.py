"""Writes the `tf2xla.Config` that tfcompile needs beside a graph, or a whole bundle."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from tfnb import spelling
from tfnb.analysis import shape_advice
from tfnb.core import names
from tfnb.core.shape import Shape
from tfnb.display import Text
from tfnb.errors import TfnbError, counted, listing, type_of, warn
from tfnb.model.load import Model, load
from tfnb.model.resolver import InputShapes, Names
from tfnb.targets.xla.bundle import write_bundle
from tfnb.targets.xla.compilation import Compilation, Feed, resolve
from tfnb.targets.xla.freezing import frozen
from tfnb.targets.xla.readiness import assess

_MAX_WARNED = 5


def tfcompile_config(
    model: Model,
    feeds: Names | InputShapes = None,
    fetches: Names = None,
    *,
    input_shapes: InputShapes | None = None,
    bundle: str | os.PathLike[str] | None = None,
) -> str:
    """Writes the `tf2xla.Config` that tfcompile needs beside a graph, or a folder with both.

    The config declares the variables that the model changes, and those without a saved value. The
    others are weights, which have to be frozen. It warns of whatever tfcompile would refuse.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        feeds: Tensor names or signature keys, or a dict that gives their shapes. A shape that the
            graph fixes may be None. `NAME=TENSOR` gives a feed its name in C++. By default, the
            signature's inputs and the Placeholders that the fetches need.
        fetches: Names in the same forms. By default, the signature's or the likely ones.
        input_shapes: Shapes by name, or by a `NAME` of `feeds`. These tensors are fed too.
        bundle: A folder in which to write the frozen `graph.pb`, its `config.pbtxt` and a `BUILD`
            file. There, an open batch size becomes 1, with a warning.

    Returns:
        The config in text format.

    Raises:
        TfnbError: The model cannot be loaded, a name does not exist, a needed Placeholder is not
            fed, a feed's shape is not fixed, or the bundle cannot be written.

    Example:
        >>> import tfnb
        >>> print(tfnb.tfcompile_config("tfadd", [], "sum=x_y_sum"), end="")
        fetch {
          id {
            node_name: "x_y_sum"
          }
          name: "sum"
        }
    """
    if not isinstance(bundle, str | os.PathLike | None) or bundle == "":
        given = "an empty name" if bundle == "" else type_of(bundle)
        raise TfnbError(f"{spelling.parameter('bundle')} takes a folder, not {given}")
    stored = load(model)
    wanted = resolve(stored, feeds, fetches, input_shapes, is_bundled=bundle is not None)
    if unfed := [node.name for node in wanted.unfed]:
        raise TfnbError(f"the fetches need Placeholder {listing(unfed)}, which is not fed")
    fixed = [_fixed(wanted, feed, assumes_batch=bundle is not None) for feed in wanted.feeds]
    wanted = replace(wanted, feeds=fixed)
    if bundle is not None:
        return Text(_bundle(wanted, Path(bundle).expanduser(), stored.origin.path))
    # tfcompile cannot read a SavedModel, so the config of one is for its frozen graph.
    judged = wanted if stored.origin.saved_model is None else frozen(wanted)[0]
    text = wanted.config(judged.variables)
    if judged is not wanted and judged.variables:
        warn(
            f"the config declares {_declared(judged)}, which {spelling.function('freeze')} does "
            f"not keep; {spelling.parameter('bundle')} writes a graph that has them"
        )
    _warn_of_blockers(judged, "graph")
    return Text(text)


def _bundle(wanted: Compilation, folder: Path, source: Path | None) -> str:
    """Freezes a model and writes its bundle. Returns the config."""
    compilation, dropped = frozen(wanted)
    write_bundle(compilation, folder, source)
    if dropped:
        count = counted(len(dropped), "variable")
        warn(f"the bundle no longer updates {count} that no fetch reads: {listing(dropped, 4)}")
    if compilation.variables:
        warn(
            f"the bundle holds no value for {_declared(compilation)}; the program that calls the "
            "compiled class must set each one before the first run"
        )
    _warn_of_blockers(compilation, "bundle")
    return compilation.config()


def _declared(compilation: Compilation) -> str:
    found = [variable.shared_name for variable in compilation.variables]
    return f"the variable{'s' if found[1:] else ''} {listing(found, 4)}"


def _warn_of_blockers(compilation: Compilation, what: str) -> None:
    """Warns, in one message, of what readiness finds."""
    if lines := list(assess(compilation).grouped_lines()):
        if rest := len(lines[_MAX_WARNED:]):
            lines[_MAX_WARNED:] = [f"{spelling.function('readiness')} lists {rest:,} more"]
        warn("\n  ".join([f"tfcompile would probably refuse this {what}:", *lines]))


def _fixed(compilation: Compilation, feed: Feed, *, assumes_batch: bool) -> Feed:
    """Returns a feed with a full shape, or raises if it has none."""
    tensor, shape = names.join(*feed.tensor), feed.shape
    if shape.size is not None:
        return feed
    name = shape_advice.input_name(compilation.graph, tensor)
    if shape.dims is None:
        unknown = f"the shape of feed {name!r}"
    elif assumes_batch and None not in shape.dims[1:]:
        single = Shape((1, *shape.dims[1:]))
        warn(
            f"feed {name!r} is {shape}, so it is compiled as {single}; "
            f"{spelling.parameter('input_shapes')} gives another batch size"
        )
        return feed._replace(shape=single)
    else:
        unknown = f"dimension {shape.dims.index(None, assumes_batch)} of feed {name!r} ({shape})"
    raise TfnbError(
        f"{unknown} is unknown; tfcompile needs it fixed, so give the shape"
        + shape_advice.advice(compilation.graph, tensor, {feed.tensor: shape})
    )
