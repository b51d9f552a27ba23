"""Defines the buttons that carry files between the browser and the kernel."""

from collections.abc import Callable, Sequence
from typing import Any

import anywidget
import traitlets

from tfnb.errors import TfnbError
from tfnb.views import assets
from tfnb.widgets.uploading.files import Files
from tfnb.widgets.uploading.steps import Steps

_FOR_MODELS = (
    ("Upload files…", "A model's files or its archive, or its weights", False),
    ("Upload a folder…", "A model's folder, or its variables or assets", True),
)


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

    Attributes:
        buttons: Each one's label, its tooltip, and whether it picks a folder.
        drop_hint: If set, it also takes what is dropped on the explorer or form that it is in.
    """

    _esm = assets.script("upload.js")
    _css = assets.styles("upload.css")
    buttons = traitlets.Tuple().tag(sync=True)
    drop_hint = traitlets.Unicode().tag(sync=True)

    def __init__(
        self,
        on_upload: Callable[[Files], None],
        on_error: Callable[[str], None],
        buttons: Sequence[tuple[str, str, bool]] = _FOR_MODELS,
        drop_hint: str = "Drop a model's files, folder or archive",
    ) -> None:
        super().__init__(buttons=tuple(buttons), drop_hint=drop_hint)
        self._on_upload, self._on_error = on_upload, on_error
        self._steps = Steps()
        self.on_msg(self._on_message)

    def _on_message(self, widget: object, message: dict[str, Any], buffers: list[Any]) -> None:
        """Handles one step of an upload."""
        try:
            self._steps.take(message, b"".join(buffers), self._on_upload, self.send)
        except TfnbError as error:
            self._on_error(f"The upload failed: {error}")
