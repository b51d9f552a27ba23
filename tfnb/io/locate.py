"""Finds the file with the graph when the user names a folder, an archive or a checkpoint."""

import re
from collections.abc import Sequence
from pathlib import Path

from tfnb import spelling
from tfnb.errors import TfnbError, listing, suggestion, warn
from tfnb.io import archives, places, proto_text, side_files, sniff, text, wrong_files
from tfnb.io.checkpoint import paths
from tfnb.io.formats import tfjs, tflite
from tfnb.io.places import Member, Place, entries, extended
from tfnb.io.side_files import SAVED_MODELS
from tfnb.io.source import Source

_NOT_GRAPHS = ("fingerprint.pb", "keras_metadata.pb", "projector_config.pbtxt")
_SCRIPT = "model.json"
# The names of files that are worth opening when an archive holds no sure model.
_PROMISING = (
    r"(^model\.json|(?<!\.weights)\.(pb|pbtxt|meta|zip|tar|tgz|tflite|onnx|h5|keras))"
    r"(\.gz|\.bz2|\.xz)?$"
)


class NoModelError(TfnbError):
    """A folder or an archive holds nothing that looks like a model."""


def graph_files(path: Path, other_names: Sequence[str] = ()) -> list[Place]:
    """Returns the one file to read or, for a log folder, its event files from newest to oldest.

    If nothing is at the path, the error suggests the nearest of its neighbours and `other_names`.
    A path that the system refuses raises `OSError`, which `source.reading` explains.
    """
    place = archives.find(path)
    if place.is_dir():
        return in_archive(place) if isinstance(place, Member) else _in_folder(place)
    if place.exists():
        return [place]
    if (meta := extended(place, ".meta")).is_file():
        return [meta]
    if extended(place, ".index").is_file():
        raise wrong_files.checkpoint_error(str(place), place)
    if re.match(r"[a-z][a-z0-9]+:/", path.as_posix()):
        raise TfnbError("tfnb opens local files, not URLs; download the model first")
    beside = [entry.name for entry in entries(place.parent)]
    hint = suggestion(path.name, [*beside, *other_names])
    raise TfnbError(f"no such file or folder: {path}{hint}")


def _in_folder(folder: Path) -> list[Place]:
    """Returns the files to read in a folder on disk, or raises if it has no model or several."""
    files: list[Place] = [f for f in sorted(folder.iterdir()) if f.is_file() and _is_visible(f)]
    if named := _named_by(folder):
        return [named]
    for found in (
        [file for file in files if file.suffix == ".meta"],
        _saved_models_below(folder),
        [file for file in files if file.suffix == ".pb" and file.name not in _NOT_GRAPHS],
        [file for file in files if file.suffix == ".pbtxt" and file.name not in _NOT_GRAPHS],
    ):
        if found:
            return _only(found, folder)
    logs = _logs(folder)
    scripts = [file for file in files if file.suffix == ".json" and is_model(file)]
    if scripts and not any(folder in (log.parent, log.parent.parent) for log in logs):
        return _only(scripts, folder)
    if logs:
        return logs
    if converted := [file for file in files if _is_lite(file)]:
        return _only(converted, folder)
    if (folder / _SCRIPT).is_file() and not _has_weights(folder, files):
        return [folder / _SCRIPT]  # Its own error says what is wrong with it.
    raise _nothing_in(folder, files)


def in_archive(folder: Member) -> list[Place]:
    """Returns the files to read in an archive or a folder of one, however deep they lie."""
    models = models_under(folder)
    if len(models) > 1 and (named := named_among(models)):
        others = listing([places.relative(m, folder) for m in models if m != named])
        warn(f"this is {named}; the archive also holds {others}")
        return [named]
    if not models and (logs := _logs(folder)):
        return logs
    # The error for a damaged or foreign file says more than one for finding nothing.
    files = places.files_under(folder, _may_hold_models)
    models = models or [
        file for file in files if re.search(_PROMISING, file.name) and file.name not in _NOT_GRAPHS
    ]
    if models:
        return _only(models, folder)
    raise _nothing_in(folder, list(places.files_under(folder)))


def models_under(folder: Place) -> list[Place]:
    """Returns the graph files at any depth in a folder, the nearest first.

    A `.tflite` file counts only if there is no other, since it often lies beside its source.
    """
    files = list(filter(_is_visible, places.files_under(folder, _may_hold_models)))
    return list(filter(is_model, files)) or list(filter(_is_lite, files))


def _is_lite(file: Place) -> bool:
    return file.suffix in (".tflite", ".lite") and tflite.recognises(Source.open(file))


def named_among(models: Sequence[Place]) -> Place | None:
    """Returns the model that the layout of the folder which holds them all names, if any."""
    shared = models[0].parent
    while not all(places.is_within(model, shared) for model in models):
        shared = shared.parent
    return _named_by(shared)


def _named_by(folder: Place) -> Place | None:
    """Returns the model that a folder's layout names, whatever else the folder holds."""
    for name in SAVED_MODELS:
        if (folder / name).is_file():
            return folder / name
    latest = paths.latest(folder)
    if latest and (meta := extended(latest, ".meta")).is_file():
        return meta
    # TensorFlow Serving keeps numbered versions and serves the highest.
    nested = _saved_models_below(folder)
    if nested and all(saved.parent.name.isdecimal() for saved in nested):
        return max(nested, key=lambda saved: int(saved.parent.name))
    return None


def _saved_models_below(folder: Place) -> list[Place]:
    """Returns the graph files of the SavedModels that are a folder's subfolders."""
    inner = [entry / name for entry in entries(folder) for name in SAVED_MODELS]
    return list(filter(places.is_reachable_file, inner))


def _only(models: list[Place], folder: Place) -> list[Place]:
    """Returns a list of one model as it is, and raises if there are more."""
    if len(models) > 1:
        names = listing([places.relative(file, folder) for file in models])
        how = ""
        if isinstance(folder, Member):
            archive = folder if Source.open(models[0]).path else "ARCHIVE"
            how = f" by its path in the archive: {archive}/{places.relative(models[0], folder)}"
        raise TfnbError(f"{folder} holds several models; open one of {names}{how}")
    if models[0].suffix == ".meta":
        _warn_if_outdated(models[0])
    return models


def _warn_if_outdated(meta: Place) -> None:
    """Warns if a `.meta` file has values of its own, and the state file beside it names others."""
    own, last = meta.parent / meta.stem, paths.latest(meta.parent)
    if last and last != own and all(paths.v1_files(p) or paths.v2_files(p) for p in (own, last)):
        warn(
            f"{meta} comes with its own values, but the latest checkpoint is {last}; "
            f"give that as {spelling.parameter('checkpoint', of='load')} to use it"
        )


def _logs(folder: Place) -> list[Place]:
    """Returns the event files under a folder: the nearest first, and of those the newest."""
    logs = [f for f in places.files_under(folder) if "tfevents" in f.name and _is_visible(f)]
    logs.sort(key=lambda log: log.name, reverse=True)
    return sorted(logs, key=lambda log: len(log.parts))


def _is_visible(place: Place) -> bool:
    return not place.name.startswith(".")


def _may_hold_models(folder: Place) -> bool:
    """Returns whether a folder is neither hidden nor a SavedModel's store of other files."""
    is_saved_model = side_files.has_saved_model(folder.parent)
    return _is_visible(folder) and not (is_saved_model and folder.name in side_files.SUBFOLDERS)


def is_model(file: Place) -> bool:
    """Returns whether a file has both the name and the content of a model."""
    if file.name in SAVED_MODELS:
        return True
    if file.suffix == ".json":
        return tfjs.recognises(Source.open(file))
    if file.suffix not in (".pb", ".pbtxt", ".meta") or file.name in _NOT_GRAPHS:
        return False
    source = Source.open(file)
    return bool(sniff.binary_kind(source) or proto_text.kind_of(text.decode(source.head())))


def _has_weights(folder: Place, files: list[Place]) -> bool:
    return bool(paths.latest(folder)) or any(map(paths.is_checkpoint_file, files))


def _nothing_in(folder: Place, files: list[Place]) -> TfnbError:
    """Returns the error for a folder that holds no graph."""
    if _has_weights(folder, files):
        return wrong_files.checkpoint_error(str(folder), folder)
    has = f"; it has {listing([places.relative(file, folder) for file in files])}" if files else ""
    return NoModelError(
        f"{folder} holds no saved_model.pb, .meta, .pb, .pbtxt, .tflite, model.json or event file"
        + has
    )
