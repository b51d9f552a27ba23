"""A child process that runs one of tfnb's scripts, for native code that may crash or hang."""

import os
import subprocess
import sys
import tempfile
import weakref
from contextlib import suppress
from typing import IO

_QUOTED_CHARACTERS = 1000


class Child:
    """One run of a script, which gets this process's `sys.path` as its arguments.

    Attributes:
        is_ready: Whether it has said that it works.
        requests: Its standard input.
        answers: Its standard output.
    """

    def __init__(self, script: str, ready: bytes) -> None:
        """`ready` is the line that the script writes once it works."""
        self._owner, self._path, self.is_ready = os.getpid(), _module_path(), False
        self._ready = ready
        # A pipe that nobody reads would fill up, and stall the process.
        self._errors = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._errors.close)
        self._errors_start = 0
        self.process = subprocess.Popen(
            [sys.executable, "-P", script, *self._path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
        )
        assert self.process.stdin and self.process.stdout
        self.requests: IO[bytes] = self.process.stdin
        self.answers: IO[bytes] = self.process.stdout

    def is_usable(self) -> bool:
        """Returns whether it is this process's, is alive, and has or may yet find its library."""
        is_current = self.is_ready or self._path == _module_path()
        return self._owner == os.getpid() and self.process.poll() is None and is_current

    def begin_request(self) -> bool:
        """Waits until it works, and forgets what it has said so far. Returns False if it stops."""
        # Python's start-up hooks may print lines of their own.
        self.is_ready = self.is_ready or any(line.endswith(self._ready) for line in self.answers)
        if self.is_ready:
            self._errors_start = os.fstat(self._errors.fileno()).st_size
        return self.is_ready

    def stop(self) -> None:
        """Kills it, if this process started it."""
        if self._owner == os.getpid():
            self.process.kill()
            with suppress(OSError):  # A request may be left half written.
                self.requests.close()
            self.answers.close()
            self.process.wait()

    def failure(self) -> str:
        """Waits for it to end, and returns what it last wrote to stderr and how it ended."""
        status = self.process.wait()
        self._errors.seek(self._errors_start)
        said = " ".join(self._errors.read().decode(errors="replace").split())
        if len(said) > _QUOTED_CHARACTERS:
            said = f"...{said[-_QUOTED_CHARACTERS:]}"
        ending = f"on signal {-status}" if status < 0 else f"with status {status}"
        return said if said and status == 1 else f"it stopped {ending}. {said}".rstrip(". ")


def _module_path() -> list[str]:
    """Returns the folders that this process would import from now."""
    return [entry for entry in sys.path if isinstance(entry, str)]
