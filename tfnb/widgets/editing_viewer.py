"""Defines the explorer's viewer, whose side panel also edits the graph."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import traitlets

from tfnb import spelling
from tfnb.errors import TfnbError, TfnbWarning, explaining_system_errors
from tfnb.io import arrays
from tfnb.views.explorer.editing.session import EditSession
from tfnb.views.explorer.navigator import Navigator
from tfnb.widgets.labels import LabelSpelling
from tfnb.widgets.uploading import store
from tfnb.widgets.uploading.files import Files
from tfnb.widgets.uploading.steps import Steps
from tfnb.widgets.viewer import Message, Viewer


class EditingViewer(Viewer):
    """A viewer that passes the edits that are asked for on the page to its `session`."""

    edits = traitlets.Dict().tag(sync=True)

    def __init__(self, height: int) -> None:
        super().__init__(height)
        self.session: EditSession | None = None
        self._steps = Steps()

    def refresh(self) -> None:
        """Sends the page what has changed, with the edits that apply to the selection."""
        with self.hold_sync():
            self.edits = self.session.panel() if self.session else {}
            super().refresh()

    def ask(self, action: str) -> None:
        """Does what a message from the page would, such as `"undo"`."""
        self._on_message(self, {"do": action}, [])

    def _dispatch(self, navigator: Navigator, message: Message, data: bytes) -> None:
        session = self.session
        if session is None or message["do"] not in ("edit", "upload", "undo", "redo"):
            super()._dispatch(navigator, message, data)
            return
        with _reporting_in(session):
            match message["do"]:
                case "edit":
                    session.make(message["kind"], message["targets"], message.get("text", ""))
                case "upload":
                    self._steps.take(
                        message,
                        data,
                        lambda files: _set_weight(session, message["targets"], files),
                        self.send,
                    )
                case "undo":
                    session.undo()
                case "redo":
                    session.redo()


def _set_weight(session: EditSession, targets: list[str], files: Files) -> None:
    """Gives a weight the array that was uploaded. The file is kept, for the code to read it."""
    parts, file = next(iter(files.items()))
    arrays.read_array(file)  # So that an error names the file as the user knows it.
    kept = store.keep_file(parts[-1], file)
    try:
        session.make("weight", targets, repr(kept.as_posix()))
    except TfnbError:
        kept.unlink()
        raise


@contextmanager
def _reporting_in(session: EditSession) -> Iterator[None]:
    """Shows the block's error or its warnings in the side panel."""
    try:
        with (
            explaining_system_errors(),
            spelling.using(LabelSpelling({})),
            warnings.catch_warnings(record=True, action="always", category=TfnbWarning) as seen,
        ):
            yield
    except TfnbError as error:
        session.say(error=str(error))
    else:
        session.add_remark("\n".join(dict.fromkeys(str(warning.message) for warning in seen)))
