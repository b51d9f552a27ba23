"""Defines the `diagram` function and its result."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tfnb.core.graph import Graph
from tfnb.display import Displayable
from tfnb.errors import TfnbError
from tfnb.io import atomic
from tfnb.model.choose import shapes_for
from tfnb.model.load import Model, load
from tfnb.model.resolver import InputShapes
from tfnb.views import formatting
from tfnb.views.diagram import dot, palette, render
from tfnb.views.diagram.compose import compose
from tfnb.views.diagram.legend import Chip, Legend
from tfnb.views.diagram.options import Direction, Options
from tfnb.views.diagram.palette import Colors
from tfnb.views.diagram.picture import Box, Frame, Note, State
from tfnb.views.diagram.units import Mark
from tfnb.views.highlights import Highlights

# For each direction, the axis along which the data flows, and its sign.
_FLOW_AXES = {"TB": (1, 1), "BT": (1, -1), "LR": (0, 1), "RL": (0, -1)}
FORMATS = (".svg", ".png", ".dot", ".gv")


class Diagram(Displayable, view="diagram"):
    """A drawing of a graph, as `tfnb.diagram` returns it.

    A notebook shows it as a picture, `save` writes it to a file, and `str()` gives it as an outline
    in plain text. Graphviz lays it out when the picture is first needed.

    Attributes:
        svg: The picture as SVG text.
        png: The picture as the bytes of a PNG file.
        dot: Its source in Graphviz's DOT language.
        notes: Sentences that say what a colour covers, and what it leaves out.
        legend: The meaning of each colour and mark, as pairs of label and colour.
    """

    def __init__(self, graph: Graph, options: Options, colors: Any) -> None:
        self._request = graph, options, colors
        named = options.named | palette.names_in(colors)
        pinned = colors.pinned if isinstance(colors, Highlights) else options.pinned
        self._picture = picture = compose(graph, replace(options, named=named, pinned=pinned))
        colour, legend, remark = palette.colouring(picture, colors)
        self.dot = dot.source(picture, options.direction, colour)
        self._notes = [Note(remark), *picture.notes] if remark else picture.notes
        # A trace takes none of the options that the notes advise.
        self.notes = tuple(str(Note(n.text) if options.overlay else n) for n in self._notes)
        self.legend = tuple(legend)

    @cached_property
    def _layout(self) -> render.Svg:
        return render.svg(self.dot, self._picture.thumbnails())

    @property
    def svg(self) -> str:
        """Returns the picture as SVG text, with a transparent background.

        Raises:
            TfnbError: Graphviz cannot lay the diagram out, or reaches its time limit.
        """
        return self._layout.text

    @property
    def png(self) -> bytes:
        """Returns the picture as the bytes of a PNG file, with a white background.

        Its text needs a font on the machine.

        Raises:
            TfnbError: Graphviz cannot lay the diagram out, or reaches its time limit.
        """
        longest_side = max(self._layout.width, self._layout.height)
        return render.png(self.dot, longest_side, self._picture.thumbnails())

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Writes the diagram to a file.

        With values, or colours other than the op families', an SVG or PNG has the legend and notes
        below it.

        Args:
            path: Where to write. Its suffix chooses the format: `.svg`, `.png`, or `.dot` or `.gv`
                for the DOT source.

        Returns:
            The path that was written.

        Raises:
            TfnbError: The suffix is none of these, the layout fails, or the file cannot be written.
        """
        suffix = Path(path).suffix.lower()
        if suffix not in FORMATS:
            raise TfnbError(f"cannot tell what to write to {path}; end it in .svg, .png or .dot")
        if suffix in (".dot", ".gv"):
            return atomic.write(path, [self.dot.encode()])
        _, options, colors = self._request
        if colors is None and not options.overlay:  # Each box names its op, which is key enough.
            return atomic.write(path, [self.png if suffix == ".png" else self.svg.encode()])
        chips = (Chip(*entry, isinstance(entry, palette.Stroke)) for entry in self.legend)
        remarks = " ".join(f"{note.text}." for note in self._notes)
        legend = Legend(chips, remarks, self._layout.width)
        source, thumbnails = legend.added_to(self.dot), self._picture.thumbnails()
        if suffix == ".svg":
            return atomic.write(path, [render.svg(source, thumbnails).text.encode()])
        longest_side = max(self._layout.width, self._layout.height + legend.height)
        return atomic.write(path, [render.png(source, longest_side, thumbnails)])

    def _with_half_the_boxes(self) -> Diagram:
        """Returns the same diagram, limited to half as many boxes, or to 4 if that is more."""
        graph, options, colors = self._request
        fewer = max(min(len(self._picture.boxes), options.max_boxes) // 2, 4)
        return Diagram(graph, replace(options, max_nodes=fewer), colors)

    def _start_position(self) -> tuple[float, float]:
        """Returns where a reader should begin, as shares of the picture's width and height.

        That is the node asked for or the first NaN, or else the first box with the most important
        highlight, or else the first input.
        """
        boxes = self._picture.boxes
        if not boxes:
            return 0, 0
        centres = {box: self._layout.centres[f"n{index}"] for index, box in enumerate(boxes)}
        inputs = [box for box in boxes if box.mark is Mark.INPUT]
        if isinstance(highlights := self._request[2], Highlights):
            inputs = highlights.top_priority_boxes(boxes) or inputs
        axis, sign = _FLOW_AXES[self._request[1].direction]
        first = min(inputs or boxes, key=lambda box: sign * centres[box][axis])
        x, y = centres[next((b for b in boxes if b.is_focus or b.state is State.NAN), first)]
        return x / self._layout.width, y / self._layout.height

    def __str__(self) -> str:
        return "\n".join(
            map(formatting.printable, [*_outline(self._picture.contents, ""), *self.notes])
        )

    def __repr__(self) -> str:
        return f"<Diagram of {len(self._picture.boxes)} boxes>"


def _outline(contents: list[Box | Frame], indent: str) -> Iterator[str]:
    """Yields a line of text for each box and frame, indented to show their nesting."""
    for item in contents:
        copies = f" ×{item.copies:,}" if item.copies > 1 else ""
        if isinstance(item, Frame):
            said = "; ".join(filter(None, [item.remark, item.caveat]))
            remark = said and f" ({said})"
            yield f"{indent}{formatting.clip_start(item.title, 80)}{copies}{remark}:"
            yield from _outline(item.contents, indent + "  ")
        else:
            title = f"{item.title}:" if item.is_group else item.title
            at = item.title_at
            head = " ".join([*item.steps[:at], title, *item.steps[at:]]) + copies
            details = "; ".join(filter(None, [*item.details, item.remark]))
            parts = [head, formatting.clip_start(item.name, 80), details]
            yield indent + formatting.clip("  ".join(filter(None, parts)), 240)


def diagram(
    model: Model,
    *,
    depth: int | None = None,
    scope: str | None = None,
    around: str | None = None,
    radius: int = 2,
    function: str | None = None,
    signature: str | None = None,
    direction: Direction = "TB",
    colors: Colors | None = None,
    max_nodes: int | None = None,
    everything: bool = False,
    fold: bool = True,
    shapes: bool = True,
    input_shapes: InputShapes | None = None,
) -> Diagram:
    """Draws a graph: op by op if it is small, and else as an overview of its structure.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        depth: Draws name scopes as they are, this many levels deep. 1 closes every scope.
        scope: Draws one name scope. The end of its name is enough, if that is unique.
        around: Draws the neighbourhood of one node, which a signature's key, an alias or a layer
            may name too.
        radius: How many steps upstream and downstream that neighbourhood reaches.
        function: Draws the body of one library function.
        signature: Draws what one of a SavedModel's signatures or saved functions computes.
        direction: `TB` (top to bottom), `LR`, `BT` or `RL`.
        colors: A pandas Series or dict of numbers or categories, keyed by node name.
        max_nodes: The most boxes to draw.
        everything: Draws the graph as stored: nothing is set aside and no call is opened.
        fold: Whether weights fold into the ops that use them.
        shapes: Whether edges show the shapes of their tensors.
        input_shapes: As for `shapes`.

    Returns:
        A `Diagram`, which a notebook shows and `save` writes.

    Raises:
        TfnbError: The model cannot be loaded, an option is out of range, or a node, scope, function
            or signature does not exist.

    Example:
        >>> import tfnb
        >>> tfnb.diagram("digits", scope="conv_1", direction="LR").save("conv_1.svg").name
        'conv_1.svg'
    """
    graph = load(model)
    options = Options(
        depth=depth,
        scope=scope and scope.rstrip("/"),
        around=around,
        radius=radius,
        function=function,
        signature=signature,
        direction=direction.upper(),
        max_nodes=max_nodes,
        everything=everything,
        fold=fold,
        shapes=shapes,
        input_shapes=shapes_for(graph, input_shapes, signature),
    )
    return Diagram(graph, options, colors)
