"""Keeps the child process in which LiteRT runs. No other module starts it.

LiteRT is native code that trusts its file. In a child, a crash or an endless loop becomes an error,
and a run can be interrupted.
"""

import importlib.util
import os
import pickle
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from tfnb.core import limits
from tfnb.core.child import Child
from tfnb.core.payload import Payload
from tfnb.errors import TfnbError
from tfnb.runtime.lite import worker

# Starting takes longer than most runs, but the child holds whole models, so it does not stay long.
_IDLE_SECONDS = 30
_INSTALL = "pip install 'tfnb[lite]'"
# The wanted tensors, and XNNPACK's error if LiteRT had to do without it.
Answer = tuple[list[Any], str]


class LiteError(TfnbError):
    """LiteRT has refused a model or its inputs. The message is LiteRT's own."""


class LiteProcess:
    """Runs models in a child process, which keeps the last ones that it was sent."""

    def __init__(self) -> None:
        self._reset()
        if hasattr(os, "register_at_fork"):  # The thread that holds the lock is not in the child.
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._child: Child | None = None
        self._sent: list[Payload] = []
        self._lock = threading.RLock()
        self._idle: threading.Timer | None = None

    def stop(self) -> None:
        """Ends the child process, if there is one."""
        with self._lock:
            child, self._child, self._sent = self._child, None, []
            if child:
                child.stop()

    def run(self, content: Payload, request: dict[str, Any], label: str) -> Answer:
        """Returns the worker's answer to a request, or raises if it fails or takes too long."""
        with self._lock:
            if self._idle:
                self._idle.cancel()
            try:
                answer = self._ask(self._start(label), content, request, label)
            except BaseException:
                self.stop()
                raise
            self._idle = threading.Timer(_IDLE_SECONDS, self.stop)
            self._idle.daemon = True
            self._idle.start()
        if isinstance(answer, str):
            raise LiteError(" ".join(answer.split()))
        return answer

    def _start(self, label: str) -> Child:
        """Returns a child in which LiteRT works, which is started unless there is one."""
        if importlib.util.find_spec("ai_edge_litert") is None:
            raise TfnbError(
                f"running {label} needs LiteRT's interpreter, which is not installed; "
                f"`{_INSTALL}` adds it"
            )
        if self._child is None or not self._child.is_usable():
            self.stop()
            try:
                self._child = Child(worker.__file__, worker.READY)
            except OSError as error:
                raise TfnbError(f"cannot start {sys.executable} to run LiteRT: {error}") from None
        if not self._child.begin_request():
            raise TfnbError(
                f"LiteRT could not start ({self._child.failure()}); "
                f"install it again for {sys.executable}, with `{_INSTALL}`"
            )
        return self._child

    def _ask(
        self, child: Child, content: Payload, request: dict[str, Any], label: str
    ) -> Answer | str:
        is_new = not any(content is sent for sent in self._sent)
        others = [sent for sent in self._sent if sent is not content]
        self._sent = [content, *others][: worker.KEPT_MODELS]
        seconds = min(max(limits.LITE_SECONDS.value, 1), 1_000_000)
        settings = {"model": id(content), "kept": list(map(id, self._sent)), "seconds": seconds}
        start = time.monotonic()
        with suppress(OSError, EOFError, pickle.UnpicklingError):  # It has stopped.
            settings["size"] = content.size if is_new else 0
            pickle.dump(request | settings, child.requests, pickle.HIGHEST_PROTOCOL)
            child.requests.writelines(content.chunks() if is_new else ())
            child.requests.flush()
            answer: Answer | str = pickle.load(child.answers)
            return answer
        with suppress(OSError):
            child.requests.close()  # If it is alive after all, this ends it.
        reason = child.failure()
        if child.process.returncode == 1 and time.monotonic() - start >= seconds:
            raise limits.LITE_SECONDS.error(f"running {label}, which may loop without end,")
        raise TfnbError(
            f"LiteRT crashed while it ran {label} ({reason}). The file may be damaged, or too "
            "large for the memory"
        )


PROCESS = LiteProcess()
