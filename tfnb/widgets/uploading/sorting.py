"""Sorts an upload's files into models, and parts that belong to some model."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from tfnb.core.graph import Graph
from tfnb.errors import TfnbError, listing
from tfnb.io import archives, locate, places, proto_text, side_files, sniff, text
from tfnb.io.checkpoint import paths, table
from tfnb.io.formats import readers, tfjs, tflite
from tfnb.io.places import Member, Parts
from tfnb.io.source import Source
from tfnb.widgets.uploading.files import (
    Files,
    as_folder,
    below,
    is_litter,
    original_name,
    safe_parts,
    unused,
    within,
)

_ARCHIVE_ENDING = r"(?i)(\.tar)?\.(zip|tar|tgz|gz|bz2|xz)$"
PART_FOLDERS = ("variables", *side_files.SUBFOLDERS)
METADATA = ("fingerprint.pb", side_files.KERAS_METADATA)


@dataclass(frozen=True)
class Bundle:
    """Files that are kept together, as one folder.

    Attributes:
        name: The name for that folder.
        files: By their paths in it.
        graphs: The paths of the graph files to open. The first is the model that takes parts.
        others: The paths of its other graph files.
    """

    name: str
    files: Files
    graphs: tuple[Parts, ...]
    others: tuple[Parts, ...] = ()

    @property
    def folder(self) -> Parts:
        """Returns the path of the folder that holds the first graph file."""
        return self.graphs[0][:-1]

    def with_files(self, files: Files) -> "Bundle":
        """Returns it with more files, whose paths start beside the first graph file."""
        return replace(self, files=self.files | within(self.folder, files))

    def read(self, index: int = 0) -> Graph:
        """Reads one of its models, as `load` will once the files are written."""
        place = replace(as_folder(self.files, self.name), parts=self.graphs[index])
        graphs = readers.read(Source.open(place))
        return min(graphs, key=lambda graph: "serve" not in graph.tags)


def unpacked(files: Files) -> Files:
    """Returns an upload with a folder in place of each archive of a model or of its parts."""
    result: Files = {}
    for parts, file in files.items():
        root = archives.root_of(archives.decompressed(file)) if len(parts) == 1 else None
        held = _contents(root) if root else {}
        if not (_graphs_in(held) or any(map(is_part, held, held.values()))):
            result[parts] = file
            continue
        name = safe_parts(re.sub(_ARCHIVE_ENDING, "", parts[0])) or parts
        if len(tops := {inner[:1] for inner in held}) == 1 and not tops & held.keys():
            name = tops.pop()
            held = below(held, name)
        result |= within(unused(name, {p[:1] for p in (*result, *files) if p != parts}), held)
    return result


def _contents(root: Member) -> Files:
    """Returns the files in an archive."""
    found = ((safe_parts("/".join(file.parts)), file) for file in places.files_under(root))
    return {parts: Source.open(file) for parts, file in found if parts and not is_litter(parts)}


def models_in(files: Files) -> dict[str, Bundle]:
    """Returns each folder that holds a model and each loose graph file, by its name in the upload.

    The likeliest to be meant comes first: a folder, a SavedModel, then the latest `.meta` file.
    """
    found = {}
    for name in dict.fromkeys(parts[0] for parts in files):
        if (name,) in files:
            bundle = _of_file(name, files[name,])
        else:
            bundle = _of_folder(name, below(files, (name,)))
        if bundle:
            found[name] = bundle
    latest = paths.latest(as_folder(files))

    def rank(name: str) -> tuple[bool, ...]:
        is_saved_model = found[name].graphs[0][-1] in side_files.SAVED_MODELS
        is_latest = latest is not None and name == f"{latest.name}.meta"
        return (name,) in files, not is_saved_model, not is_latest, not name.endswith(".meta")

    return {name: found[name] for name in sorted(found, key=rank)}


def as_last_resort(files: Files) -> Bundle:
    """Returns files that hold no known model as one, so that the readers open or explain them."""
    name = next(iter(files))[0]
    inner = below(files, (name,))
    files, label = (inner, name) if len(inner) == len(files) else (files, "the upload")
    if len(files) == 1:
        return Bundle(name, files, tuple(files))
    try:
        found = locate.in_archive(as_folder(files, label))
    except TfnbError:
        names = listing(["/".join(parts) for parts in files])
        raise TfnbError(f"{label} holds no model that tfnb opens; it has {names}") from None
    bundles = [Bundle(name, files, (file.parts,)) for file in found]
    for bundle in bundles[:-1]:  # Several are a run's logs, of which only some hold a graph.
        with suppress(TfnbError):
            bundle.read()
            return bundle
    return bundles[-1]


def is_part(parts: Parts, file: Source) -> bool:
    """Returns whether a file is plainly a model's weights or one of its assets."""
    in_folder = any(original_name(folder) in PART_FOLDERS for folder in parts[:-1])
    is_shard = re.search(r"\.bin$|shard\d+of\d+$", original_name(parts[-1]))
    return in_folder or bool(is_shard) or is_checkpoint(parts, file)


def is_checkpoint(parts: Parts, file: Source) -> bool:
    """Returns whether a file is a checkpoint, its index or one of its shards."""
    if any(original_name(folder) in side_files.SUBFOLDERS for folder in parts[:-1]):
        return False
    is_named = re.search(r"\.index$|\.data-\d+-of-\d+$", original_name(parts[-1]))
    return bool(is_named) or table.is_table(file)


def _of_file(name: str, file: Source) -> Bundle | None:
    """Returns a loose file as a bundle, if it holds a graph or is named as only graphs are."""
    original = original_name(name)
    content = archives.decompressed(file)
    kind = None if is_checkpoint((name,), file) else _kind_of(content)
    stem = PurePosixPath(re.sub(_ARCHIVE_ENDING, "", original)).stem
    if kind == "SavedModel" or original in side_files.SAVED_MODELS:
        usual = (_saved_model_name(content),)
        return Bundle(stem, {usual: content}, (usual,))
    return Bundle(stem, {(name,): file}, ((name,),)) if kind or name.endswith(".meta") else None


def _of_folder(name: str, files: Files) -> Bundle | None:
    """Returns a folder as a bundle, if it holds a model. Its layout may pick one of several."""
    for parts in _graphs_in(files):
        usual = (*parts[:-1], original_name(parts[-1]))
        if usual[-1] in side_files.SAVED_MODELS and usual not in files:
            files = {usual if path == parts else path: file for path, file in files.items()}
    if not (graphs := locate.models_under(as_folder(files, name))):
        return None
    chosen = [named] if (named := locate.named_among(graphs)) else graphs
    others = (graph.parts for graph in graphs if graph not in chosen)
    return Bundle(name, files, tuple(graph.parts for graph in chosen), tuple(others))


def _graphs_in(files: Files) -> list[Parts]:
    return [graph.parts for graph in locate.models_under(as_folder(files))]


def _kind_of(file: Source) -> str | None:
    """Returns the kind of graph that a file's content shows it to be, or None."""
    if tflite.recognises(file):
        return "TensorFlow Lite"
    if tfjs.recognises(file):
        return "TensorFlow.js"
    if text.is_text(file.head()):
        return proto_text.kind_of(text.decode(file.head()))
    return sniff.binary_kind(file)


def _saved_model_name(file: Source) -> str:
    return "saved_model.pbtxt" if text.is_text(file.head()) else "saved_model.pb"
