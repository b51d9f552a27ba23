"""`transform`, which applies passes to a model, and `register_transform`, which adds one."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tfnb import spelling
from tfnb.analysis.shape_advice import warn_of_fixed_batches
from tfnb.compare.samples import Labels, Samples, load_samples, split_labels
from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError
from tfnb.export import serving
from tfnb.model.choose import model_for
from tfnb.model.load import Model, load
from tfnb.model.resolver import InputShapes, Names, Resolver
from tfnb.model.updates import with_updates
from tfnb.rewrite.freeze import with_constant_weights
from tfnb.rewrite.passes import BUILT_IN
from tfnb.rewrite.pipeline import registry, syntax
from tfnb.rewrite.pipeline.context import PassContext
from tfnb.rewrite.pipeline.runner import TransformReport, run_passes


def transform_report(
    model: Model,
    inputs: Names = None,
    outputs: Names = None,
    transforms: str | Iterable[str] | None = None,
    *,
    input_shapes: InputShapes | None = None,
    samples: Samples = None,
    labels: Labels = None,
    verify: bool = False,
) -> TransformReport:
    """Does what `transform` does, and tells what each pass did.

    With `verify`, the graph is run after each pass, on every sample or on random inputs.
    `labels` adds the accuracy, as in `diff`, and turns `verify` on. The other arguments are those
    of `transform`.

    Returns:
        A `TransformReport`, with the final `graph` and a step for each pass.

    Raises:
        TfnbError: `transform` would raise it, or `verify` cannot run the graph.

    Example:
        >>> import tfnb
        >>> report = tfnb.transform_report("digits", transforms="fold_old_batch_norms", verify=True)
        >>> [(step.transform, step.changed_results) for step in report.steps]
        [('fold_old_batch_norms', False)]
    """
    if transforms is None:
        example = spelling.arguments(transforms="fold_constants")
        raise TfnbError(f"say which passes to apply, as in {example}")
    calls = syntax.parse(transforms if isinstance(transforms, str) else "\n".join(transforms))
    given = model_for(load(model), inputs, input_shapes, fetches=outputs)
    graph = with_constant_weights(given)
    resolver = Resolver(graph)
    graph, fetched = with_updates(graph, resolver.named_outputs(outputs, allow_ops=True))
    sets, truth = split_labels(graph, load_samples(samples, graph), labels)
    sets_batch = any(call.name == "set_batch_size" for call in calls)
    context = PassContext(
        tuple(map(names.plain, resolver.inputs(inputs))),
        tuple(tensor for _, tensor in fetched),
        resolver.shapes(input_shapes, keep_batch=sets_batch),
        sets,
    )
    if not sets_batch:
        warn_of_fixed_batches(graph, context.input_shapes)
    steps, contexts = run_passes(graph, calls, context)
    if verify or truth is not None:
        from tfnb.rewrite.pipeline.verify import verified

        steps = verified(steps, contexts, truth)
    result = steps[-1].after if steps else graph
    last = contexts[-1]
    # An output that goes by its tensor's name follows that to a new one.
    fetched = [
        (new if name == old else name, new)
        for (name, old), new in zip(fetched, last.outputs, strict=True)
    ]
    result = serving.after_rewrite(graph, result, last.inputs, fetched)
    return TransformReport(result, tuple(steps), given)


def transform(
    model: Model,
    inputs: Names = None,
    outputs: Names = None,
    transforms: str | Iterable[str] | None = None,
    *,
    input_shapes: InputShapes | None = None,
    samples: Samples = None,
) -> Graph:
    """Applies passes in order, as TensorFlow's `transform_graph` does.

    For a SavedModel they work on its flat model, whose variables become constants unless it changes
    them. Built-in passes also reach the bodies of loops and branches.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        inputs: The tensors or signature keys that will be fed. By default, the signature's or the
            likely ones.
        outputs: Those that will be fetched, likewise.
        transforms: The passes, in `transform_graph`'s syntax, as one string or a list.
        input_shapes: Narrows the inputs' shapes, for passes that infer shapes or run the graph.
        samples: Typical inputs, for passes that calibrate: feeds as `run` takes them, or a list.

    Returns:
        The graph that the last pass gave.

    Raises:
        TfnbError: The model cannot be loaded or is broken, a name does not exist, `transforms` is
            missing or wrong, or a pass fails.

    Example:
        >>> import tfnb
        >>> tfnb.transform("digits", transforms="strip_unused_nodes fold_old_batch_norms")
        <Graph of 28 nodes, 0 functions>
    """
    report = transform_report(
        model, inputs, outputs, transforms, input_shapes=input_shapes, samples=samples
    )
    return report.graph


def register_transform(name: str, function: registry.Pass) -> None:
    """Adds a pass of your own, replacing any earlier one of that name.

    Args:
        name: What `transforms` calls it.
        function: Takes a `Graph` and a `PassContext`, and returns a graph. Keyword-only arguments
            are its parameters. Each is a `str`, `int`, `float`, `bool` or `list`, by its annotation
            or else by its default.

    Returns:
        Nothing. The pass stays registered until Python ends.

    Raises:
        TfnbError: The name is that of a built-in pass, or is not one word.

    Example:
        >>> import tfnb
        >>> def pin(graph, context, *, to="/cpu:0"):
        ...     return graph.with_nodes(node.replace(device=to) for node in graph)
        >>> tfnb.register_transform("pin", pin)
        >>> tfnb.transform("tfadd", transforms="pin(to=/gpu:0)")["x_y_sum"].device
        '/gpu:0'
    """
    if name in BUILT_IN or not re.fullmatch(r"\w+", name):
        raise TfnbError(f"{name!r} cannot name a transform: it is built in, or is not one word")
    registry.registered[name] = function
