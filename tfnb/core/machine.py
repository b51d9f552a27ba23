"""How much memory this process may use."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath


def memory_bytes() -> int:
    """Returns the least of the machine's memory and each limit that is set on this process."""
    # JupyterHub, and so Binder, states its limit in bytes.
    stated = os.environ.get("MEM_LIMIT", "").strip()
    hub = int(stated) if stated.isdecimal() else 0
    return min(size for size in (_fixed_bytes(), hub, *_process_limits()) if size > 0)


@cache
def _fixed_bytes() -> int:
    """Returns the machine's memory, or the container's limit if that is less."""
    return min([_physical_bytes(), *container_limits(Path("/"))])


def _physical_bytes() -> int:
    if sys.platform == "win32":
        # MEMORYSTATUSEX starts with its own length, and its second eight bytes are the total.
        status = (ctypes.c_uint64 * 8)(64)
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return int(status[1])
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _process_limits() -> list[int]:
    """Returns the limits on address space and on data. Where there is none, it is -1 or huge."""
    if sys.platform == "win32":
        return []
    import resource

    return [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]


def container_limits(root: Path) -> Iterator[int]:
    """Yields the memory limit of this process's Linux control group, and of each one above it."""
    try:
        lines = (root / "proc/self/cgroup").read_bytes().splitlines()
    except OSError:
        return
    for line in map(os.fsdecode, lines):
        controllers, _, path = line.partition(":")[2].partition(":")
        if not controllers:
            mount, name = "sys/fs/cgroup", "memory.max"
        elif "memory" in controllers.split(","):
            mount, name = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
        else:
            continue
        # A container may be told its path on the host, and yet have its own group at the top.
        group = PurePosixPath(path.lstrip("/"))
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # No limit is written as `max`.
                yield int((root / mount / folder / name).read_bytes())
