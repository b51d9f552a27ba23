"""Defines the explorer: a viewer, with controls above it."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, cast

import ipywidgets as w
import traitlets

from tfnb import spelling
from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError
from tfnb.io.class_names import ClassNames, load_class_names
from tfnb.model.choose import shapes_for, usual_model
from tfnb.model.load import Model
from tfnb.model.lookup import GraphWithViews
from tfnb.model.resolver import InputShapes
from tfnb.runtime.feeds import Feeds, loaded_feeds
from tfnb.tracing.api import Trace
from tfnb.views.diagram.palette import Colors, names_in
from tfnb.views.explorer.colours import MODES, needs_values, with_names
from tfnb.views.explorer.editing.history import History
from tfnb.views.explorer.editing.session import EditSession
from tfnb.views.explorer.feeding import Feeding
from tfnb.views.explorer.navigator import Navigator
from tfnb.widgets import lifetime
from tfnb.widgets.editing_viewer import EditingViewer
from tfnb.widgets.edits_panel import EditsPanel
from tfnb.widgets.feeds_panel import FeedsPanel
from tfnb.widgets.fields import Message
from tfnb.widgets.named_model import NamedModel, named_model
from tfnb.widgets.notebook_widget import NotebookWidget
from tfnb.widgets.shapes_panel import ShapesPanel
from tfnb.widgets.toolbar import Toolbar


class Explorer(NotebookWidget):
    """A widget in which to view, search, inspect and edit a graph, as `tfnb.explore` returns it.

    It needs a live kernel. A saved notebook keeps a picture of the view. `close()` takes it off the
    page and lets its memory go.

    Attributes:
        selection: The names of the selected nodes, as a tuple. Set it to a name or to several,
            which reveals the first, or to None to clear it. `observe(handler, "selection")` calls
            `handler` at each change.
        colors: What the boxes are coloured by. It can be set.
        input_shapes: The shapes that have been given for inputs, by name. They can be set.
        feeds: The arrays that the graph ran on, by name, or None. Set it to what `tfnb.trace`
            takes, to show that run's values: `{}` for random inputs, or None to take them off.
        trace: The `Trace` whose values are shown, or None.
        graph: The graph as it was opened, or None if there is none yet. `graph[name]` finds the
            node for any name that `selection` or `search` gives.
        edited: The graph with the edits that have been made in the side panel.
        python: The code that repeats those edits, or `""` if there are none.
        weights: The values that those edits gave to weights, in order.
        svg: The current view with its selection, trace and legend, as SVG text.
    """

    selection = cast(
        "traitlets.TraitType[tuple[str, ...], str | Iterable[str] | None]", traitlets.Any(())
    )

    def __init__(
        self,
        model: Model | NamedModel | Trace | None,
        colors: str | Colors | None,
        input_shapes: InputShapes | None,
        height: int,
        feeds: Feeds = None,
        labels: ClassNames = None,
    ) -> None:
        self._input_shapes = input_shapes
        self._viewer = viewer = EditingViewer(height)
        self._edits: EditsPanel | None = None
        self._closed_edits = Message()
        self._tools = Toolbar(viewer, self._lay_out)
        self._shapes_panel = ShapesPanel(partial(setattr, self, "input_shapes"))
        self._feeds_panel = FeedsPanel(self._model_now, self._show_trace, model is not None)
        self._head: list[w.Widget] = []
        self._is_syncing = False
        super().__init__()
        viewer.on_refresh = self._sync_controls
        if colors is not None and not needs_values(colors):
            self.colors = colors
        self._start(model, feeds, load_class_names(labels))
        if colors is not None and needs_values(colors):
            self.colors = colors

    def _start(
        self, model: Model | NamedModel | Trace | None, feeds: Feeds, labels: list[str] | None
    ) -> None:
        """Opens a model with any values, or else offers ways to open one."""
        feeding = Feeding.of(model) if isinstance(model, Trace) else Feeding()
        self._feeds_panel.feeding = feeding = replace(feeding, labels=labels or feeding.labels)
        if model is None:
            from tfnb.widgets.opener import Opener

            self._head += [Opener(self._open), self._closed_edits]
            self._lay_out()
        elif isinstance(model, Trace):
            self._open(named_model(model._request.drawn, ""))
            if labels:
                self._feeds_panel.run(feeding)
            else:
                self._feeds_panel.show(model, feeding)
        else:
            self._open(named_model(model, lifetime.variable_for(model) or ""))
        if feeds is not None:
            self.feeds = feeds

    def _lay_out(self) -> None:
        """Shows the controls that apply, around the viewer."""
        navigator, controls = self._viewer.navigator, []
        if navigator:
            controls.append(self._tools)
        if navigator and self._tools.values.value:
            self._feeds_panel.fill()
            controls.append(self._feeds_panel)
        if navigator and self._tools.shapes.value:
            self._shapes_panel.fill(navigator.locations[0].graph, navigator.input_shapes)
            controls.append(self._shapes_panel)
        self.children = [*self._head, *controls, self._viewer, *filter(None, [self._edits])]

    def _open(self, model: NamedModel) -> None:
        """Shows a model. The edits of the last one are left as code."""
        viewer, code, had_model = self._viewer, self.python, bool(self._viewer.navigator)
        viewer.show(model.graph, self._input_shapes)
        source = partial(self._code_for, model, lifetime.variables().get(model.python))
        history = History(model.graph, source, self._own_name)
        viewer.session = EditSession(self._navigator(), history, lifetime.variables())
        viewer.session.on_change = self._on_edit
        if had_model:
            self._feeds_panel.feeding = Feeding()
            self._feeds_panel.clear()
        viewer.refresh()
        if code:
            self._closed_edits.note(f"The last model was closed. This repeats its edits:\n{code}")
        closed, self._edits = self._edits, None
        self._lay_out()
        if closed:
            lifetime.close_all(closed)

    def _code_for(self, model: NamedModel, held: object) -> str:
        """Returns Python for the open graph: by a variable, its path, or else this explorer.

        `held` is what was in the variable that it was opened from, which may have changed since.
        """
        if variable := lifetime.variable_for(model.graph):
            return variable
        if not model.python or lifetime.variables().get(model.python) is not held:
            return f"{self._own_name()}.graph"
        return f"tfnb.load({', '.join([model.python, *model.options])})"

    def _own_name(self) -> str:
        """Returns Python for this explorer: a variable, or else the result of its cell."""
        return lifetime.variable_for(self) or lifetime.output_for(self) or "explorer"

    def _on_edit(self, renames: Mapping[str, str]) -> None:
        """Brings the user's colours and the controls up to date with an edit or its undoing."""
        viewer, own = self._viewer, self._tools.own_colours
        assert viewer.session
        if own is not None and not names_in(own).isdisjoint(renames):
            self._tools.own_colours = with_names(own, renames)
            viewer.colors = self._tools.own_colours if viewer.colors is own else viewer.colors
        self._edits = self._edits or EditsPanel(
            viewer.session.history, viewer.ask, lambda: self._navigator().input_shapes
        )
        self._edits.update()
        was_traced = self.trace is not None
        self._feeds_panel.follow_edit(renames)
        self._tools.values.value |= was_traced and self.trace is None  # The panel says why.
        self._lay_out()

    def _model_now(self) -> tuple[Graph, InputShapes]:
        return self._navigator().locations[0].graph, self.input_shapes

    def _show_trace(self, trace: Trace | None) -> None:
        viewer = self._viewer
        if trace is None and needs_values(viewer.colors):
            viewer.colors = MODES[0]
        self._navigator().show_trace(trace)
        viewer.refresh()

    @property
    def trace(self) -> Trace | None:
        """Returns the run whose values are shown, or None. It follows each edit."""
        return self._feeds_panel.trace

    @property
    def feeds(self) -> Feeds:
        """Returns the arrays that the graph ran on, or None. Setting them runs it.

        Raises:
            TfnbError: The graph cannot be run on them, or no graph is open yet.
        """
        given = None if self.trace is None else Feeding.of(self.trace).values
        return given and {name: array.copy() for name, array in given.items()}

    @feeds.setter
    def feeds(self, feeds: Feeds) -> None:
        panel, (graph, _) = self._feeds_panel, self._model_now()
        if feeds is None:
            panel.clear()
        else:
            panel.give(replace(panel.feeding, values=dict(loaded_feeds(feeds, graph))))

    @property
    def graph(self) -> Graph | None:
        """Returns the graph that was given or has been opened since, or None if there is none.

        No edit changes it. It finds a name that only `edited` has in that graph.
        """
        session, edited = self._viewer.session, self.edited
        if not (session and session.history.done) or edited is None:
            return edited
        original = session.history.original
        return GraphWithViews(original, [usual_model(original), original, edited])

    @property
    def edited(self) -> Graph | None:
        """Returns the graph that is shown, with every edit, or None if there is none."""
        return self._viewer.navigator.graph if self._viewer.navigator else None

    @property
    def python(self) -> str:
        """Returns code that leaves the edited graph in a variable `edited`, or `""` if no edit."""
        return self._viewer.session.history.python if self._viewer.session else ""

    @property
    def weights(self) -> list[Any]:
        """Returns the values that the edits gave to weights, as they were when they were given."""
        given = self._viewer.session.history.values if self._viewer.session else []
        return [copy.deepcopy(value.value) for value in given]

    @property
    def svg(self) -> str:
        """Returns the current view as SVG text, which is empty until a graph is open."""
        return self._viewer.svg

    @property
    def colors(self) -> str | Colors:
        """Returns what the boxes are coloured by. Setting it recolours them.

        It is one of `"family"`, `"dtype"`, `"device"`, `"parameters"`, `"multiply-adds"`,
        `"Hexagon readiness"`, `"TensorFlow Lite readiness"` and `"XLA readiness"`; with feeds also
        `"range"`, `"sparsity"` or `"time"`; or a pandas Series or dict of numbers or categories,
        keyed by node name.

        Raises:
            TfnbError: It is set to anything else while a graph is open.
        """
        colors: str | Colors = self._viewer.colors
        return colors

    @colors.setter
    def colors(self, colors: str | Colors) -> None:
        if needs_values(colors) and self.trace is None:
            raise TfnbError(f"colouring by {colors} needs {spelling.parameter('feeds')}")
        if self._viewer.navigator:
            self._viewer.navigator.locations[0].open_calls_for(names_in(colors))
            self._viewer.navigator.colouring(colors)
        if not isinstance(colors, str):
            self._tools.own_colours = colors
        self._viewer.colors = colors
        self._viewer.refresh()

    @property
    def input_shapes(self) -> InputShapes:
        """Returns the input shapes that have been given. Setting them redraws the graph.

        Raises:
            TfnbError: They do not fit the graph, or no graph is open yet.
        """
        given = self._navigator().input_shapes
        return {names.join(*tensor): shape.dims for tensor, shape in given.items()}

    @input_shapes.setter
    def input_shapes(self, input_shapes: InputShapes | None) -> None:
        navigator = self._navigator()
        navigator.set_input_shapes(shapes_for(navigator.locations[0].graph, input_shapes))
        self._viewer.refresh()
        self._lay_out()

    def search(self, query: str) -> list[str]:
        """Searches as the search box does, and selects the first node that matches.

        Args:
            query: Words that must all be in a node's name, its op or its box, in any case.
                Dimensions such as `1x7` match only whole. If no node matches, or the query has an
                `=`, attributes count too, as in `padding=same`. Or a pattern, as `find` takes it.

        Returns:
            The names of the nodes that match, with exact matches first and weights last. For a
            pattern, those of each match's outermost node.

        Raises:
            TfnbError: No graph is open yet.
        """
        self._navigator().search(query)
        self._viewer.refresh()
        return [hit.node.name for hit in self._navigator().results.hits]

    def _navigator(self) -> Navigator:
        """Returns the viewer's navigator, or raises if no graph is open."""
        if self._viewer.navigator is None:
            raise TfnbError("no graph is open yet")
        return self._viewer.navigator

    @traitlets.validate("selection")
    def _select(self, proposal: Any) -> tuple[str, ...]:
        """Selects the nodes that are assigned to `selection`, and returns their names."""
        if self._is_syncing:
            return tuple(proposal.value)
        given: str | Iterable[str] = () if proposal.value is None else proposal.value
        self._navigator().select_anywhere(names.listed(given))
        self._viewer.refresh()
        return self._navigator().selected_names

    def _sync_controls(self) -> None:
        """Makes the controls and `selection` say what the viewer shows."""
        self._tools.sync(self._navigator())
        self._is_syncing = True
        try:
            self.selection = self._navigator().selected_names
        finally:
            self._is_syncing = False

    def __repr__(self) -> str:
        return "<Explorer>" if self.graph is None else f"<Explorer of {self.graph.origin.label}>"


def explore(
    model: Model | Trace | None = None,
    *,
    feeds: Feeds = None,
    labels: ClassNames = None,
    colors: str | Colors | None = None,
    input_shapes: InputShapes | None = None,
    height: int = 560,
) -> Explorer:
    """Opens a widget in which to pan, zoom, search, inspect and edit a graph.

    Args:
        model: Anything that `load` takes, or a `Trace` to show its values. Without it, the widget
            offers examples, a path and an upload.
        feeds: Runs the model on these as `trace` does, and shows the values.
        labels: The classes' names, as for `trace`.
        colors: One of its choices, such as `"dtype"`, or values as `diagram` takes them.
        input_shapes: As for `shapes`.
        height: Of the diagram, in pixels.

    Returns:
        An `Explorer`, which a notebook shows.

    Raises:
        TfnbError: The model cannot be loaded, or another argument does not fit it.

    Example:
        >>> import tfnb
        >>> tfnb.explore("digits").search("softmax")
        ['probabilities']
    """
    return Explorer(model, colors, input_shapes, height, feeds, labels)
