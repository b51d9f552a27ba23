"""`show`, which draws a weight or an array without running anything."""

from __future__ import annotations

from dataclasses import replace

from tfnb.core.dtypes import Array
from tfnb.core.tensor import Tensor
from tfnb.io.class_names import ClassNames, load_class_names
from tfnb.model.choose import usual_model
from tfnb.model.load import Model, load
from tfnb.runtime.feeds import as_array
from tfnb.tracing.api import Trace
from tfnb.views.pictures.plot import TensorPlot
from tfnb.views.pictures.subject import Subject
from tfnb.views.pictures.weights import weight_subject


def show(
    source: Model | Array | Tensor | Trace,
    name: str | None = None,
    *,
    kind: str | None = None,
    sample: int | None = None,
    channel: int | None = None,
    labels: ClassNames = None,
    signature: str | None = None,
) -> TensorPlot:
    """Draws one of a model's weights, or any array, in the way that suits it.

    It runs nothing. `tfnb.trace` gives the tensors that a model computes.

    Args:
        source: Anything that `load` takes, an array, or a `Trace` for its own `show`.
        name: A constant or a variable; or an op or a layer, for its weights. By default, the
            model's first layer.
        kind: Another picture than the one that suits it: `numbers`, `image`, `feature maps`,
            `attention`, `heat map`, `spectrogram`, `waveform`, `classes`, `mask` or `kernels`.
        sample: Which example of the batch.
        channel: One channel or filter to show large, in place of them all.
        labels: The classes' names: a list, or a text file with one on each line.
        signature: Which of a SavedModel's.

    Returns:
        A `TensorPlot`, which a notebook shows and `save` writes.

    Raises:
        TfnbError: The name has no weight, or there is no such kind, sample or channel.

    Example:
        >>> import tfnb
        >>> tfnb.show("digits", "conv_1").kind
        'kernels'
    """
    if isinstance(source, Trace):
        return source.show(name, kind=kind, sample=sample, channel=channel, labels=labels)
    if isinstance(source, Tensor | list | tuple | int | float) or hasattr(source, "__array__"):
        subject = Subject(as_array(source, None), name or "")
    else:
        subject = weight_subject(usual_model(load(source), signature), name)
    return TensorPlot(replace(subject, labels=load_class_names(labels)), kind, sample, channel)
