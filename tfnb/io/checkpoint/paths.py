"""Finds a checkpoint's files from any name that a user might give for it."""

import glob
import re
from pathlib import Path

from google.protobuf import text_format

from tfnb import proto
from tfnb.errors import TfnbError, listing, warn
from tfnb.io import text
from tfnb.io.checkpoint.damage import DamagedCheckpointError

STATE_FILE = "checkpoint"
_SHARD = r"-[\d?]{5}-of-[\d?]{5}"


def prefix_of(name: str) -> str:
    """Strips what TensorFlow adds to a prefix to name one of its files."""
    return re.sub(rf"(\.index|\.meta|(\.data)?{_SHARD})$", "", name)


def latest(folder: Path) -> str | None:
    """Returns the prefix that a folder's state file points to."""
    file, state = folder / STATE_FILE, proto.CheckpointState()
    if not file.is_file():
        return None
    try:
        text_format.Parse(text.decode(file.read_bytes()), state, allow_unknown_field=True)
    except (text_format.ParseError, OSError, RecursionError):
        warn(f"{file} cannot be read as a checkpoint's state file, and is ignored")
    # The path is that of the machine which trained the model, so only its last part is of use.
    return prefix_of(re.split(r"[/\\]", state.model_checkpoint_path)[-1]) or None


def shards(prefix: Path) -> list[Path]:
    """Returns the files of a V1 checkpoint, or none if there is no such checkpoint."""
    if prefix.is_file():
        return [prefix]
    found = sorted(prefix.parent.glob(f"{glob.escape(prefix.name)}-?????-of-[0-9][0-9][0-9]??"))
    if not found or not (count := found[0].name[-5:]).isdecimal():
        return []
    wanted = [Path(f"{prefix}-{number:05}-of-{count}") for number in range(int(count))]
    for path in wanted:
        if not path.is_file():
            raise DamagedCheckpointError(str(path), "is missing")
    return wanted


def v1_files(prefix: Path) -> list[Path]:
    """Returns the files that are named as a V1 checkpoint's are, whatever they hold."""
    return _files_named(prefix, f"({_SHARD})?")


def v2_files(prefix: Path) -> list[Path]:
    """Returns the index and the data shards at a prefix, whichever exist."""
    return _files_named(prefix, rf"\.index|\.data{_SHARD}")


def without_shard(path: Path) -> Path:
    """Returns the prefix of a V1 checkpoint's file."""
    return Path(re.sub(f"{_SHARD}$", "", str(path)))


def _files_named(prefix: Path, ending: str) -> list[Path]:
    found = sorted(prefix.parent.glob(f"{glob.escape(prefix.name)}*"))
    return [f for f in found if re.fullmatch(ending, f.name[len(prefix.name) :]) and f.is_file()]


def is_v2(prefix: Path) -> bool:
    """Returns whether a prefix names a V2 checkpoint. Raises if it has data but no index."""
    if Path(f"{prefix}.index").is_file():
        return True
    if any(prefix.parent.glob(f"{glob.escape(prefix.name)}.data-?????-of-?????")):
        raise DamagedCheckpointError(f"{prefix}.index", "is missing")
    return False


def find(path: Path) -> Path | None:
    """Returns the prefix of the checkpoint that a folder, a prefix or one of its files names."""
    if path.name in (STATE_FILE, "saved_model.pb", "saved_model.pbtxt") and path.is_file():
        path = path.parent
    if not path.is_dir():
        candidates = [path.with_name(prefix_of(path.name) or path.name), path]
    elif last := latest(path):
        candidates = [path / last]
    elif (path / "variables").is_dir():
        candidates = [path / "variables" / "variables"]
    else:
        files = (
            f.name for f in path.iterdir() if re.search(rf"(\.index|\.ckpt|{_SHARD})$", f.name)
        )
        prefixes = sorted(set(map(prefix_of, files)))
        if len(prefixes) > 1:
            raise TfnbError(f"{path} holds several checkpoints; name one of {listing(prefixes)}")
        candidates = [path / prefix for prefix in prefixes]
    return next((prefix for prefix in candidates if is_v2(prefix) or shards(prefix)), None)
