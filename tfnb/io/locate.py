"""Finds the file with the graph when the user names a folder or a checkpoint's prefix."""

import re
from collections.abc import Sequence
from pathlib import Path

from tfnb.errors import TfnbError, listing, suggestion
from tfnb.io import wrong_files
from tfnb.io.checkpoint import paths

_SAVED_MODELS = ("saved_model.pb", "saved_model.pbtxt")
_NOT_GRAPHS = ("fingerprint.pb", "keras_metadata.pb")


def graph_files(path: Path, other_names: Sequence[str] = ()) -> list[Path]:
    """Returns the one file to read or, for a log folder, its event files from newest to oldest.

    If nothing is at the path, the error suggests the nearest of its neighbours and `other_names`.
    """
    try:
        if path.is_dir():
            return _in_folder(path)
        if path.exists():
            return [path]
        if (meta := Path(f"{path}.meta")).is_file():
            return [meta]
        if Path(f"{path}.index").is_file():
            raise wrong_files.checkpoint_error(str(path), path)
        beside = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
    except OSError as error:
        raise TfnbError(f"cannot read {str(path)[:200]}: {error.strerror}") from None
    if re.match(r"[a-z][a-z0-9]+:/", path.as_posix()):
        raise TfnbError("tfnb opens local files, not URLs; download the model first")
    hint = suggestion(path.name, [*beside, *other_names])
    raise TfnbError(f"no such file or folder: {path}{hint}")


def _in_folder(folder: Path) -> list[Path]:
    """Returns the files to read in a folder, or raises if it has no model or several."""
    for name in _SAVED_MODELS:
        if (folder / name).is_file():
            return [folder / name]
    latest = paths.latest(folder)
    if latest and (folder / f"{latest}.meta").is_file():
        return [folder / f"{latest}.meta"]
    files = sorted(f for f in folder.iterdir() if f.is_file() and not f.name.startswith("."))
    # TensorFlow Serving keeps numbered versions and serves the highest.
    nested = sorted(saved for name in _SAVED_MODELS for saved in folder.glob(f"*/{name}"))
    if nested and all(saved.parent.name.isdecimal() for saved in nested):
        return [max(nested, key=lambda saved: int(saved.parent.name))]
    for found in (
        [file for file in files if file.suffix == ".meta"],
        nested,
        [file for file in files if file.suffix == ".pb" and file.name not in _NOT_GRAPHS],
        [file for file in files if file.suffix == ".pbtxt"],
    ):
        if len(found) == 1:
            return found
        if found:
            names = listing([file.relative_to(folder).as_posix() for file in found])
            raise TfnbError(f"{folder} holds several models; open one of {names}")
    logs = sorted(folder.glob("*tfevents*")) or sorted(folder.glob("*/*tfevents*"))
    if logs:
        return sorted(logs, key=lambda log: log.name, reverse=True)
    if latest or any(file.suffix in (".index", ".ckpt") for file in files):
        raise wrong_files.checkpoint_error(str(folder), folder)
    raise TfnbError(f"{folder} holds no saved_model.pb, .meta, .pb, .pbtxt or event file")
