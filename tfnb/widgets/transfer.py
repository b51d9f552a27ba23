"""Defines the buttons that carry files between the browser and the kernel."""

import tempfile
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any

import anywidget
import traitlets

from tfnb.errors import TfnbError
from tfnb.widgets import assets


class Download(anywidget.AnyWidget):
    """A button that downloads a file.

    `content` returns the file's name and bytes, and is called only on a click.
    """

    _esm = assets.script("download.js")
    # Every form has this button, so it brings the forms' style sheet.
    _css = assets.styles("viewer.css", "forms.css")
    label = traitlets.Unicode("Download").tag(sync=True)
    disabled = traitlets.Bool(False).tag(sync=True)

    def __init__(self, content: Callable[[], tuple[str, bytes] | None], **traits: Any) -> None:
        super().__init__(**traits)
        self._content = content
        self.on_msg(self._on_click)

    def _on_click(self, widget: object, message: dict[str, Any], buffers: object) -> None:
        if made := self._content():
            self.send({"file": made[0], "view": message.get("view")}, [made[1]])


class Upload(anywidget.AnyWidget):
    """A button that uploads files, and passes their paths to `on_upload`.

    Files come in pieces, since Jupyter drops a message of over 10 MB without a word.

    They are kept in a temporary folder for as long as this widget lives.
    """

    _esm = assets.script("upload.js")

    def __init__(
        self, on_upload: Callable[[list[Path]], None], on_error: Callable[[str], None]
    ) -> None:
        super().__init__()
        self._on_upload, self._on_error = on_upload, on_error
        self._folders: list[tempfile.TemporaryDirectory[str]] = []
        self._paths: dict[Path, None] = {}
        self.on_msg(self._on_message)

    def _on_message(self, widget: object, message: dict[str, Any], buffers: list[Any]) -> None:
        """Handles one step of an upload, and tells the page whether it went well."""
        is_ok = True
        try:
            if message["step"] == "start":
                self._folders.append(tempfile.TemporaryDirectory(prefix="tfnb-"))
                self._paths = {}
            elif message["step"] == "piece":
                self._append(str(message["name"]), buffers[0] if buffers else b"")
            else:
                self._on_upload(list(self._paths))
        except (OSError, ValueError, TfnbError) as error:
            is_ok = False
            self._on_error(f"the upload failed: {error}")
        self.send({"ok": is_ok, "view": message.get("view")})

    def _append(self, name: str, data: Any) -> None:
        """Appends a piece to a file.

        A browser gives no folders, so a SavedModel's variables are put back into theirs.
        """
        base = PureWindowsPath(name).name
        subfolder = "variables" if base.startswith("variables.") else ""
        path = Path(self._folders[-1].name, subfolder, base)
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            file.write(data)
        self._paths[path] = None
