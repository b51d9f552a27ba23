"""Runs Graphviz, the copy inside the pygraphviz wheel. No other module starts it.

It runs in a child process, which can be interrupted and timed out, cannot take the kernel down
with it, and keeps its font library's chatter out of the notebook.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from contextlib import suppress

from tfnb import spelling
from tfnb.core import limits
from tfnb.errors import TfnbError
from tfnb.views.diagram import layout_worker

_QUOTED_CHARACTERS = 1000


class _Child:
    """One run of `layout_worker`.

    Attributes:
        is_ready: Whether it has said that Graphviz works.
    """

    def __init__(self) -> None:
        self._owner, self._path, self.is_ready = os.getpid(), _module_path(), False
        # A pipe that nobody reads would fill up, and stall the process.
        self._errors = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._errors.close)
        self._errors_start = 0
        self.process = subprocess.Popen(
            [sys.executable, "-P", layout_worker.__file__, *self._path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
        )

    def is_usable(self) -> bool:
        """Returns whether it is this process's, is alive, and has or may yet find Graphviz."""
        is_current = self.is_ready or self._path == _module_path()
        return self._owner == os.getpid() and self.process.poll() is None and is_current

    def ask(self, request: object) -> bytes | None:
        """Returns its answer to a request, or None if it stops first."""
        requests, answers = self.process.stdin, self.process.stdout
        assert requests and answers
        # Python's start-up hooks may print lines of their own.
        self.is_ready = self.is_ready or any(line.endswith(layout_worker.READY) for line in answers)
        if not self.is_ready:
            return None
        self._errors_start = os.fstat(self._errors.fileno()).st_size
        with suppress(OSError):  # It has stopped, and so will give no answer.
            requests.write(json.dumps(request).encode() + b"\n")
            requests.flush()
        size = answers.readline()
        return data if size and len(data := answers.read(int(size))) == int(size) else None

    def stop(self) -> None:
        """Kills it, if this process started it."""
        if self._owner == os.getpid():
            self.process.kill()
            self.process.communicate()

    def failure(self) -> str:
        """Waits for it to end, and returns what it last wrote to stderr and how it ended."""
        status = self.process.wait()
        self._errors.seek(self._errors_start)
        said = " ".join(self._errors.read().decode(errors="replace").split())
        if len(said) > _QUOTED_CHARACTERS:
            said = f"...{said[-_QUOTED_CHARACTERS:]}"
        ending = f"on signal {-status}" if status < 0 else f"with status {status}"
        return said if said and status == 1 else f"it stopped {ending}. {said}".rstrip(". ")


class LayoutProcess:
    """Lays out DOT source in a child process.

    Starting one takes longer than most layouts do, so it is kept until something goes wrong.
    """

    def __init__(self) -> None:
        self._child: _Child | None = None
        self._lock = threading.Lock()
        if hasattr(os, "register_at_fork"):  # The thread that holds the lock is not in the child.
            os.register_at_fork(after_in_child=lambda: setattr(self, "_lock", threading.Lock()))

    def start(self) -> _Child:
        """Returns the child process, which is started unless there is a usable one."""
        if self._child is None or not self._child.is_usable():
            self.stop()
            try:
                self._child = _Child()
            except OSError as error:
                raise TfnbError(f"cannot start {sys.executable} to run Graphviz: {error}") from None
        return self._child

    def stop(self) -> None:
        """Ends the child process, if there is one."""
        child, self._child = self._child, None
        if child:
            child.stop()

    def draw(self, dot: str, form: str, dpi: int = 0) -> bytes:
        """Returns DOT source laid out in a format, or raises if Graphviz fails or times out."""
        with self._lock:
            child, seconds = self.start(), limits.LAYOUT_SECONDS.value
            deadline = time.monotonic() + seconds
            timer = threading.Timer(seconds, child.process.kill)
            timer.start()
            try:
                if (drawn := child.ask([dot, form, dpi])) is not None:
                    return drawn
                raise _explain(child, child.failure(), is_late=time.monotonic() >= deadline)
            except BaseException:
                self.stop()
                raise
            finally:
                timer.cancel()


def _module_path() -> list[str]:
    """Returns the folders that this process would import from now."""
    return [entry for entry in sys.path if isinstance(entry, str)]


def _explain(child: _Child, reason: str, *, is_late: bool) -> TfnbError:
    """Returns the error for a child process that gave no answer."""
    fewer = spelling.parameter("max_nodes", of="diagram")
    if is_late:
        return limits.LAYOUT_SECONDS.error(f"laying out this view, which {fewer} makes smaller,")
    if not child.is_ready:
        return TfnbError(
            f"Graphviz could not start ({reason}). It comes with the package pygraphviz 2; "
            f"install that again for {sys.executable}"
        )
    return TfnbError(f"Graphviz could not lay out this view ({reason}); try a lower {fewer}")
