"""Follows a NaN or an infinity back through a recording, to the node in which it arose."""

from collections.abc import Callable

from tfnb.core import bodies, names, walk
from tfnb.runtime.statistics import Tally
from tfnb.tracing.recording import Recording


def infinity_behind(recording: Recording, tensor: str) -> str | None:
    """Returns where an infinity arose that went into a tensor's node, or None if none did."""
    found = _origin(recording, tensor, lambda tally: tally.infinities)
    return None if found == tensor else found


def nan_sources(recording: Recording) -> dict[str, str]:
    """Returns where each output's NaN arose, unless the way back leads into a loop or a branch."""
    outputs = ((name, names.join(*key)) for name, key in recording.program.fetches.items())
    spoilt = ((n, t) for n, t in outputs if (tally := _tally(recording, t)) and tally.nans)
    origins = {name: _origin(recording, tensor, lambda t: t.nans) for name, tensor in spoilt}
    records = ((name, t, recording.records[names.node_of(t)]) for name, t in origins.items())
    return {
        name: t for name, t, record in records if not (record.loops or bodies.parts(record.node))
    }


def _tally(recording: Recording, tensor: str) -> Tally | None:
    name, port = names.split(tensor)
    return recording.records[name].tallies.get(port) if name in recording.records else None


def _origin(recording: Recording, tensor: str, count: Callable[[Tally], int]) -> str:
    """Returns the earliest tensor on a path to this one along which each has some to count."""

    def before(reader: str) -> list[str]:
        inputs = recording.records[names.node_of(reader)].node.inputs
        found = map(names.plain, inputs)
        return [name for name in found if (tally := _tally(recording, name)) and count(tally)]

    path = walk.postorder([tensor], before)
    return min(path, key=lambda name: recording.records[names.node_of(name)].moments[0])
