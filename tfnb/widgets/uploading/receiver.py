"""Decides what becomes of each upload to one widget."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tfnb.errors import TfnbError, TfnbWarning, listing
from tfnb.io import locate, places, side_files, text
from tfnb.io.checkpoint import paths
from tfnb.io.places import Parts
from tfnb.io.source import Source
from tfnb.widgets.uploading import sorting, store
from tfnb.widgets.uploading.assembly import Assembly, superseded
from tfnb.widgets.uploading.files import Files, original_name
from tfnb.widgets.uploading.sorting import Bundle


@dataclass
class Receipt:
    """What became of an upload.

    Attributes:
        models: The paths of the models that it brought or added to, the likeliest first.
        completed: For each open model that took parts, its path now.
        remarks: Sentences that say where things were put, and what was not.
        passed_over: Those of them that say why a model did not take a checkpoint.
    """

    models: list[str] = field(default_factory=list)
    completed: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)


class Receiver:
    """Keeps the models that are uploaded to one widget, and holds parts until their model comes."""

    def __init__(self) -> None:
        self._waiting: Files = {}

    def receive(self, upload: Files, incomplete: Sequence[str] = ()) -> Receipt:
        """Writes an upload's models, or else gives its parts to the open models that lack some.

        Raises:
            TfnbError: It holds a model that cannot be read, or nothing of use. Nothing is written.
        """
        upload = sorting.unpacked(upload)
        names = {original_name(parts[-1]) for parts in upload} | {parts[0] for parts in upload}
        older = {p: f for p, f in self._waiting.items() if original_name(p[-1]) not in names}
        receipt = Receipt()
        if stale := [parts for parts in superseded(self._waiting, upload) if parts in older]:
            older = {parts: file for parts, file in older.items() if parts not in stale}
            receipt.remarks.append(f"Dropped, as part of an earlier checkpoint: {_listed(stale)}.")
        with warnings.catch_warnings(action="ignore", category=TfnbWarning):  # Opening warns again.
            left, unready = _keep_models(older | upload, receipt)
            if not receipt.models:
                left = _complete(incomplete, left, receipt)
            parts = {p: file for p, file in left.items() if sorting.is_part(p, file)}
            if not receipt.models and not (parts | unready).keys() & upload.keys():
                return self._keep_unknown(upload)
        if receipt.models and not parts:
            if spare := [p for p in left if p in upload]:
                receipt.remarks.append(f"Not kept, since no model reads them: {_listed(spare)}.")
            left = {}
        elif parts and not receipt.passed_over:
            receipt.remarks.append(
                f"Waiting for their model, since no open one lacks them: {_listed(list(parts))}. "
                "Upload its saved_model.pb, .meta or model.json file."
            )
        receipt.remarks += receipt.passed_over
        self._waiting = unready | left
        return receipt

    def _keep_unknown(self, upload: Files) -> Receipt:
        """Keeps an upload with no known model or part if it opens all the same, or else raises."""
        receipt = Receipt()
        try:
            _keep(Assembly(sorting.as_last_resort(upload), {}), receipt)
        except TfnbError as error:
            if not all(map(_may_be_an_asset, upload, upload.values())):
                raise
            self._waiting |= upload
            raise TfnbError(f"{error}. If it is an asset, upload its SavedModel next") from None
        return receipt


def keep_each(upload: Files, check: Callable[[Source], object]) -> Receipt:
    """Writes files that are not models one by one, unless `check` raises for any of them."""
    for file in upload.values():
        check(file)
    kept = [store.keep_file(parts[-1], file).as_posix() for parts, file in upload.items()]
    return Receipt(kept, remarks=[f"Kept as {', '.join(kept)}."])


def _keep_models(files: Files, receipt: Receipt) -> tuple[Files, Files]:
    """Writes the models among some files, with their parts.

    Returns the files that no model took, and those of models that cannot be read yet.
    """
    bundles = sorting.models_in(files)
    heap = {parts: file for parts, file in files.items() if parts[0] not in bundles}
    ready: list[Assembly] = []
    unready: Files = {}
    for name, bundle in bundles.items():
        assembly = Assembly(bundle, heap)
        receipt.passed_over += assembly.passed_over
        if assembly.absent_shards:
            unready |= {parts: file for parts, file in files.items() if parts[0] == name}
            unready |= {p: file for p, file in heap.items() if p not in assembly.left}
            shards = listing(assembly.absent_shards)
            receipt.remarks.append(f"Weights are missing: to open {name}, upload {shards}.")
        else:
            for index in range(1, len(bundle.graphs)):
                bundle.read(index)
            ready.append(assembly)
        heap = assembly.left
    for assembly in ready:
        _keep(assembly, receipt)
    return heap, unready


def _complete(incomplete: Sequence[str], heap: Files, receipt: Receipt) -> Files:
    """Gives files to the open models, the last first, and returns those that none takes."""
    for model in reversed(incomplete):
        if not heap or not (found := _on_disk(model)):
            continue
        folder, bundle = found
        assembly = Assembly(bundle, heap)
        receipt.passed_over += assembly.passed_over
        new = {p: f for p, f in assembly.bundle.files.items() if bundle.files.get(p) is not f}
        if len(assembly.left) == len(heap):
            continue
        if folder and store.can_add(folder, new):
            store.add(folder, new)
            receipt.models.append(_path_of(folder, assembly.bundle.graphs[0]))
            receipt.remarks += [f"Added {_listed(list(new))} to {folder.as_posix()}."]
            receipt.remarks += assembly.remarks
        else:
            _keep(assembly, receipt)
        receipt.completed[model], heap = receipt.models[-1], assembly.left
    return heap


def _keep(assembly: Assembly, receipt: Receipt) -> None:
    """Writes a model under a new name. One whole file needs no folder."""
    bundle = assembly.bundle
    (parts, file), *more = bundle.files.items()
    if more or parts[1:] or assembly.lacks_parts or parts[0] in side_files.SAVED_MODELS:
        kept = store.keep_folder(bundle.name, bundle.files)
        receipt.models += (_path_of(kept, graph) for graph in bundle.graphs)
    else:
        kept = store.keep_file(parts[0], file)
        receipt.models.append(kept.as_posix())
    receipt.remarks += [f"Kept as {kept.as_posix()}.", *assembly.remarks]
    if bundle.others:
        receipt.remarks.append(f"It also holds {_listed(bundle.others)}.")


def _path_of(folder: Path, graph: Parts) -> str:
    """Returns the path that opens a graph file. A SavedModel goes by its folder."""
    path = folder.joinpath(*graph)
    return (path.parent if path.name in side_files.SAVED_MODELS else path).as_posix()


def _on_disk(model: str) -> tuple[Path | None, Bundle] | None:
    """Returns an open model's folder, unless that is in an archive, and its files.

    It returns None for an example, and for a model that is no longer there.
    """
    with suppress(TfnbError, OSError):
        graph = locate.graph_files(Path(model).expanduser())[0]
        folder, prefix = graph.parent, graph.parent / paths.prefix_of(graph.name)
        if graph.name in side_files.SAVED_MODELS:
            name = folder.resolve().name or graph.stem
            found = [f for sub in sorting.PART_FOLDERS for f in places.files_under(folder / sub)]
            found += [folder / file for file in sorting.METADATA if (folder / file).is_file()]
        else:
            name, found = graph.stem, [*paths.v1_files(prefix), *paths.v2_files(prefix)]
        files = {file.parts[len(folder.parts) :]: Source.open(file) for file in (graph, *found)}
        bundle = Bundle(name, files, ((graph.name,),))
        return folder if isinstance(folder, Path) else None, bundle
    return None


def _may_be_an_asset(parts: Parts, file: Source) -> bool:
    is_named_as_model = parts[-1].endswith((".pb", ".pbtxt", ".json"))
    return file.size > 0 and text.is_text(file.head()) and not is_named_as_model


def _listed(files: Sequence[Parts]) -> str:
    return listing(["/".join(parts) for parts in files], limit=4)
