"""Gives a model the variables, assets, shards or checkpoint that it lacks, each in its place."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from tfnb import proto
from tfnb.core.graph import Graph
from tfnb.errors import listing
from tfnb.io import side_files
from tfnb.io.checkpoint import paths
from tfnb.io.formats import tfjs, writers
from tfnb.io.source import Source
from tfnb.widgets.uploading import missing
from tfnb.widgets.uploading.files import Files, as_folder, below, original_name, safe_parts
from tfnb.widgets.uploading.sorting import METADATA, PART_FOLDERS, Bundle, is_checkpoint


class Assembly:
    """One model, with the parts that it takes from a heap of files. Nothing is written.

    Making one reads the model, and raises if it cannot be read.

    Attributes:
        bundle: The model's files, with what it has taken.
        left: The files that it has not taken.
        remarks: What was made to join a checkpoint to the model.
        passed_over: Why each checkpoint on offer was not taken, if none was.
        absent_shards: The shards that a TensorFlow.js model cannot be read without.
        lacks_parts: Whether any weights or assets are still missing.
    """

    def __init__(self, bundle: Bundle, heap: Files) -> None:
        self.bundle, self.left = bundle, dict(heap)
        self.remarks: list[str] = []
        self.passed_over: list[str] = []
        self.lacks_parts = True
        self.absent_shards = self._take_named(tfjs.shard_paths(bundle.files[bundle.graphs[0]]))
        if self.absent_shards:
            return
        graph = self.bundle.read()
        if missing.wants_checkpoint(graph):
            graph = self._take_checkpoint(graph)
        absent_assets = self._take_named(missing.absent_assets(graph))
        is_alone = len(bundle.files) == 1 and not self.passed_over
        if graph.origin.saved_model is not None and (is_alone or self.bundle is not bundle):
            self._take_side_files()
        self.lacks_parts = bool(absent_assets or missing.fault_in_weights(graph))

    def _offered(self) -> Files:
        """Returns the files to pick from, the newest last. The model's own may be misplaced."""
        beside = below(self.bundle.files, self.bundle.folder).items()
        own = {p: file for p, file in beside if not p[1:] or original_name(p[0]) in PART_FOLDERS}
        return {p: file for p, file in own.items() if p not in self.left} | self.left

    def _take(self, files: Files) -> None:
        """Puts files at their paths from the graph file's folder."""
        self.bundle, taken = self.bundle.with_files(files), set(files.values())
        self.left = {parts: file for parts, file in self.left.items() if file not in taken}

    def _has(self, *parts: str) -> bool:
        return (*self.bundle.folder, *parts) in self.bundle.files

    def _take_named(self, wanted: Iterable[str]) -> list[str]:
        """Takes a file of the same name for each path, and returns the paths that got none."""
        offered, absent = self._offered(), []
        for path in wanted:
            if not (target := safe_parts(path)) or self._has(*target):
                continue
            found = [p for p in offered if target[-1] in (p[-1], original_name(p[-1]))]
            found += [p for p in found if target[1:] and p[-len(target) :] == target]
            if found:
                self._take({target: offered[found[-1]]})
            else:
                absent.append(path)
        return absent

    def _take_side_files(self) -> None:
        """Takes the files of a SavedModel that its graph does not name."""
        for parts, file in self.left.items():
            names = [original_name(folder) for folder in parts[:-1]]
            starts = [at for at, name in enumerate(names) if name in side_files.SUBFOLDERS]
            if starts and not self._has(names[starts[0]], *parts[starts[0] + 1 :]):
                self._take({(names[starts[0]], *parts[starts[0] + 1 :]): file})
        self._take_named(METADATA)

    def _take_checkpoint(self, graph: Graph) -> Graph:
        """Takes the likeliest checkpoint that is whole and fits, and returns the graph with it."""
        passed_over = []
        for prefix, endings in self._checkpoints():
            files, graph_file = self._arranged(graph, prefix, endings)
            trial = self.bundle.with_files(files)
            if trial.files == self.bundle.files:
                continue
            trial = replace(trial, graphs=((*trial.folder, graph_file), *trial.graphs[1:]))
            restored = trial.read()
            if fault := missing.fault_in_weights(restored, some_will_do=True):
                passed_over.append(_why_not(prefix, endings, fault))
                continue
            if graph_file != self.bundle.graphs[0][-1]:
                self.remarks.append(f"{graph_file} is a copy of the graph that finds its weights.")
            self._take(files)
            self.bundle = trial
            if graph.origin.saved_model is None:
                self._take_named([paths.STATE_FILE])
            return restored
        self.passed_over = passed_over
        return graph

    def _checkpoints(self) -> list[tuple[str, dict[str, Source]]]:
        """Returns each prefix on offer with its files by their endings, the likeliest first."""
        offered = self._offered()
        found = _by_prefix(offered)
        own = paths.prefix_of(original_name(self.bundle.graphs[0][-1]))
        latest = getattr(paths.latest(as_folder(offered)), "name", None)

        def rank(prefix: str) -> tuple[object, ...]:
            return prefix == own, prefix == latest, [int(n) for n in re.findall(r"\d+", prefix)]

        return [(prefix, found[prefix]) for prefix in sorted(found, key=rank, reverse=True)]

    def _arranged(self, graph: Graph, prefix: str, endings: dict[str, Source]) -> tuple[Files, str]:
        """Returns a checkpoint's files where `load` finds them, and the graph file to open then.

        Only a SavedModel or a `.meta` file of the checkpoint's name finds values by itself. Any
        other graph gets such a file, so that one path names the whole model.
        """
        name = self.bundle.graphs[0][-1]
        if graph.origin.saved_model is not None:
            return {("variables", f"variables{end}"): file for end, file in endings.items()}, name
        files: Files = {(f"{prefix}{end}",): file for end, file in endings.items()}
        meta = f"{prefix}.meta"
        if not self._has(meta):
            wrapped = graph.with_origin(meta=graph.origin.meta or proto.MetaGraphDef())
            content = b"".join(writers.encode(wrapped, "MetaGraphDef", Path(meta), text=False))
            files[meta,] = Source.of(content, meta)
        return files, meta


def superseded(waiting: Files, upload: Files) -> Files:
    """Returns the waiting files of each whole checkpoint that an upload has a new file for.

    The new file starts another checkpoint, which must not be mixed with the old one.
    """
    new = _by_prefix(upload)
    old = {
        file
        for prefix, endings in _by_prefix(waiting).items()
        if prefix in new and not _absent(prefix, endings)
        for file in endings.values()
    }
    return {parts: file for parts, file in waiting.items() if file in old}


def _by_prefix(files: Files) -> dict[str, dict[str, Source]]:
    """Returns each checkpoint's prefix, with its files by their endings."""
    found: dict[str, dict[str, Source]] = {}
    for parts, file in files.items():
        if is_checkpoint(parts, file):
            prefix = paths.prefix_of(name := original_name(parts[-1]))
            found.setdefault(prefix, {})[name.removeprefix(prefix)] = file
    return found


def _absent(prefix: str, endings: Collection[str]) -> list[str]:
    """Returns the names of a checkpoint's files that have yet to come."""
    counts = [
        found for ending in endings if (found := re.fullmatch(r"(.*)-\d+-of-(\d{5})", ending))
    ]
    wanted = [".data-…"] if ".index" in endings else []
    if counts:
        kind, count = counts[0].groups()
        wanted = [f"{kind}-{number:05}-of-{count}" for number in range(int(count))]
        wanted += [".index"] if kind else []
    return [prefix + ending for ending in wanted if ending not in endings]


def _why_not(prefix: str, endings: Collection[str], fault: str) -> str:
    """Says which of a checkpoint's files have yet to come, or else that it does not fit."""
    if absent := _absent(prefix, endings):
        return f"The checkpoint is not whole yet: upload {listing(absent, limit=4)} too."
    return f"The checkpoint {prefix!r} was not added, since with it {fault}."
