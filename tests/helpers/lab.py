"""A real JupyterLab on loopback, under a base URL as on Binder, and a browser on it."""

import ast
import json
import os
import re
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
from jupyter_client import BlockingKernelClient
from playwright.sync_api import expect, sync_playwright

BASE_URL = "/user/x/"
CHROMIUM_FLAGS = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--no-first-run", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
}
_ADDRESS = re.compile(rf"http://127\.0\.0\.1:\d+{BASE_URL}")
_KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
expect.set_options(timeout=30_000)


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def box(out, name):
    return out.locator(f'.tfnb-stage [data-name="{name}"]')


def press(out, label):
    out.get_by_role("button", name=label, exact=True).click()


def write_notebook(folder, *cells):
    """Writes a new notebook of these cells, after one that loads the extension."""
    path = folder / f"{secrets.token_hex(4)}.ipynb"
    sources = ["%load_ext tfnb\nimport tfnb", *cells]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    content = nbformat.v4.new_notebook(
        cells=list(map(nbformat.v4.new_code_cell, sources)), metadata=kernel
    )
    nbformat.write(content, path)
    return path


class Lab:
    def __init__(self, folder, browser, url, token):
        self.folder, self.browser, self._url, self._token = folder, browser, url, token

    @contextmanager
    def notebook(self, *cells, width=1400, height=1000, dark=False):
        """Opens a new notebook of these cells, in which the extension has been loaded."""
        name = write_notebook(self.folder, *cells).name
        earlier = set(self.folder.glob(".runtime/kernel-*.json"))
        page = self.browser.new_page(viewport={"width": width, "height": height})
        notebook = Notebook(page)
        page.goto(f"{self._url}doc/tree/{name}?token={self._token}&reset")
        page.wait_for_function(f"{_KERNEL}?.status == 'idle'")
        if dark:
            notebook.command("apputils:change-theme", {"theme": "JupyterLab Dark"})
            expect(page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
            expect(page.locator("#jupyterlab-splash")).to_have_count(0)
        page.evaluate("jupyterapp.shell.collapseLeft()")
        (connection,) = until(lambda: set(self.folder.glob(".runtime/kernel-*.json")) - earlier)
        notebook.client.load_connection_file(str(connection))
        notebook.client.start_channels()
        notebook.run(0)
        notebook.errors.clear()  # What JupyterLab itself says as it starts.
        try:
            yield notebook
        finally:
            notebook.client.stop_channels()
            if dark:
                notebook.command("apputils:change-theme", {"theme": "JupyterLab Light"})
            page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
            page.close()


class Notebook:
    def __init__(self, page):
        self.page, self.client, self.errors = page, BlockingKernelClient(), []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda m: self.errors.append(m.text) if m.type == "error" else None)

    def command(self, name, arguments=None):
        self.page.evaluate(
            "([n, a]) => jupyterapp.commands.execute(n, a).then(() => {})", [name, arguments or {}]
        )

    def run(self, index):
        """Runs a cell, and returns its output area."""
        self.page.evaluate(f"jupyterapp.shell.currentWidget.content.activeCellIndex = {index}")
        self.command("notebook:run-cell")
        return self.page.locator(".jp-Cell").nth(index).locator(".jp-OutputArea")

    def value(self, expression):
        """Returns a literal from the kernel, which first deals with all that the page has sent."""
        self.page.evaluate(
            _KERNEL + ".requestExecute({code: '', silent: true}).done.then(() => {})"
        )
        asked = {"it": f"repr({expression})"}
        reply = self.client.execute("", user_expressions=asked, reply=True, timeout=60)
        answer = reply["content"]["user_expressions"]["it"]
        assert answer["status"] == "ok", answer
        return ast.literal_eval(ast.literal_eval(answer["data"]["text/plain"]))

    def downloaded(self, button):
        with self.page.expect_download() as download:
            button.click()
        return Path(download.value.path())


def environment(folder):
    """Returns variables that keep Jupyter to this Python, and its settings in a folder."""
    hidden = {"IPYTHONDIR": str(folder / ".ipython")}
    for variable in ("RUNTIME", "CONFIG", "DATA"):
        hidden[f"JUPYTER_{variable}_DIR"] = str(folder / f".{variable.lower()}")
    hidden["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return os.environ | hidden


@contextmanager
def serving(folder, module, *options):
    """Runs a Jupyter server in a folder, and gives its URL and its token."""
    token = secrets.token_hex(16)
    # Not every server says which port it got for 0. Each tries another if this one is taken.
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    for plugin, settings in _SETTINGS.items():
        path = folder / ".config/lab/user-settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))
    with (
        (folder / ".log").open("w") as log,
        subprocess.Popen(
            [sys.executable, "-m", module, "--no-browser", f"--port={port}", *options],
            cwd=folder,
            env=environment(folder) | {"JUPYTER_TOKEN": token},
            stdout=log,
            stderr=log,
        ) as server,
    ):
        try:
            said = until(lambda: _ADDRESS.search((folder / ".log").read_text()))
            yield said[0], token
        finally:
            server.terminate()


@contextmanager
def launched(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@contextmanager
def started(folder, chromium):
    options = [
        *("--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser"),
        f"--ServerApp.base_url={BASE_URL}",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with serving(folder, "jupyterlab", *options) as (url, token), launched(chromium) as browser:
        yield Lab(folder, browser, url, token)
