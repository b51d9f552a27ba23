"""Defines the explorer's fields for input shapes."""

from collections.abc import Callable

import ipywidgets as w

from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.core.shape import Shape
from tfnb.model import boundary
from tfnb.model.choose import usual_model
from tfnb.model.resolver import InputShapes, ResolvedShapes
from tfnb.widgets.fields import Message
from tfnb.widgets.input_fields import ShapeFields
from tfnb.widgets.labels import shape_text

_MAX_FIELDS = 40


class ShapesPanel(w.VBox):  # type: ignore[misc]
    """A field for each input's shape. Enter, or leaving a field, passes them to `on_change`."""

    def __init__(self, on_change: Callable[[InputShapes], None]) -> None:
        self._on_change = on_change
        self._fields, self._message = ShapeFields(self._apply), Message()
        self._stated: dict[str, Shape] = {}
        self._given: dict[str, Shape] = {}
        self._is_filling = False
        super().__init__([self._fields, self._message])

    def fill(self, graph: Graph, given: ResolvedShapes) -> None:
        """Shows a graph's inputs with their shapes, and asks for those that are open."""
        model = usual_model(graph)
        self._given = {names.join(*tensor): shape for tensor, shape in given.items()}
        self._stated = {
            names.plain(spec.name): spec.shape
            for spec in boundary.inputs(model)
            if names.node_of(spec.name) in model
        }
        inputs = list(self._stated)
        self._fields.offer(model, inputs[:_MAX_FIELDS])
        shapes = {name: shape.dims for name, shape in (self._stated | self._given).items()}
        self._is_filling = True
        for name, field in self._fields.fields.items():
            dims = shapes[name]
            field.control.continuous_update = False
            field.value = "" if dims is None else shape_text(dims)
            field.message.note()
            if dims is None or None in dims[1:]:
                self._fields.ask(name, "Type its sizes and press Enter", shapes)
        self._is_filling = False
        if inputs[_MAX_FIELDS:]:
            more = len(inputs) - _MAX_FIELDS
            self._message.note(f"Set the other {more:,} in Python, with explorer.input_shapes.")
        else:
            self._message.note("" if inputs else "This graph has no inputs.")

    def _apply(self) -> None:
        """Passes on the shapes that differ from the graph's own, or shows what is wrong."""
        if self._is_filling:
            return
        with self._message.working("Inferring shapes"):
            typed = self._fields.read(as_typed=True)
            shapes = self._given | {name: Shape(dims) for name, dims in typed.items()}
            changed = {n: shape for n, shape in shapes.items() if shape != self._stated.get(n)}
            self._on_change({name: shape.dims for name, shape in changed.items()})
