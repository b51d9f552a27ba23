"""Says what a file is when it is not a graph, and what to do about it."""

import re

from tfnb import spelling
from tfnb.core import wire
from tfnb.errors import TfnbError
from tfnb.io import side_files, sniff, text
from tfnb.io.checkpoint import paths, table
from tfnb.io.places import Place, entries
from tfnb.io.source import Source

_LFS_MARK = "version https://git-lfs"
_UNPACK = "Unpack it and open the model inside"
KERAS_EXPORT = "In Keras, `model.export(folder)` writes a SavedModel that opens here"
_BESIDE = "Open the saved_model.pb beside it, or their folder"
_WHAT_OPENS = (
    "tfnb opens GraphDefs, .meta files, SavedModels, .tflite files, TensorFlow.js graph models "
    "and TensorBoard event files"
)

# A pattern for the first bytes, and what such a file is.
_MARKS = (
    (rb"\x89HDF\r\n", f"a Keras HDF5 file. {KERAS_EXPORT}"),
    (rb"(?s)PK\x03\x04.{26}(metadata|config)\.json", f"a Keras .keras archive. {KERAS_EXPORT}"),
    (rb"(?s)PK\x03\x04.{26,90}/data\.pkl", f"a PyTorch model (a zip archive). {_WHAT_OPENS}"),
    (rb"7z\xbc\xaf", f"a 7z archive. {_UNPACK}"),
    (rb"Rar!\x1a", f"a RAR archive. {_UNPACK}"),
    (rb"\x28\xb5\x2f\xfd", f"a Zstandard archive. {_UNPACK}"),
    (rb"\x93NUMPY", f"a NumPy array. {_WHAT_OPENS}"),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", f"an image. {_WHAT_OPENS}"),
    (rb"\x80[\x02-\x05]", f"a Python pickle. {_WHAT_OPENS}"),
)
_TEXT_MARKS = (
    (
        _LFS_MARK,
        "a Git LFS pointer, not the model itself. Run `git lfs pull`, or download the real file",
    ),
    (
        r"(?is)(<\?xml.*?>\s*|<!--.*?-->\s*)*<(!doctype html|html|head|body)",
        "an HTML page, not a model. Download the raw file rather than the page that shows it",
    ),
    (r'(?s)\{.*"class_name"', f"a Keras model's JSON configuration. {KERAS_EXPORT}"),
    (r"[{\[]", f"JSON. {_WHAT_OPENS}"),
    (
        r"item\s*:?\s*\{",
        "an object-detection label map: class names, with no graph. Open the model that goes "
        "with it, often frozen_inference_graph.pb or a saved_model folder",
    ),
    (
        r"(model|train_config)\s*:?\s*\{",
        "an object-detection pipeline configuration. Open the model exported from it",
    ),
    (r"(?s)(.*\n)?layers?\s*\{", f"a Caffe network. {_WHAT_OPENS}"),
    (r"ir_version\s*:", f"an ONNX model in text form. {_WHAT_OPENS}"),
)


def _refuse_by_mark(source: Source, head: bytes) -> None:
    """Raises if the first bytes show that the file is in some other format."""
    if not source.size:
        raise TfnbError(f"{source.label} is empty (0 bytes). Download or export it again")
    for pattern, what in _MARKS:
        if re.match(pattern, head):
            raise TfnbError(f"{source.label} is {what}")
    if table.is_table(source):
        raise checkpoint_error(source.label, source.place)


def refuse_foreign(source: Source) -> None:
    """Raises if a file is in some known format that holds no graph, binary or text."""
    head = source.head()
    _refuse_by_mark(source, head)
    if text.is_text(head):
        _refuse_text_by_mark(source, text.decode(head))


def _refuse_text_by_mark(source: Source, head: str) -> None:
    """Raises if the start of a text shows that it is in some other format."""
    start = re.sub(r"\A(\s+|#[^\n]*)*+", "", head)
    if start.startswith(("model_checkpoint_path", "all_model_checkpoint_paths")):
        raise checkpoint_error(source.label, source.place, "the state file of a checkpoint")
    for pattern, what in _TEXT_MARKS:
        if re.match(pattern, start):
            raise TfnbError(f"{source.label} is {what}")


def refuse_lfs_pointer(shard: Source) -> None:
    """Raises if a file of weights is only the pointer that Git LFS leaves in its place."""
    if shard.head().startswith(_LFS_MARK.encode()):
        raise TfnbError(f"{shard.label} is a Git LFS pointer, not weights. Run `git lfs pull`")


def text_error(source: Source, content: str) -> TfnbError:
    """Returns the error for a text file that holds no graph."""
    if not content.strip():
        return TfnbError(f"{source.label} is empty apart from white space. Export it again")
    return TfnbError(
        f"{source.label} is text, but has no `node {{ ... }}` in it, so it is not a graph. "
        f"{_WHAT_OPENS}"
    )


def binary_error(source: Source) -> TfnbError:
    """Returns the error for a binary file that `sniff` found no nodes in."""
    head = source.head()
    name = source.place.name if source.place else ""
    if re.search(r"\.data-\d+-of-\d+$", name):  # Raw numbers: only the name can tell.
        return checkpoint_error(source.label, source.place)
    fields = sniff.leading_fields(source)
    shape = {(field.number, field.wire_type) for field in fields}
    numbers = {number for number, _ in shape}
    whole = bool(fields) and fields[-1].end == source.size
    if head.startswith(b"\x08") and (7, wire.DELIMITED) in shape:
        if (2, wire.VARINT) not in shape:
            return TfnbError(f"{source.label} is an ONNX model. {_WHAT_OPENS}")
    elif b"_tf_keras" in head or b'"class_name"' in head:
        return TfnbError(f"{source.label} is a SavedModel's Keras metadata. {_BESIDE}")
    if whole and {(2, wire.VARINT), (3, wire.VARINT), (4, wire.VARINT)} <= shape:
        return TfnbError(f"{source.label} is a SavedModel's fingerprint. {_BESIDE}")
    if whole and (4, wire.DELIMITED) in shape and numbers <= {2, 3, 4, 5}:
        return no_nodes_error(source.label)
    if head.startswith((b"\xff\xfe", b"\xfe\xff")) and "\x12" in text.decode(head):
        return TfnbError(
            f"{source.label} is a binary file that was re-encoded as UTF-16 text, as PowerShell's "
            "`>` does. That cannot be undone: copy or download it again without redirection"
        )
    if not head.strip(b"\0"):
        return TfnbError(f"{source.label} starts with nothing but zeros. Download it again")
    if len(fields) <= 3 and numbers <= {0, 1, 2} and wire.missing_bytes(source):
        return TfnbError(
            f"{source.label} is cut off before its first node, or is not a graph. "
            "Download or copy it again"
        )
    return TfnbError(f"{source.label} is not a TensorFlow graph. {_WHAT_OPENS}")


def no_nodes_error(label: str) -> TfnbError:
    """Returns the error for a graph that has no nodes."""
    return TfnbError(
        f"{label} is an empty graph: it has no nodes. Export the graph that the model was built "
        "in, rather than a new default graph"
    )


def checkpoint_error(label: str, path: Place | None, what: str = "a checkpoint") -> TfnbError:
    """Returns the error for a checkpoint opened as a graph, naming any graph file near it."""
    advice = "Open the .meta file, GraphDef or SavedModel that it was saved from"
    if path:
        folder = path if path.is_dir() else path.parent
        metas = [file for file in entries(folder) if file.suffix == ".meta"]
        outside = entries(folder.parent) if folder.name == "variables" else []
        near = [
            *(meta for meta in metas if meta.stem == paths.prefix_of(path.name)),
            *(file for file in outside if file.name in side_files.SAVED_MODELS),
            *metas,
        ]
        if near:
            advice = f"Its graph is in {near[0]}; open that"
    alone = f"{spelling.function('load_checkpoint')} opens the weights alone"
    return TfnbError(f"{label} is {what}: weights without their graph. {advice}. {alone}")
