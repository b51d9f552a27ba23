"""Runs Graphviz, the copy inside the pygraphviz wheel. No other module starts it.

It runs in a child process, which can be interrupted and timed out, cannot take the kernel down
with it, and keeps its font library's chatter out of the notebook.
"""

import json
import os
import sys
import threading
import time
from contextlib import suppress

from tfnb import spelling
from tfnb.core import limits
from tfnb.core.child import Child
from tfnb.errors import TfnbError
from tfnb.views.diagram import layout_worker


def _ask(child: Child, request: object) -> bytes | None:
    """Returns a child's answer to a request, or None if it stops first."""
    if not child.begin_request():
        return None
    with suppress(OSError):  # It has stopped, and so will give no answer.
        child.requests.write(json.dumps(request).encode() + b"\n")
        child.requests.flush()
    size = child.answers.readline()
    return data if size and len(data := child.answers.read(int(size))) == int(size) else None


class LayoutProcess:
    """Lays out DOT source in a child process.

    Starting one takes longer than most layouts do, so it is kept until something goes wrong.
    """

    def __init__(self) -> None:
        self._child: Child | None = None
        self._lock = threading.Lock()
        if hasattr(os, "register_at_fork"):  # The thread that holds the lock is not in the child.
            os.register_at_fork(after_in_child=lambda: setattr(self, "_lock", threading.Lock()))

    def start(self) -> Child:
        """Returns the child process, which is started unless there is a usable one."""
        if self._child is None or not self._child.is_usable():
            self.stop()
            try:
                self._child = Child(layout_worker.__file__, layout_worker.READY)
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
                if (drawn := _ask(child, [dot, form, dpi])) is not None:
                    return drawn
                raise _explain(child, child.failure(), is_late=time.monotonic() >= deadline)
            except BaseException:
                self.stop()
                raise
            finally:
                timer.cancel()


def _explain(child: Child, reason: str, *, is_late: bool) -> TfnbError:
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
