"""Places each frame's title beside its first box, where no edge can cross it.

Graphviz routes edges through a cluster's label, but around nodes. So an invisible node keeps the
title's room. The text is a label on an invisible loop of that node, which leaves the boxes as the
only nodes in SVG.
"""

import re

import graphviz

from tfnb.core import walk
from tfnb.views import formatting
from tfnb.views.diagram import palette
from tfnb.views.diagram.dot_text import Line, table
from tfnb.views.diagram.picture import Box, Frame, Picture

_TITLE_WIDTH = 24


def add_title(
    cluster: graphviz.Digraph, frame: Frame, serial: int, first_box: str, direction: str
) -> None:
    """Writes a frame's title to the left of its first box, or above it if data flows sideways."""
    lines = _title_lines(frame)
    width, height = max(line.width for line in lines), sum(line.height + 2 for line in lines)
    room = f"t{serial}"
    size = {"width": f"{width / 72:.2f}", "height": f"{height / 72:.2f}"}
    cluster.node(room, "", style="invis", **size)
    ends = (first_box, room) if direction in ("LR", "RL") else (room, first_box)
    cluster.edge(*ends, style="invis", minlen="0")
    unseen = {"dir": "none", "color": "none", "class": f"title f{serial}"}
    centred = {"taillabel": table(lines, "LEFT"), "tailclip": "false", "labeldistance": "0"}
    cluster.edge(room, room, **unseen, **centred)


def first_boxes(picture: Picture) -> dict[Frame, Box]:
    """Returns the box in each frame that starts the longest path, and so is in its first row."""
    targets: dict[Box, list[Box]] = {box: [] for box in picture.boxes}
    for arrow in picture.arrows:
        if not arrow.is_back:
            targets[arrow.source].append(arrow.target)
    length: dict[Box, int] = {}
    for box in walk.postorder(picture.boxes, targets.__getitem__):
        length[box] = 1 + max((length.get(target, 0) for target in targets[box]), default=0)
    firsts: dict[Frame, Box] = {}
    for frame in reversed(picture.frames()):
        boxes = (item if isinstance(item, Box) else firsts[item] for item in frame.contents)
        firsts[frame] = max(boxes, key=length.__getitem__)
    return firsts


def _title_lines(frame: Frame) -> list[Line]:
    """Returns the lines of a frame's title, which are short because it stands beside a box."""
    repeated = frame.copies > 1
    name = _broken(formatting.clip_start(frame.title.strip() or "/", 60))
    lines = [Line(part, 12 if repeated else 13, palette.FRAME_TEXT, not repeated) for part in name]
    if repeated:
        lines.insert(0, Line(f"×{frame.copies:,} {frame.remark}", 14, palette.ACCENT, True))
    remarks = _broken(frame.caveat if repeated else frame.remark)
    return [*lines, *(Line(part, 11, palette.FRAME_TEXT) for part in remarks)]


def _broken(text: str) -> list[str]:
    """Breaks a long title into lines, after a slash, a comma, a semicolon or an ellipsis."""
    lines: list[str] = []
    for part in re.split(r"(?<=/)|(?<=[,;…] )", text):
        if lines and len(lines[-1]) + len(part) <= _TITLE_WIDTH:
            lines[-1] += part
        else:
            lines.append(part)
    return [line.strip() for line in lines if line.strip()]
