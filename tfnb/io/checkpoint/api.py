"""Opens and saves checkpoints."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from tfnb.core import coerce
from tfnb.core.checkpoint import Checkpoint
from tfnb.core.lite import model as lite
from tfnb.core.origin import Origin
from tfnb.core.tensor import Tensor
from tfnb.errors import TfnbError, listing, type_of, warn
from tfnb.io import archives, atomic, places, side_files, snapshot, sniff, wrong_files
from tfnb.io.checkpoint import paths, table, v1, v2
from tfnb.io.checkpoint.damage import UnreadableCheckpoint
from tfnb.io.formats import tflite
from tfnb.io.open_file import unlocking_on_error
from tfnb.io.places import Member, Place
from tfnb.io.scratch import UnpackingError
from tfnb.io.source import Source, reading

_One: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
Values: TypeAlias = _One | Sequence[_One]


def load_checkpoint(checkpoint: Values) -> Checkpoint:
    """Opens a V1 or V2 checkpoint. Values are read, and their checksums verified, on use.

    They are the values that it holds now, whatever is saved under its name later.

    Args:
        checkpoint: Its prefix, any of its files, a folder with a `checkpoint` state file, or a
            SavedModel's folder, also in an archive. A dict of arrays works too, and a list of any
            of these is merged.

    Returns:
        A `Checkpoint`, which maps names to arrays.

    Raises:
        TfnbError: There is no checkpoint there, or it is damaged.

    Example:
        >>> import tfnb
        >>> path = tfnb.save_checkpoint({"step": 7}, "model.ckpt")
        >>> tfnb.load_checkpoint(path)["step"]
        array(7, dtype=int32)
    """
    if isinstance(checkpoint, Checkpoint):
        return checkpoint
    if isinstance(checkpoint, Mapping):
        tensors = {name: _tensor(name, value) for name, value in checkpoint.items()}
        return Checkpoint("the values given", None, tensors)
    if isinstance(checkpoint, list | tuple):
        parts = [load_checkpoint(part) for part in checkpoint]
        merged = {name: tensor for part in parts for name, tensor in part.tensors.items()}
        versions = {part.version for part in parts}
        version = versions.pop() if len(versions) == 1 else None
        return Checkpoint(" and ".join(part.name for part in parts), version, merged)
    if not isinstance(checkpoint, str | os.PathLike):
        raise TfnbError(f"a checkpoint is a path or a dict, not {type_of(checkpoint)}")
    path = Path(os.path.expanduser(checkpoint))
    with unlocking_on_error(), reading(path):
        if prefix := _find(path):
            return _read(prefix)
        raise TfnbError(f"there is no checkpoint at {checkpoint}")


def _find(path: Path) -> Place | None:
    """Returns the prefix of the checkpoint at a path, which may be an archive or lead into one."""
    place = archives.find(path)
    root = place.is_file() and archives.root_of(archives.decompressed(Source.open(place)))
    if (prefix := paths.find(root or place)) or not isinstance(folder := root or place, Member):
        return prefix
    files = [file for file in places.files_under(folder) if paths.is_checkpoint_file(file)]
    if len(holders := list(dict.fromkeys(file.parent for file in files))) > 1:
        names = listing([str(holder) for holder in holders])
        raise TfnbError(f"{folder} holds several checkpoints; name one of {names}")
    return paths.find(holders[0]) if holders else None


def _tensor(name: str, value: Any) -> Tensor:
    """Returns a user's value as a tensor, or raises an error that names it."""
    if not isinstance(name, str) or not name:
        raise TfnbError(f"{name!r} cannot name a tensor in a checkpoint")
    try:
        return coerce.tensor(value)
    except TfnbError as error:
        raise TfnbError(f"the value of {name!r}: {error}") from None


def _read(prefix: Place) -> Checkpoint:
    """Opens the V1 or V2 checkpoint at a prefix."""
    kept = snapshot.Snapshot(snapshot.CHECKPOINT_BYTES)
    if paths.is_v2(prefix):
        return Checkpoint(str(prefix), 2, v2.read(prefix, kept))
    sources = [kept.keep(Source.open(path)) for path in paths.shards(prefix)]
    for source in sources:
        if not table.is_table(source):
            wrong_files.refuse_foreign(source)
            if kind := lite.KIND if tflite.recognises(source) else sniff.binary_kind(source):
                raise TfnbError(f"{source.label} is a {kind}, not a checkpoint")
    return Checkpoint(str(prefix), 1, v1.read([table.Table(source) for source in sources]))


def checkpoint_of(origin: Origin) -> Checkpoint | None:
    """Returns the checkpoint given with a graph, or else the one that was saved with it."""
    if isinstance(origin.checkpoint, UnreadableCheckpoint):
        raise TfnbError(origin.checkpoint.reason)
    return origin.checkpoint


def saved_with(graph_file: Place, origin: Origin) -> Checkpoint | None:
    """Opens the checkpoint that lies beside a SavedModel's or a MetaGraphDef's file.

    If it is damaged, that is an error only when `checkpoint_of` asks for it.
    """
    try:
        with reading(graph_file):
            if origin.saved_model is not None:
                prefix = paths.find(side_files.folder_of(graph_file) / "variables" / "variables")
            else:
                prefix = paths.beside_meta(graph_file)
            return _read(prefix) if prefix else None
    except UnpackingError:
        raise
    except TfnbError as error:
        return UnreadableCheckpoint(origin.label, str(error))


def save_checkpoint(values: Values, path: str | os.PathLike[str], *, version: int = 1) -> Path:
    """Writes values as a checkpoint that TensorFlow can restore.

    It replaces any checkpoint with that prefix. Files of the old one that are not overwritten, such
    as those of the other format, are removed with a warning. A failure changes no file.

    Args:
        values: A dict of arrays by variable name, or anything else `load_checkpoint` takes.
        path: The checkpoint's prefix.
        version: 1 writes the one file `path`. 2 writes `path.index` and `path.data-00000-of-00001`,
            and holds every dtype and size.

    Returns:
        The prefix that was written.

    Raises:
        TfnbError: The format cannot hold one of the values, or a file cannot be written.

    Example:
        >>> import tfnb
        >>> tfnb.save_checkpoint({"bias": [0.5, 1.5]}, "model.ckpt").name
        'model.ckpt'
        >>> tfnb.load_checkpoint(tfnb.save_checkpoint({"step": 7}, "new.ckpt", version=2)).version
        2
    """
    if version not in (1, 2):
        raise TfnbError(f"a checkpoint's version is 1 or 2, not {version!r}")
    tensors, prefix = load_checkpoint(values).tensors, Path(os.path.expanduser(path))
    if os.path.isdir(prefix):
        raise TfnbError(f"cannot write {prefix}: it is a folder. Try {prefix / 'model.ckpt'}")
    if not os.path.isdir(prefix.parent):
        raise TfnbError(f"cannot write {prefix}: there is no folder {prefix.parent}")
    files: Mapping[Path, Iterable[bytes]]
    if version == 1:
        files, older = {prefix: v1.encode(tensors)}, paths.v2_files(paths.without_shard(prefix))
        if not older:
            return atomic.write(prefix, files[prefix])
    else:
        prefix = prefix.with_name(paths.prefix_of(prefix.name) or prefix.name)
        files = v2.files(prefix, tensors)
        older = [file for file in paths.v1_files(prefix) if table.is_table(Source.open(file))]
        older += [file for file in paths.v2_files(prefix) if file not in files]
    atomic.write_all(files, older)
    if older:
        names = listing([file.name for file in older])
        warn(f"{prefix} replaces an older checkpoint, so {names} had to be removed")
    return prefix
