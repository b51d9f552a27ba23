"""Defines the buttons that carry files between the browser and the kernel."""

from collections.abc import Callable
from typing import Any

import anywidget
import traitlets

from tfnb.errors import TfnbError
from tfnb.widgets import assets
from tfnb.widgets.uploading.files import Files
from tfnb.widgets.uploading.incoming import Incoming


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
    """Buttons that upload files or a folder, and pass them to `on_upload`.

    It also takes what is dropped on the explorer or form that it is in. Files come in pieces, since
    Jupyter drops a message of over 10 MB without a word.
    """

    _esm = assets.script("upload.js")
    _css = assets.styles("upload.css")

    def __init__(self, on_upload: Callable[[Files], None], on_error: Callable[[str], None]) -> None:
        super().__init__()
        self._on_upload, self._on_error = on_upload, on_error
        self._incoming: Incoming | None = None
        self._sender: object = None
        self.on_msg(self._on_message)

    def _on_message(self, widget: object, message: dict[str, Any], buffers: list[Any]) -> None:
        """Handles one step of an upload, and tells the page whether it went well."""
        reply = {"ok": False, "view": message.get("view")}
        try:
            reply |= self._take_step(message, b"".join(buffers)) | {"ok": True}
        except TfnbError as error:
            self._on_error(f"The upload failed: {error}")
        finally:
            self.send(reply)

    def _take_step(self, message: dict[str, Any], piece: bytes) -> dict[str, Any]:
        """Takes one step, and returns what the page needs to know. A failure ends the upload."""
        if message["step"] == "start":
            self._sender, self._incoming = message.get("view"), Incoming(message["names"])
            return {"wanted": self._incoming.wanted}
        incoming = None
        if message.get("view") == self._sender:  # A widget may be on the page twice.
            incoming, self._incoming = self._incoming, None
        if message["step"] == "fail":
            raise TfnbError(f"the browser could not read a file: {message['reason']}")
        if incoming is None:
            raise TfnbError("another one began before it was done")
        if message["step"] == "piece":
            incoming.add(message["index"], piece)
            self._incoming = incoming
        else:
            self._on_upload(incoming.files())
        return {}
