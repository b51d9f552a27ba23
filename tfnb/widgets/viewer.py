"""The canvas: a diagram to move about in, with its side panel and node table."""

import io
from collections.abc import Callable
from typing import Any

import anywidget
import numpy as np
import traitlets

from tfnb.core import garbage_collection, names
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError
from tfnb.io import arrays
from tfnb.model.resolver import InputShapes, Resolver
from tfnb.views.diagram import dot
from tfnb.views.diagram.picture import Box
from tfnb.views.explorer import details, scene
from tfnb.views.explorer.navigator import Navigator
from tfnb.widgets import assets

Message = dict[str, Any]


class Viewer(anywidget.AnyWidget):
    """The graph stays in the kernel. The page gets only these few traits, and sends what was done.

    Attributes:
        pick: If set, a click on an op gives it that node's name, and selects nothing.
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
        self.changed: Callable[[], None] = lambda: None
        self.navigator: Navigator | None = None
        self.colors: Any = "family"
        self.direction = "TB"
        self.has_table = False
        self._serial = 0
        self._drawn: object = None
        self.on_msg(self._received)

    def show(
        self, graph: Graph, input_shapes: InputShapes | None = None, as_stored: bool = False
    ) -> None:
        self.navigator = Navigator(graph, Resolver(graph).shapes(input_shapes), as_stored)
        self.refresh()

    @garbage_collection.paused()
    def act(self, action: Callable[[Navigator], object]) -> None:
        """Does something that the user asked for on the page, where a mistake is then shown."""
        self.status = {"busy": True}
        error = ""
        try:
            if self.navigator:
                action(self.navigator)
                self.refresh()
        except TfnbError as failure:
            error = str(failure)
        finally:
            self._serial += 1
            self.status = {"error": error, "done": self._serial}

    @garbage_collection.paused()
    def refresh(self) -> None:
        """Sends what has changed. Only a new picture is laid out."""
        if (navigator := self.navigator) is None:
            return
        with self.hold_sync():
            if self._drawn != (navigator.graph_view.picture, self.direction):
                self.view = scene.view(navigator, self.direction, self.colors)
                self._drawn = navigator.graph_view.picture, self.direction
            self.paint = scene.paint(navigator, self.colors) | {"picking": bool(self.pick)}
            self.panel = scene.panel(navigator)
            self.page = navigator.node_table.page() if self.has_table else {}
        self.changed()

    @property
    def svg(self) -> str:
        """The view as it is coloured now."""
        if self.navigator is None:
            return ""
        (colour, _), _ = self.navigator.colouring(self.colors)
        return scene.laid_out(
            dot.source(self.navigator.graph_view.picture, self.direction, colour)
        ).text

    def _received(self, widget: object, message: Message, buffers: object) -> None:
        self.act(lambda navigator: self._do(navigator, message))

    def _do(self, navigator: Navigator, message: Message) -> None:
        # A click may be on a picture that has been replaced since.
        if "item" in message and message.get("picture") != self.view.get("picture"):
            return
        item = scene.item(navigator, message.get("item"))
        match message["do"]:
            case "click" if self.pick and isinstance(item, Box) and not item.is_group:
                self.pick(scene.last_node(item))
            case "click":
                navigator.choose(item, add=bool(message.get("add")))
            case "open" if item:
                navigator.open(item)
            case "close" if item:
                navigator.close(item)
            case "go":
                navigator.go_to(names.node_of(message["name"]), message.get("function"))
            case "enter":
                navigator.enter(message["name"])
            case "leave":
                navigator.leave(int(message["depth"]))
            case "trace":
                navigator.trace = None if navigator.trace == message["way"] else message["way"]
            case "hit":
                navigator.next_hit(int(message["by"]))
            case "dismiss":
                navigator.dismiss()
            case "reset":
                navigator.reset()
            case "turn":
                self.direction = "LR" if self.direction == "TB" else "TB"
            case "table":
                navigator.node_table.change(message)
            case "download":
                name, data = self._file(navigator, message.get("name"))
                self.send({"file": name, "view": message.get("view")}, [data])

    def _file(self, navigator: Navigator, node: str | None) -> tuple[str, bytes]:
        if node is None:
            return "graph.svg", self.svg.encode()
        value, buffer = (
            details.value_of(navigator.graph_view, navigator.graph_view.node(node)),
            io.BytesIO(),
        )
        if value is None:
            raise TfnbError(f"{node!r} has no value")
        np.save(buffer, arrays.storable(value.numpy()), allow_pickle=False)
        return f"{node.replace('/', '_')}.npy", buffer.getvalue()
