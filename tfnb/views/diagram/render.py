"""Runs Graphviz, the copy inside the pygraphviz wheel. No other module starts it.

It runs in a child process, which can be interrupted and timed out, cannot take the kernel down
with it, and keeps its font library's chatter out of the notebook.
"""

import atexit
import json
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tfnb import spelling
from tfnb.core import limits
from tfnb.errors import TfnbError

# The largest side of a bitmap that Cairo can make, with room to spare.
_LARGEST_PNG = 30_000


class Svg(NamedTuple):
    """A diagram that has been laid out.

    `centres` holds the centre of each box by its id, in pixels from the top left.
    """

    text: str
    width: float
    height: float
    centres: dict[str, tuple[float, float]]


class _Worker:
    """The child process that runs Graphviz.

    Starting one takes longer than most layouts do, so it is kept until something goes wrong.
    """

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._owner = 0
        self._lock = threading.Lock()
        if hasattr(os, "register_at_fork"):  # The thread that holds the lock is not in the child.
            os.register_at_fork(after_in_child=lambda: setattr(self, "_lock", threading.Lock()))

    def start(self) -> "subprocess.Popen[bytes]":
        """Returns the child process, which is started unless this process has a live one."""
        if self._process is None or self._owner != os.getpid() or self._process.poll() is not None:
            script = Path(__file__).with_name("layout_worker.py")
            self._process = subprocess.Popen(
                [sys.executable, "-P", str(script)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            self._owner = os.getpid()
        return self._process

    def stop(self) -> None:
        """Kills the child process, if this process started it."""
        if self._process and self._owner == os.getpid():
            self._process.kill()
            self._process.communicate()
            self._process = None

    def draw(self, dot: str, form: str, dpi: int = 0) -> bytes:
        """Returns DOT source laid out in a format, or raises if Graphviz fails or times out."""
        with self._lock:
            process, seconds = self.start(), limits.LAYOUT_SECONDS.value
            assert process.stdin and process.stdout
            deadline = time.monotonic() + seconds
            timer = threading.Timer(seconds, process.kill)
            timer.start()
            try:
                with suppress(BrokenPipeError):  # It has stopped, and so will give no answer.
                    process.stdin.write(json.dumps([dot, form, dpi]).encode() + b"\n")
                    process.stdin.flush()
                size, error = json.loads(process.stdout.readline() or '[0, "it stopped"]')
                drawn = process.stdout.read(size)
                error = "it stopped" if len(drawn) < size else error
                is_late = time.monotonic() >= deadline
            except BaseException:
                self.stop()
                raise
            finally:
                timer.cancel()
        if error:
            self.stop()
        fewer = spelling.parameter("max_nodes", of="diagram")
        if error and is_late:
            raise limits.LAYOUT_SECONDS.error(f"laying out this view, which {fewer} makes smaller,")
        if error:
            raise TfnbError(f"Graphviz could not lay out this view ({error}); try a lower {fewer}")
        return drawn


worker = _Worker()
atexit.register(worker.stop)


def svg(dot: str) -> Svg:
    """Lays out DOT source as compact SVG that can be put into a page."""
    text = worker.draw(dot, "svg").decode()
    text = text[text.index("<svg") :]
    size = re.search(r'width="(\d+)pt" height="(\d+)pt"', text)
    shift = re.search(r"translate\(([-\d.]+) ([-\d.]+)\)", text)
    assert size and shift
    centres = {
        name: (float(x) + float(shift[1]), float(y) + float(shift[2]))
        for name, x, y in re.findall(
            r'(?s)<title>(n\d+)</title>.*?<text[^>]*? x="([-\d.]+)" y="([-\d.]+)"', text
        )
    }
    # One point becomes one pixel, so that text has the size it was given.
    text = text.replace(size[0], f'width="{size[1]}" height="{size[2]}"', 1)
    # Titles and ids are our generated names: they would show as tooltips, and clash on a page.
    text = re.sub(r"(?s)<!--.*?-->\n|<title>.*?</title>\n", "", text)
    text = re.sub(r'<g id="[^"]*"', "<g", text)
    # What every piece of text repeats is said once.
    if font := re.search(r' font-family="[^"]*"', text):
        text = text.replace(font[0], "").replace("<svg", f"<svg{font[0]}", 1)
    text = text.replace('<text xml:space="preserve" text-anchor="start"', "<text")
    return Svg(text, int(size[1]), int(size[2]), centres)


def png(dot: str, longest_side: float) -> bytes:
    """Lays out DOT source as PNG, at 144 dpi or as much as `longest_side`, in points, allows."""
    return worker.draw(dot, "png", min(144, int(72 * _LARGEST_PNG / longest_side)))
