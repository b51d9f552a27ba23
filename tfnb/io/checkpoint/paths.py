"""Finds a checkpoint's files from any name that a user might give for it."""

import re
from pathlib import Path
from typing import cast

from tfnb.errors import TfnbError, listing, warn
from tfnb.io import proto_text, side_files, text
from tfnb.io.checkpoint.damage import DamagedCheckpointError
from tfnb.io.places import AnyPlace, Place, entries, extended
from tfnb.io.source import Source

STATE_FILE = "checkpoint"
_SHARD = r"-[\d?]{5}-of-[\d?]{5}"


def prefix_of(name: str) -> str:
    """Strips what TensorFlow adds to a prefix to name one of its files."""
    return re.sub(rf"(\.index|\.meta|(\.data)?{_SHARD})$", "", name)


def latest(folder: Place) -> Place | None:
    """Returns the prefix that a folder's state file points to, which may not exist."""
    if not (file := folder / STATE_FILE).is_file():
        return None
    try:
        state = proto_text.parse(text.read(Source.open(file)), "CheckpointState", str(file))
    except TfnbError as error:
        warn(f"a checkpoint's state file cannot be read, and is ignored: {error}")
        return None
    stated = prefix_of(state.model_checkpoint_path)
    if not (parts := [part for part in re.split(r"[/\\]", stated) if part not in ("", ".")]):
        return None
    # The path may start on the machine that trained the model, so its longest end that exists wins.
    is_absolute = bool(re.match(r"[/\\]|\w+:", stated))
    for start in range(is_absolute, len(parts)):
        prefix = folder / "/".join(parts[start:])
        if v1_files(prefix) or v2_files(prefix) or extended(prefix, ".meta").is_file():
            # Old TensorFlows wrote the path from the working folder, which ends in this one's name.
            if start and not is_absolute and parts[start - 1] != folder.resolve().name:
                warn(f"{file} names {stated!r}, which is missing, so {prefix} stands in for it")
            return prefix
    return folder / parts[-1]


def shards(prefix: Place) -> list[Place]:
    """Returns the files of a V1 checkpoint, or none if there is no such checkpoint."""
    if prefix.is_file():
        return [prefix]
    if not (found := _files_named(prefix, r"-.{5}-of-\d{5}")):
        return []
    count = found[0].name[-5:]
    wanted = [extended(prefix, f"-{number:05}-of-{count}") for number in range(int(count))]
    for path in wanted:
        if not path.is_file():
            raise DamagedCheckpointError(str(path), "is missing")
    return wanted


def v1_files(prefix: AnyPlace) -> list[AnyPlace]:
    """Returns the files that are named as a V1 checkpoint's are, whatever they hold."""
    return _files_named(prefix, f"({_SHARD})?")


def v2_files(prefix: AnyPlace) -> list[AnyPlace]:
    """Returns the index and the data shards at a prefix, whichever exist."""
    return _files_named(prefix, rf"\.index|\.data{_SHARD}")


def without_shard(path: Path) -> Path:
    """Returns the prefix of a V1 checkpoint's file."""
    return Path(re.sub(f"{_SHARD}$", "", str(path)))


def _files_named(prefix: AnyPlace, ending: str) -> list[AnyPlace]:
    """Returns the files whose names are a prefix's, followed by a match of a pattern."""
    pattern = re.compile(f"{re.escape(prefix.name)}(?:{ending})")
    found = [f for f in entries(prefix.parent) if pattern.fullmatch(f.name) and f.is_file()]
    return cast(list[AnyPlace], found)


def is_v2(prefix: Place) -> bool:
    """Returns whether a prefix names a V2 checkpoint. Raises if it has data but no index."""
    if extended(prefix, ".index").is_file():
        return True
    if v2_files(prefix):
        raise DamagedCheckpointError(f"{prefix}.index", "is missing")
    return False


def find(path: Place) -> Place | None:
    """Returns the prefix of the checkpoint that a folder, a prefix or one of its files names."""
    if path.name in side_files.SAVED_MODELS and path.is_file():
        path = side_files.folder_of(path)
    elif path.name == STATE_FILE and path.is_file():
        path = path.parent
    if not path.is_dir():
        names = [path, path.resolve()] if path.is_symlink() else [path]
        prefixes = [name.parent / (prefix_of(name.name) or name.name) for name in names]
        candidates = [*(prefix for prefix in prefixes if prefix not in names), path]
    elif last := latest(path):
        if not (is_v2(last) or shards(last)):
            raise TfnbError(f"{path / STATE_FILE} names {last.name!r}, whose values are missing")
        candidates = [last]
    elif (path / "variables").is_dir():
        candidates = [path / "variables" / "variables"]
    else:
        files = (f.name for f in entries(path) if is_checkpoint_file(f))
        held = sorted(set(map(prefix_of, files)))
        if len(held) > 1:
            raise TfnbError(f"{path} holds several checkpoints; name one of {listing(held)}")
        candidates = [path / prefix for prefix in held]
    return next((prefix for prefix in candidates if is_v2(prefix) or shards(prefix)), None)


def is_checkpoint_file(file: Place) -> bool:
    """Returns whether a file is named as a checkpoint's files usually are."""
    return bool(re.search(rf"(\.index|\.ckpt|{_SHARD})$", file.name))


def beside_meta(meta: Place) -> Place | None:
    """Returns the prefix of the checkpoint that goes with a `.meta` file, or with a link to one."""
    for file in [meta, meta.resolve()] if meta.is_symlink() else [meta]:
        if file.suffix != ".meta":
            continue
        prefix = find(file.parent / file.stem)
        # A training loop often writes its graph once, and its values at every step.
        last = None if prefix else latest(file.parent)
        if last and last.name.rstrip("-0123456789") == file.stem.rstrip("-0123456789"):
            prefix = find(last)
        if prefix:
            return prefix
    return None
