"""Times Netron, TensorBoard and Model Explorer until they show a graph in a browser.

Each server listens only on loopback, and none looks for updates or sends analytics.
"""

import http.client
import json
import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from playwright.sync_api import Browser

from benchmarks.measure import Command, output_of

VIEWPORT = {"width": 1400, "height": 900}
_HOST = "127.0.0.1"
_PATIENCE_SECONDS = 180
_WATCHERS = Path(__file__).with_name("viewers.js")
_WRITE_LOG = """
import pathlib, sys
from tensorboard.compat.proto import event_pb2
from tensorboard.summary.writer import record_writer
event = event_pb2.Event(graph_def=pathlib.Path(sys.argv[1]).read_bytes())
with open(sys.argv[2], "wb") as log:
    record_writer.RecordWriter(log).write(event.SerializeToString())
"""
# No option turns off its check for updates. It takes the version "0" to mean that there is none.
_START_MODEL_EXPLORER = """
import model_explorer.cmdline, model_explorer.server
model_explorer.server._get_latest_version_from_repo = lambda url: "0"
model_explorer.cmdline.main()
"""


class Viewer(NamedTuple):
    """A peer that is ready to be started on one graph.

    Attributes:
        name: Its title, which also chooses its watcher in `viewers.js`.
        command: What starts its server, less the host and port.
        page: The path of the page that shows the graph.
        probe: A path that answers with more than `{}` once the server can show the graph.
    """

    name: str
    command: Command
    page: str = "/"
    probe: str = "/"


class Painted(NamedTuple):
    seconds: float
    boxes: int


def netron(python: Path, graph: Path, scratch: Path) -> Viewer:
    return Viewer("Netron", [python.with_name("netron"), graph])


def tensorboard(python: Path, graph: Path, scratch: Path) -> Viewer:
    """Writes the graph into a log, as TensorBoard's server reads no GraphDef. That is not timed."""
    logs = scratch / "logs"
    logs.mkdir()
    output_of([python, "-c", _WRITE_LOG, graph, logs / "events.out.tfevents.0"])
    command = [python.with_name("tensorboard"), "--logdir", logs]
    return Viewer("TensorBoard", command, "/#graphs", "/data/plugin/graphs/info")


def model_explorer(python: Path, graph: Path, scratch: Path) -> Viewer:
    models = {"models": [{"url": str(graph), "adapterId": "builtin_graphdef"}]}
    command = [python, "-c", _START_MODEL_EXPLORER, "--no_open_in_browser"]
    return Viewer("Model Explorer", command, "/?" + urlencode({"data": json.dumps(models)}))


def cold_and_warm(viewer: Viewer, browser: Browser) -> tuple[Painted, Painted]:
    """Times a viewer from starting its process, and then from a new page's request to it."""
    with socket.create_server((_HOST, 0)) as free:
        port = free.getsockname()[1]
    with closing(_Page(viewer, browser, port)) as page:
        start = time.time()
        with _serving(viewer, port):
            cold = page.show(start)
            page.close()
            with closing(_Page(viewer, browser, port)) as second:
                return cold, second.show(time.time())


class _Page:
    """A page with an empty cache, which says by its own clock when the graph is shown."""

    def __init__(self, viewer: Viewer, browser: Browser, port: int) -> None:
        self._url = f"http://{_HOST}:{port}{viewer.page}"
        self._page = browser.new_page(viewport=VIEWPORT)
        self._page.add_init_script(f"{_WATCHERS.read_text()}\nwatch({json.dumps(viewer.name)});")
        self.close = self._page.close

    def show(self, start: float) -> Painted:
        with self._page.expect_console_message(
            lambda message: message.text.startswith("graph shown:"),
            timeout=_PATIENCE_SECONDS * 1000,
        ) as said:
            self._page.goto(self._url, wait_until="commit")
        *_, milliseconds, boxes = said.value.text.split()
        return Painted(int(milliseconds) / 1000 - start, int(boxes))


@contextmanager
def _serving(viewer: Viewer, port: int) -> Iterator[None]:
    """Starts a viewer's server, waits until it answers, and afterwards ends it and its children."""
    command = [*viewer.command, "--host", _HOST, "--port", str(port)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, start_new_session=True, **quiet) as server:
        try:
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while not _answers(port, viewer.probe):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{viewer.name} did not start: {command}")
                time.sleep(0.02)
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


def _answers(port: int, path: str) -> bool:
    connection = http.client.HTTPConnection(_HOST, port, timeout=_PATIENCE_SECONDS)
    with suppress(ConnectionError), closing(connection):
        connection.request("GET", path)
        return connection.getresponse().read() != b"{}"
    return False
