"""Small models to learn with. The scripts in `scripts` make them."""

from pathlib import Path

import numpy as np

from tfnb.core.dtypes import Array
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError, choices
from tfnb.examples.tfcompile import EXAMPLES, tfcompile_graph
from tfnb.io.arrays import load_arrays
from tfnb.io.load import load

FOLDER = Path(__file__).parent
NAMES = ("digits", "digits_eight_bit", "detector", "tiny_resnet", *EXAMPLES)


def example(name: str) -> Graph:
    """Returns a model that comes with tfnb.

    Args:
        name: `digits`, a trained classifier; `digits_eight_bit`, the same prepared for the DSP;
            `detector` or `tiny_resnet`, which are untrained; or one of tfcompile's test graphs.
    """
    if name not in NAMES:
        raise TfnbError(f"no example {name!r}{choices(name, NAMES)}")
    if name in EXAMPLES:
        return tfcompile_graph(name)
    return load(FOLDER / f"{name}.pb").with_origin(label=name, path=None)


def example_digits() -> tuple[Array, Array]:
    """Returns 360 images that `digits` was not trained on, as it takes them, and their labels.

    They are from "Optical Recognition of Handwritten Digits", by E. Alpaydin and C. Kaynak (1998),
    in the UCI Machine Learning Repository, under CC BY 4.0.
    """
    stored = load_arrays(FOLDER / "digits.npz")
    return stored["images"].astype(np.float32) / 16, stored["labels"].astype(np.int64)
