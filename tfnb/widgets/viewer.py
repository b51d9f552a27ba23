"""Defines the viewer: a diagram to move about in, with its side panel and node table."""

import io
from collections.abc import Callable
from typing import Any

import anywidget
import numpy as np
import traitlets

from tfnb.core import garbage_collection
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError, explaining_system_errors
from tfnb.io import arrays
from tfnb.model.choose import shapes_for
from tfnb.model.resolver import InputShapes
from tfnb.views import assets
from tfnb.views.diagram import palette
from tfnb.views.diagram.labels import name_of
from tfnb.views.diagram.picture import Box
from tfnb.views.explorer import details, payloads, standalone_svg
from tfnb.views.explorer.navigator import Navigator

Message = dict[str, Any]


class Viewer(anywidget.AnyWidget):
    """A widget that shows a navigator's view, and passes on what the user does on the page.

    The graph stays in the kernel. The page gets only these few traits, and sends what was done.

    Attributes:
        pick: If set, a click on an op calls it with that node's name, and selects nothing.
        on_group: A function that is called with the name of a group that a click selects.
        on_refresh: A function that is called after each refresh.
        is_settling: Whether the user has just changed the picture. The page says when they pause.
    """

    _esm = assets.script("viewer.js")
    _css = assets.styles("viewer.css", "forms.css")
    view = traitlets.Dict().tag(sync=True)
    paint = traitlets.Dict().tag(sync=True)
    panel = traitlets.Dict().tag(sync=True)
    page = traitlets.Dict().tag(sync=True)
    status = traitlets.Dict().tag(sync=True)
    height = traitlets.Int(560).tag(sync=True)

    def __init__(self, height: int = 560) -> None:
        super().__init__(height=height)
        self.pick: Callable[[str], None] | None = None
        self.on_group: Callable[[str], None] = lambda name: None
        self.on_refresh: Callable[[], None] = lambda: None
        self.navigator: Navigator | None = None
        self.colors: Any = "family"
        self.direction = "TB"
        self.has_table = False
        self.is_settling = False
        self._serial = 0
        self._last_drawn: object = None
        self._still: tuple[object, str] = None, ""
        self.on_msg(self._on_message)

    def show(
        self, graph: Graph, input_shapes: InputShapes | None = None, as_stored: bool = False
    ) -> None:
        """Shows a graph, in place of any that was shown."""
        self.navigator = Navigator(graph, shapes_for(graph, input_shapes), as_stored)
        if named := palette.names_in(self.colors):
            self.navigator.locations[0].open_calls_for(named)
        self.refresh()

    @garbage_collection.paused()
    def act(self, action: Callable[[Navigator], object]) -> None:
        """Runs an action that the user asked for, and shows its outcome or error on the page."""
        self.status = {"busy": True}
        error = ""
        with self.hold_sync():  # One message brings the outcome, and ends the sign of work.
            try:
                if self.navigator:
                    with explaining_system_errors():
                        action(self.navigator)
                        self.refresh()
            except TfnbError as failure:
                error = str(failure)
            finally:
                self._serial += 1
                self.is_settling = bool(self.view) and self._still[0] != self._still_content()
                self.status = {"error": error, "done": self._serial, "settling": self.is_settling}

    @garbage_collection.paused()
    def refresh(self) -> None:
        """Sends the page what has changed. Only a new picture is laid out."""
        if (navigator := self.navigator) is None:
            return
        navigator.pin_refused(self.colors)
        with self.hold_sync():
            if self._last_drawn != (navigator.graph_view.picture, self.direction):
                self.view = payloads.view(navigator, self.direction, self.colors)
                self._last_drawn = navigator.graph_view.picture, self.direction
            self.paint = payloads.paint(navigator, self.colors) | {"picking": bool(self.pick)}
            self.panel = payloads.panel(navigator, self.colors)
            self.page = payloads.page(navigator) if self.has_table else {}
        self.on_refresh()

    @property
    def svg(self) -> str:
        """Returns the view as it is on the page, with its selection and legend, as SVG text."""
        return standalone_svg.painted(self.view, self.paint) if self.view else ""

    @property
    def still(self) -> str:
        """Returns the picture for a saved notebook, as SVG text.

        It leaves out the selection, so that a click does not send the whole picture again.
        """
        if not self.view:
            return ""
        if self._still[0] != (content := self._still_content()):
            self._still = content, standalone_svg.painted(*content)
        return self._still[1]

    def _still_content(self) -> tuple[Message, Message]:
        return self.view, {key: self.paint[key] for key in ("fills", "legend", "remark")}

    def _on_message(self, widget: object, message: Message, buffers: list[Any]) -> None:
        if message.get("do") == "settle":
            self.is_settling = False
        else:
            self.act(lambda navigator: self._dispatch(navigator, message, b"".join(buffers)))

    def _dispatch(self, navigator: Navigator, message: Message, data: bytes) -> None:
        """Carries out one message from the page, which may have come with `data`."""
        # A click may be on a picture that has been replaced since.
        if "item" in message and message.get("picture") != self.view.get("picture"):
            return
        item = payloads.find_item(navigator, message.get("item"))
        match message["do"]:
            case "click" if self.pick and isinstance(item, Box) and not item.is_group:
                self.pick(payloads.last_node(item))
            case "click":
                navigator.select_item(item, add=bool(message.get("add")))
                if group := navigator.selected_group:
                    self.on_group(name_of(group))
            case "open" if item:
                navigator.open(item)
            case "close" if item:
                navigator.close(item)
            case "go":
                navigator.select([message["name"]])
            case "row":
                navigator.select_anywhere([message["name"]])
            case "copy":
                navigator.select_in_model(message["name"])
            case "enter":
                navigator.enter(message["name"])
            case "leave":
                navigator.leave(int(message["depth"]))
            case "trace":
                navigator.trace = None if navigator.trace == message["way"] else message["way"]
            case "hit" if "at" in message:
                navigator.go_to_hit(int(message["at"]))
            case "hit":
                navigator.next_hit(int(message["by"]))
            case "step" if "to" in message:
                navigator.step_to(message["to"])
            case "step":
                navigator.step_by(int(message["by"]))
            case "choose":
                navigator.choose(**{message["name"]: message["at"]})
            case "dismiss":
                navigator.dismiss()
            case "reset":
                navigator.reset()
            case "turn":
                self.direction = "LR" if self.direction == "TB" else "TB"
            case "table":
                navigator.change_table(message)
            case "download":
                name, data = self._file(navigator, message.get("name"))
                self.send({"file": name, "view": message.get("view")}, [data])

    def _file(self, navigator: Navigator, node: str | None) -> tuple[str, bytes]:
        """Returns the name and bytes of a download: a node's value, or else the view's SVG."""
        if node is None:
            return "graph.svg", self.svg.encode()
        value = details.value_of(navigator.graph_view, navigator.graph_view.node(node))
        if value is None:
            raise TfnbError(f"{node!r} has no value")
        buffer = io.BytesIO()
        np.save(buffer, arrays.to_storable(value.numpy()), allow_pickle=False)
        return f"{node.replace('/', '_')}.npy", buffer.getvalue()
