"""Writes any graph as a SavedModel: its graph, signatures, variables and assets."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from tfnb import proto, spelling
from tfnb.analysis.check import wiring_faults
from tfnb.core import edits, names, traits
from tfnb.core.edits import Editor
from tfnb.core.graph import Graph
from tfnb.core.origin import Origin
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError, listing, warn
from tfnb.export import saver, serving
from tfnb.export.own_loops import with_own_loops
from tfnb.export.serving import Keyed
from tfnb.export.tables import with_tables_embedded
from tfnb.io import atomic, side_files
from tfnb.io.checkpoint import v2
from tfnb.io.checkpoint.api import checkpoint_of
from tfnb.io.formats import readers, writers
from tfnb.model import assets, boundary, initializers, resources, signatures
from tfnb.model.variables import OBJECT_GRAPH_KEY, restore_keys, variables

# What a model that is being replaced leaves behind, which would not fit the new one.
_OLD_FILES = (
    *side_files.SAVED_MODELS,
    "fingerprint.pb",
    side_files.KERAS_METADATA,
    "variables/variables.*",
)


def write(graph: Graph, target: Path, text: bool | None, inputs: Keyed, outputs: Keyed) -> None:
    """Writes a SavedModel whose graph goes in the file `target`, wholly or not at all."""
    folder, beside = target.parent, assets.files(graph)
    atomic.require_writable(folder)
    if inputs is not None or outputs is not None or not _is_as_stored(graph):
        graph, tensors = _wrapped(with_own_loops(serving.with_signatures(graph, inputs, outputs)))
        # An op may find other assets from the folder of the one that it is given.
        copied = [name for name in beside if name.startswith(assets.PREFIX) and assets.paths(graph)]
        if extra := [name for name in beside if name.startswith(side_files.EXTRA_ASSETS)]:
            warn(f"{listing(extra)} was made for the model as it was stored, and is left out")
    elif _has_its_files(target, graph.origin):
        writers.write(graph, target, text)
        return
    else:
        checkpoint = checkpoint_of(graph.origin)
        tensors, copied = checkpoint.tensors if checkpoint is not None else {}, list(beside)
        lacking = [path for path in assets.paths(graph).values() if path not in beside]
        lacking += ["variables"] if checkpoint is None and restore_keys(graph) else []
        if lacking:
            warn(f"{folder} lacks {listing(sorted(set(lacking)))}, as {graph.origin.label} does")
    files: dict[Path, Iterable[bytes]] = {
        folder / name: map(beside.__getitem__, [name]) for name in copied
    }
    if tensors:
        files |= v2.files(folder / "variables" / "variables", tensors)
    files[target] = writers.encode(graph, "SavedModel", target, text)
    old = [path for pattern in _OLD_FILES for path in folder.glob(pattern) if path not in files]
    has_model = side_files.has_saved_model(folder)
    if not has_model and (taken := [str(path) for path in (*files, *old) if path.exists()]):
        raise TfnbError(f"{listing(taken)} is in the way, and is no part of a SavedModel")
    for subfolder in dict.fromkeys(path.parent for path in (*files, *old)):
        atomic.require_writable(subfolder)
    atomic.write_all(files, old)


def _is_as_stored(graph: Graph) -> bool:
    """Returns whether a graph is a SavedModel's whose own signatures and saver still fit it."""
    meta = graph.origin.meta
    if meta is None or graph.origin.saved_model is None or graph.origin.flattening:
        return False
    wanted = [key for found in restore_keys(graph).values() for key, _ in found]
    wanted += (key for pair in resources.table_keys(graph).values() for key in pair)
    wanted += [OBJECT_GRAPH_KEY] if meta.object_graph_def.nodes else []
    checkpoint, restore = checkpoint_of(graph.origin), meta.saver_def.restore_op_name
    return (
        all(signatures.is_whole(graph, signature) for signature in graph.signatures.values())
        and (not restore or names.node_of(restore) in graph)
        and (checkpoint is None or all(key in checkpoint for key in wanted))
        and not variables(graph).misfits
    )


def _has_its_files(target: Path, origin: Origin) -> bool:
    """Returns whether a file is in a model's own folder, and that still has the same values."""
    home = origin.path and side_files.folder_of(origin.path).resolve()
    if home != target.parent.resolve() or not side_files.has_saved_model(target.parent):
        return False
    now = readers.with_neighbours(origin, target)
    try:
        ours, theirs = (getattr(checkpoint_of(each), "tensors", {}) for each in (origin, now))
        return (
            now.files == origin.files
            and ours.keys() == theirs.keys()
            and all(_is_same(ours[key], theirs[key]) for key in ours)
        )
    except TfnbError:  # What is damaged there is written again. Our own damage is reported then.
        return False


def _is_same(first: Tensor, second: Tensor) -> bool:
    """Returns whether two tensors hold the same bytes."""
    if (first.dtype, first.shape) != (second.dtype, second.shape):
        return False
    if not first.dtype.is_numeric:
        return bool(first.to_proto() == second.to_proto())
    pairs = zip(first.pieces(), second.pieces(), strict=True)
    return all(ours.tobytes() == theirs.tobytes() for ours, theirs in pairs)


def _wrapped(graph: Graph) -> tuple[Graph, Mapping[str, Tensor]]:
    """Returns a graph with a new saver, initializer and meta graph, and its variables' values."""
    for kind, name, said in wiring_faults(graph):
        raise TfnbError(f"cannot write a SavedModel of a broken graph: {kind}: {name!r} {said}")
    graph = with_tables_embedded(resources.with_named_tables(graph), from_assets=False)
    results = [spec.name for s in graph.signatures.values() for spec in s.outputs.values()]
    served = edits.ancestors(graph, map(names.node_of, results))
    starting = initializers.for_outputs(graph, results)
    needed = served | edits.ancestors(graph, starting)
    values = _values(graph, needed, starting)
    editor = Editor(assets.as_constants(graph))
    for node in (node for node in graph if node.op == "Placeholder"):
        # In an old graph an empty shape means an unknown one, but a loader takes it as a scalar.
        if node.attrs.get("shape") == Shape(()) != (stated := boundary.stated_shape(graph, node)):
            editor.put(editor[node.name].replace(attrs={"shape": stated}))
    meta = signatures.bare_meta(graph, signatures.messages(graph), ())
    meta.meta_info_def.tags[:] = graph.tags or ["serve"]
    # No TensorFlow wrote this meta graph, and today's fails on the way that old ones spelt theirs.
    meta.meta_info_def.tensorflow_version = meta.meta_info_def.tensorflow_git_version = ""
    for name, path in assets.paths(graph).items():
        if name not in needed:
            continue
        if path not in assets.files(graph):
            raise TfnbError(f"cannot write a SavedModel, since {graph.origin.label} lacks {path}")
        if name in served:
            assignment, name = saver.keep_asset_path(editor, editor[name])
            starting.insert(0, assignment)
        declared = meta.asset_file_def.add(filename=path.removeprefix(assets.PREFIX))
        declared.tensor_info.name = f"{name}:0"
    if values:
        saver.add_saver(editor, values, meta)
    if starting:
        main_op = saver.group(editor, "init_all_tables", starting)
        meta.collection_def[initializers.MAIN_OP].node_list.value.append(main_op)
    wrapper = proto.SavedModel(saved_model_schema_version=1)
    origin = replace(graph.origin, meta=meta, saved_model=wrapper, flattening=None)
    return Graph(editor, graph.library, graph.rest, origin), values


def _values(graph: Graph, needed: set[str], starting: list[str]) -> Mapping[str, Tensor]:
    """Returns the values to save, or raises if a variable that is needed would have none."""
    saved = variables(graph)
    assigned = {
        names.node_of(graph[name].inputs[0])
        for name in edits.ancestors(graph, starting)
        if graph[name].op in traits.ASSIGN_OPS and graph[name].inputs
    }
    unsaved = needed - assigned - saved.values.keys()
    for node in graph:
        if node.op in traits.VARIABLE_OPS and node.name in unsaved:
            lacks = saved.misfits.get(node.name, "has no value")
            give = spelling.parameter("checkpoint", of="load")
            raise TfnbError(
                f"cannot write a SavedModel, since variable {node.name!r} {lacks}; give a "
                f"checkpoint that has it with {give}"
            )
    return saved.values
