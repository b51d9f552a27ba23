"""Small models to learn with. The scripts in `scripts` make them."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from tfnb.core.checkpoint import Checkpoint
from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError, choices
from tfnb.examples.tfcompile import EXAMPLES, tfcompile_graph
from tfnb.io import side_files
from tfnb.io.arrays import load_arrays
from tfnb.io.checkpoint.api import checkpoint_of
from tfnb.io.formats import readers
from tfnb.io.source import Source

FOLDER = Path(__file__).parent
_FILES = {
    "digits": "digits.pb",
    "digits_eight_bit": "digits_eight_bit.pb",
    "keras_digits": "keras_digits/saved_model.pb",
    "keras_lstm": "keras_lstm/saved_model.pb",
    "keras_lstm_lite": "keras_lstm_lite.tflite",
    "detector": "detector.pb",
    "tiny_resnet": "tiny_resnet.pb",
}
NAMES = (*_FILES, *EXAMPLES)


def example(name: str) -> Graph:
    """Returns a model that comes with tfnb.

    Args:
        name: `digits`, a trained classifier; `digits_eight_bit`, the same prepared for the DSP;
            `keras_digits` or `keras_lstm`, SavedModels from Keras; `keras_lstm_lite`, the latter
            as a TensorFlow Lite model; `detector` or `tiny_resnet`, which are untrained; or one
            of tfcompile's test graphs.

    Returns:
        Its graph. Any function that takes a model also takes the bare name.

    Raises:
        TfnbError: There is no example of that name.

    Example:
        >>> import tfnb
        >>> tfnb.example("detector")
        <Graph of 39 nodes, 0 functions>
    """
    if name not in NAMES:
        raise TfnbError(f"no example {name!r}{choices(name, NAMES)}")
    if name in EXAMPLES:
        return tfcompile_graph(name)
    (graph,) = readers.read(Source.open(FOLDER / _FILES[name], label=name))
    saved, files = checkpoint_of(graph.origin), dict(side_files.files_of(graph.origin))
    values = None if saved is None else Checkpoint(name, saved.version, saved.tensors)
    return graph.with_origin(path=None, checkpoint=values, files=files)


def example_digits() -> tuple[Array, Array]:
    """Returns 360 handwritten digits that the example `digits` was not trained on.

    They are from "Optical Recognition of Handwritten Digits", by E. Alpaydin and C. Kaynak (1998),
    in the UCI Machine Learning Repository, under CC BY 4.0.

    Returns:
        The images, as the model takes them, and their labels.

    Raises:
        TfnbError: The file of images is missing from the installed package.

    Example:
        >>> import tfnb
        >>> images, labels = tfnb.example_digits()
        >>> images.shape, labels.shape
        ((360, 8, 8, 1), (360,))
    """
    stored = load_arrays(FOLDER / "digits.npz")
    return stored["images"].astype(np.float32) / 16, stored["labels"].astype(np.int64)
