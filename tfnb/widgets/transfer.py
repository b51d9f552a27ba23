"""Buttons that carry files between the browser and the kernel."""

import tempfile
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any

import anywidget
import traitlets

from tfnb.errors import TfnbError
from tfnb.widgets import assets


class Download(anywidget.AnyWidget):
    """`content` returns a file's name and bytes, and is called only on a click."""

    _esm = assets.script("download.js")
    # Every form has this button, so it brings the forms' style sheet.
    _css = assets.styles("viewer.css", "forms.css")
    label = traitlets.Unicode("Download").tag(sync=True)
    disabled = traitlets.Bool(False).tag(sync=True)

    def __init__(self, content: Callable[[], tuple[str, bytes] | None], **traits: Any) -> None:
        super().__init__(**traits)
        self._content = content
        self.on_msg(self._asked)

    def _asked(self, widget: object, message: dict[str, Any], buffers: object) -> None:
        if made := self._content():
            self.send({"file": made[0], "view": message.get("view")}, [made[1]])


class Upload(anywidget.AnyWidget):
    """Files come in pieces, since Jupyter drops a message of over 10 MB without a word.

    They are kept in a temporary folder for as long as this widget lives.
    """

    _esm = assets.script("upload.js")

    def __init__(
        self, arrived: Callable[[list[Path]], None], failed: Callable[[str], None]
    ) -> None:
        super().__init__()
        self._arrived, self._failed = arrived, failed
        self._folders: list[tempfile.TemporaryDirectory[str]] = []
        self._paths: dict[Path, None] = {}
        self.on_msg(self._piece)

    def _piece(self, widget: object, message: dict[str, Any], buffers: list[Any]) -> None:
        is_ok = True
        try:
            if message["step"] == "start":
                self._folders.append(tempfile.TemporaryDirectory(prefix="tfnb-"))
                self._paths = {}
            elif message["step"] == "piece":
                self._append(str(message["name"]), buffers[0] if buffers else b"")
            else:
                self._arrived(list(self._paths))
        except (OSError, ValueError, TfnbError) as error:
            is_ok = False
            self._failed(f"the upload failed: {error}")
        self.send({"ok": is_ok, "view": message.get("view")})

    def _append(self, name: str, data: Any) -> None:
        """A browser gives no folders, so a SavedModel's variables are put back into theirs."""
        base = PureWindowsPath(name).name
        path = Path(self._folders[-1].name, "variables" * base.startswith("variables."), base)
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            file.write(data)
        self._paths[path] = None
