"""`save`, which writes a model as one file or as a SavedModel."""

from __future__ import annotations

import os
from pathlib import Path

from tfnb import spelling
from tfnb.core import traits
from tfnb.core.graph import Graph
from tfnb.core.lite.model import require_tensorflow
from tfnb.errors import TfnbError, counted, listing, warn
from tfnb.export import saved_model
from tfnb.export.serving import Keyed
from tfnb.export.tables import with_tables_embedded
from tfnb.io import side_files
from tfnb.io.formats import writers
from tfnb.model import assets
from tfnb.model.load import Model, load
from tfnb.model.variables import EDITED, variables

# The endings of model formats that tfnb does not write.
_OTHER_FORMATS = {
    **dict.fromkeys((".tflite", ".lite"), "TensorFlow Lite"),
    **dict.fromkeys((".h5", ".hdf5", ".keras"), "Keras"),
    **dict.fromkeys((".pt", ".pth"), "PyTorch"),
    ".onnx": "ONNX",
    ".mlmodel": "Core ML",
    ".json": "TensorFlow.js",
}


def save(
    model: Model,
    path: str | os.PathLike[str],
    *,
    text: bool | None = None,
    inputs: Keyed = None,
    outputs: Keyed = None,
) -> Path:
    """Writes a graph to a file, or as a SavedModel. A failure leaves what was there as it was.

    A folder, or a file named `saved_model.pb`, gets a SavedModel with the signatures, variables and
    assets. `*.meta` gets the MetaGraphDef that the graph came in. Any other name gets a GraphDef,
    which cannot hold the values of variables.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        path: The file to write, or a folder: a string that ends in a slash, or a folder that is
            empty or holds a SavedModel.
        text: Whether to use text format. By default a name ending in `.pbtxt` does.
        inputs: A SavedModel's input tensors, as a dict by key, or as `"KEY=TENSOR,..."`. By
            default, the signature's or else those that the outputs need.
        outputs: Its outputs, likewise. By default, the signature's or the likely ones.

    Returns:
        The path that was written.

    Raises:
        TfnbError: The model cannot be loaded, a name does not exist, a SavedModel would lack a
            variable's value, or a file cannot be written.

    Example:
        >>> import tfnb
        >>> tfnb.save("tfadd", "sum.pbtxt").name
        'sum.pbtxt'
        >>> folder = tfnb.save("digits", "served/", outputs={"scores": "probabilities"})
        >>> list(tfnb.load(folder).signatures["serving_default"].outputs)
        ['scores']
    """
    graph, target = require_tensorflow(load(model)), Path(os.path.expanduser(path))
    is_folder = os.fspath(path).endswith(("/", os.sep)) or _is_model_folder(target)
    file = target / side_files.SAVED_MODELS[bool(text)] if is_folder else target
    kind = writers.kind_for(graph, file)
    if file.name in side_files.SAVED_MODELS:
        if is_folder and target.is_file():
            raise TfnbError(f"cannot make the folder {target}: there is a file of that name")
        saved_model.write(graph, file, text, inputs, outputs)
        return target
    if inputs or outputs:
        which = spelling.parameter("inputs" if inputs else "outputs")
        raise TfnbError(f"{which} is for a SavedModel's signature; end the path in a slash")
    if graph.origin.flattening:
        graph = with_tables_embedded(graph, from_assets=True)
    writers.write(graph, file, text)
    if other := _OTHER_FORMATS.get(file.suffix.lower()):
        warn(f"{file} is a {kind}, whatever its name: tfnb does not convert models to {other}")
    if kind == "GraphDef":
        if writers.is_meta_name(file):
            warn(f"{file} is a GraphDef, whatever its name: the graph came in no MetaGraphDef")
        _warn_of_losses(graph, file)
    elif graph.origin.checkpoint is not None and graph.origin.checkpoint.name == EDITED:
        warn(f"{file} lacks the edited values of variables; {_keeping()}")
    return target


def _is_model_folder(path: Path) -> bool:
    """Returns whether a path is an empty folder or a SavedModel's. Any other folder is an error."""
    if not path.is_dir():
        return False
    if any(path.iterdir()) and not side_files.has_saved_model(path):
        raise TfnbError(
            f"cannot write {path}: it is a folder with other files; to put a SavedModel among "
            "them, end the path in a slash"
        )
    return True


def _warn_of_losses(graph: Graph, file: Path) -> None:
    """Warns if a bare GraphDef lacks values, assets or signatures that the model had."""
    try:
        count = len(variables(graph).values)
    except TfnbError:  # They are lost either way, but the checkpoint cannot say which it has.
        count = sum(node.op in traits.VARIABLE_OPS for node in graph)
    lost = [f"the values of {counted(count, 'variable')}"] if count else []
    if paths := sorted(set(assets.paths(graph).values())):
        lost.append(listing(paths))
    if not lost and graph.origin.flattening and graph.signatures and not file.suffix:
        warn(f"{file} is a GraphDef, with no signature; a path that ends in a slash keeps that")
    if lost:
        warn(f"{file} lacks {' and '.join(lost)}; {_keeping()}")
    if (flattening := graph.origin.flattening) and flattening.left_out:
        kept, others = (listing(list(keys)) for keys in (graph.signatures, flattening.left_out))
        warn(f"of the model's signatures, {file} computes {kept}, but no longer {others}")


def _keeping() -> str:
    freeze = spelling.function("freeze")
    return f"a path that ends in a slash gets a SavedModel, and {freeze} puts them in the graph"
