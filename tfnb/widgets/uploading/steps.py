"""Follows the steps in which a page sends files.

Files come in pieces, since Jupyter drops a message of over 10 MB without a word.
"""

from collections.abc import Callable
from typing import Any

from tfnb.errors import TfnbError
from tfnb.widgets.uploading.files import Files
from tfnb.widgets.uploading.incoming import Incoming


class Steps:
    """The kernel's side of one widget's uploads. `sending.js` is the page's."""

    def __init__(self) -> None:
        self._incoming: Incoming | None = None
        self._sender: object = None

    def take(
        self,
        message: dict[str, Any],
        piece: bytes,
        on_upload: Callable[[Files], object],
        send: Callable[[dict[str, Any]], object],
    ) -> None:
        """Takes one step, and sends the page the reply that it waits for, even after an error."""
        reply = {"ok": False, "view": message.get("view")}
        try:
            reply |= self._take(message, piece, on_upload) | {"ok": True}
        finally:
            send(reply)

    def _take(
        self, message: dict[str, Any], piece: bytes, on_upload: Callable[[Files], object]
    ) -> dict[str, Any]:
        """Returns what the page needs to know after a step. A failure ends the upload."""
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
            on_upload(incoming.files())
        return {}
