"""Writes a picture in Graphviz's DOT language."""

from collections.abc import Callable, Iterator

import graphviz

from tfnb.views import formatting
from tfnb.views.diagram import glimpses, palette
from tfnb.views.diagram.dot_text import Line, escape, table
from tfnb.views.diagram.frame_titles import add_title, first_boxes
from tfnb.views.diagram.operands import LINE_WIDTH
from tfnb.views.diagram.picture import Arrow, Box, Frame, Picture, State, Thumbnail
from tfnb.views.diagram.units import Mark

_FONT = "Helvetica,Arial,sans-serif"
_MARKS = palette.MARK_COLOURS
_MARK_STYLES = {
    Mark.INPUT: {"color": _MARKS[Mark.INPUT], "penwidth": "2"},
    Mark.OUTPUT: {"color": _MARKS[Mark.OUTPUT], "penwidth": "2"},
    Mark.MISSING: {
        "color": _MARKS[Mark.MISSING],
        "penwidth": "2",
        "style": "filled,rounded,dashed",
    },
    Mark.OUTSIDE: {"style": "filled,rounded,dashed"},
}


def source(picture: Picture, direction: str, colour: Callable[[Box], str]) -> str:
    """Returns the DOT source of a picture.

    Boxes get generated ids, since DOT would read the colon in a name as a port.

    In SVG, box 3 has the class `n3`, frame 2 `f2`, and an arrow from box 3 to box 4 `n3-n4`.
    The title of frame 2 is an edge with the classes `title f2` (see `frame_titles`).
    """
    ids = {box: f"n{index}" for index, box in enumerate(picture.boxes)}
    dot = graphviz.Digraph(
        graph_attr={
            "rankdir": direction,
            "bgcolor": "transparent",
            "fontname": _FONT,
            "nodesep": "0.22",
            "ranksep": "0.3",
            "pad": "0.12",
            "newrank": "true",
            # Bounds on the effort of layout; ordinary diagrams finish well within them.
            "nslimit": "40",
            "mclimit": "0.6",
        },
        node_attr={
            "shape": "box",
            "style": "filled,rounded",
            "fontname": _FONT,
            "fontcolor": palette.INK,
            "color": palette.LINE,
            "penwidth": "0.8",
            "margin": "0.09,0.04",
            "height": "0.3",
        },
        edge_attr={
            "color": palette.LINE,
            "arrowsize": "0.6",
            "penwidth": "1.2",
            "fontname": _FONT,
            "fontsize": "11",
            "fontcolor": palette.FRAME_TEXT,
        },
    )
    serials = {frame: index for index, frame in enumerate(picture.frames())}
    home: dict[Box, str] = {}
    firsts, thumbnails = first_boxes(picture), picture.thumbnails()

    def add(parent: graphviz.Digraph, contents: list[Box | Frame], path: str) -> None:
        for item in contents:
            if isinstance(item, Box):
                home[item] = path
                attrs = _box_attrs(item, colour(item), thumbnails) | {"class": ids[item]}
                parent.node(ids[item], **attrs)
            else:
                attrs = _frame_attrs(item) | {"class": f"f{serials[item]}"}
                with parent.subgraph(name=f"cluster_{serials[item]}", graph_attr=attrs) as inner:
                    add_title(inner, item, serials[item], ids[firsts[item]], direction)
                    add(inner, item.contents, path or inner.name)

    add(dot, picture.contents, "")
    for arrow in picture.arrows:
        ends = [ids[arrow.source], ids[arrow.target]]
        # The heavier an edge, the shorter and straighter it is. Narrowing a frame weighs 128.
        is_in_frame = home[arrow.source] == home[arrow.target] != ""
        weight = "130" if is_in_frame else "8" if arrow.label or arrow.glimpse else "1"
        attrs = {"weight": weight, "class": "-".join(ends), **_arrow_attrs(arrow, thumbnails)}
        dot.edge(*(reversed(ends) if arrow.is_back else ends), **attrs)
    return str(dot.source)


def _rows(box: Box) -> Iterator[Line]:
    """Yields the lines of a box's label."""
    copies = f" ×{box.copies:,}" if box.copies > 1 else ""
    steps = [Line(formatting.clip(line, 44), 12, palette.INK) for line in box.steps]
    yield from steps[: box.title_at]
    yield Line(
        formatting.clip(box.title.strip() or "(unnamed)", 40) + copies, 14, palette.INK, True
    )
    yield from steps[box.title_at :]
    yield Line(box.remark and f"{box.copies:,} {box.remark}", 11, palette.INK, True)
    yield Line(formatting.clip_start(box.name, 34), 11, palette.SOFT_INK)
    yield from (Line(formatting.clip(line, LINE_WIDTH), 11, palette.INK) for line in box.details)


def _box_attrs(box: Box, fill: str, thumbnails: list[Thumbnail]) -> dict[str, str]:
    tooltip = "&#10;".join(escape(formatting.clip(line, 160)) for line in box.tooltip)
    rows = _rows(box)
    if box.state in (State.IDLE, State.WAITING):
        rows = (line._replace(colour=palette.FADED_INK) for line in rows)
    values = (cell for glimpse in box.glimpses for cell in glimpses.in_box(glimpse, thumbnails))
    attrs = {
        "label": table(rows, "CENTER", values),
        "tooltip": tooltip.replace("\\", "\\\\"),
        "fillcolor": fill,
    }
    if box.is_group:
        attrs |= {"shape": "folder", "style": "filled"}
    if box.mark:
        attrs |= _MARK_STYLES[box.mark]
    if box.is_focus:
        attrs |= {"color": palette.ACCENT, "penwidth": "3"}
    if box.state:
        attrs["color"] = palette.STATE_COLOURS[box.state][1]
    if box.state is State.IDLE:
        attrs["style"] = attrs.get("style", "filled,rounded") + ",dotted"
    return attrs


def _frame_attrs(frame: Frame) -> dict[str, str]:
    repeated = frame.copies > 1
    return {
        "style": "rounded,filled",
        "fillcolor": "#8896a814",
        "color": palette.ACCENT if repeated else "#8896a880",
        "penwidth": "1.4" if repeated else "1",
        "margin": "10",
        # A blank label leaves room at the top for the explorer's handles.
        "label": " ",
        "fontsize": "2",
    }


def _arrow_attrs(arrow: Arrow, thumbnails: list[Thumbnail]) -> dict[str, str]:
    attrs = {}
    if arrow.glimpse:
        attrs["label"] = glimpses.on_arrow(arrow.glimpse, thumbnails, arrow.label)
    elif arrow.label:
        attrs["label"] = f"<&#160;{escape(formatting.clip(arrow.label, 60))}>"
    if arrow.is_control:
        attrs["style"] = "dashed"
    if arrow.is_back:
        # Written the other way round, so that the loop's start stays on top.
        attrs |= {"dir": "back", "color": palette.ACCENT, "weight": "0"}
    if arrow.is_idle:
        attrs |= {"color": palette.FADED_LINE, "style": "dotted"}
    return attrs
