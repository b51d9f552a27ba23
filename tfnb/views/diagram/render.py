"""Turns DOT source into SVG and PNG."""

import atexit
import re
from collections.abc import Sequence
from typing import NamedTuple

from tfnb.views.diagram import glimpses
from tfnb.views.diagram.layout_process import LayoutProcess
from tfnb.views.diagram.picture import Thumbnail

# The largest side of a bitmap that Cairo can make, with room to spare.
_LARGEST_PNG = 30_000


class Svg(NamedTuple):
    """A diagram that has been laid out.

    `centres` holds the centre of each box by its id, in pixels from the top left.
    """

    text: str
    width: float
    height: float
    centres: dict[str, tuple[float, float]]


worker = LayoutProcess()
atexit.register(worker.stop)


def svg(dot: str, thumbnails: Sequence[Thumbnail] = ()) -> Svg:
    """Lays out DOT source as compact SVG that can be put into a page."""
    text = worker.draw(dot, "svg").decode()
    text = text[text.index("<svg") :]
    size = re.search(r'width="(\d+)pt" height="(\d+)pt"', text)
    shift = re.search(r"translate\(([-\d.]+) ([-\d.]+)\)", text)
    assert size and shift
    centres = {
        name: (float(x) + float(shift[1]), float(y) + float(shift[2]))
        for name, x, y in re.findall(
            r'(?s)<title>(n\d+)</title>.*?<text[^>]*? x="([-\d.]+)" y="([-\d.]+)"', text
        )
    }
    # One point becomes one pixel, so that text has the size it was given.
    text = text.replace(size[0], f'width="{size[1]}" height="{size[2]}"', 1)
    # Titles and ids are our generated names: they would show as tooltips, and clash on a page.
    text = re.sub(r"(?s)<!--.*?-->\n|<title>.*?</title>\n", "", text)
    text = re.sub(r'<g id="[^"]*"', "<g", text)
    # What every piece of text repeats is said once.
    if font := re.search(r' font-family="[^"]*"', text):
        text = text.replace(font[0], "").replace("<svg", f"<svg{font[0]}", 1)
    text = text.replace('<text xml:space="preserve" text-anchor="start"', "<text")
    return Svg(glimpses.in_svg(text, thumbnails), int(size[1]), int(size[2]), centres)


def png(dot: str, longest_side: float, thumbnails: Sequence[Thumbnail] = ()) -> bytes:
    """Lays out DOT source as PNG, at 144 dpi or as much as `longest_side`, in points, allows."""
    drawn = worker.draw(dot, "png", min(144, int(72 * _LARGEST_PNG / longest_side)))
    return (
        glimpses.in_png(drawn, worker.draw(dot, "svg").decode(), thumbnails)
        if thumbnails
        else drawn
    )
