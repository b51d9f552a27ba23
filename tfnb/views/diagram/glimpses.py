"""Writes the values of a run into labels, and puts their thumbnails into the finished picture.

Graphviz reads pictures only from files. So a label keeps a thumbnail's room with a cell that is all
but transparent, and whose colour is the thumbnail's number.
"""

import base64
import io
import re
from collections.abc import Sequence

from tfnb.views import formatting
from tfnb.views.diagram import palette
from tfnb.views.diagram.dot_text import Line, cell, grid
from tfnb.views.diagram.picture import Glimpse, Thumbnail

_PLACE = re.compile(r'<polygon fill="#fe(\w{4})" fill-opacity="0\.00\d+"[^>]* points="([^"]*)"/>')
_BLANK = "#00000000"
_GAP = '<TD WIDTH="4"></TD>'


def on_arrow(glimpse: Glimpse, thumbnails: list[Thumbnail], port: str) -> str:
    """Returns an arrow's label: any thumbnail, and beside it the port's name and the text."""
    name = Line(formatting.clip(port, 24), 11, palette.FRAME_TEXT)
    cells = [cell(name, "LEFT")] * bool(port) + _text_cells(glimpse, palette.FRAME_TEXT, "LEFT")
    text = f"<TD>{grid([one] for one in cells)}</TD>"
    picture = _thumbnail_cells(glimpse, thumbnails)
    return f"<{grid([[_GAP, *picture, *[_GAP] * len(picture), text]])}>"


def in_box(glimpse: Glimpse, thumbnails: list[Thumbnail]) -> list[str]:
    """Returns cells to go one below another in a box's label."""
    centred = (
        f"<TD>{grid([[_GAP, one, _GAP]])}</TD>" for one in _thumbnail_cells(glimpse, thumbnails)
    )
    return [*centred, *_text_cells(glimpse, palette.INK, "CENTER")]


def _text_cells(glimpse: Glimpse, ink: str, align: str) -> list[str]:
    lines = [(Line(text, 11, ink), align, "") for text in glimpse.facts]
    lines.append((Line(glimpse.value, 12, palette.INK, is_bold=True), "CENTER", palette.VALUE))
    cells = []
    for line, side, fill in lines:
        if letters := line.text and max(glimpse.room, len(line.text)):
            wide = line._replace(room=round(letters * line.size * 0.56) + 6)
            is_hidden = glimpse.is_hidden
            cells.append(
                cell(wide._replace(text=" "), side) if is_hidden else cell(wide, side, fill)
            )
    return cells


def _thumbnail_cells(glimpse: Glimpse, thumbnails: list[Thumbnail]) -> list[str]:
    """Returns the cell that keeps the room for a glimpse's thumbnail, if it has one."""
    if (picture := glimpse.thumbnail) is None:
        return []
    colour = _BLANK if glimpse.is_hidden else f"#fe{thumbnails.index(picture):04x}01"
    size = f'FIXEDSIZE="TRUE" WIDTH="{picture.width}" HEIGHT="{picture.height}"'
    return [f'<TD {size} BGCOLOR="{colour}"></TD>']


def image_element(url: str, x: float, y: float, width: float, height: float) -> str:
    """Returns an SVG image that fills a rectangle, and whose pixels stay sharp."""
    return (
        f'<image x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}" href="{url}" '
        'preserveAspectRatio="none" style="image-rendering:pixelated"/>'
    )


def _place(found: re.Match[str], thumbnails: Sequence[Thumbnail]) -> tuple[Thumbnail, float, float]:
    """Returns the thumbnail that a cell stands for, and the cell's top left corner."""
    xs, ys = zip(*(map(float, point.split(",")) for point in found[2].split()), strict=True)
    return thumbnails[int(found[1], 16)], min(xs), min(ys)


def in_svg(svg: str, thumbnails: Sequence[Thumbnail]) -> str:
    """Returns a diagram with its thumbnails in place of the cells that kept their room."""

    def image(found: re.Match[str]) -> str:
        picture, x, y = _place(found, thumbnails)
        return image_element(picture.url, x, y, picture.width, picture.height)

    return _PLACE.sub(image, svg) if thumbnails else svg


def in_png(png: bytes, svg: str, thumbnails: Sequence[Thumbnail]) -> bytes:
    """Returns a PNG with its thumbnails, whose places are read from Graphviz's SVG of the same."""
    from PIL import Image, PngImagePlugin

    # `Image.open` would take a large diagram for an attack.
    whole, file = PngImagePlugin.PngImageFile(io.BytesIO(png)).convert("RGB"), io.BytesIO()
    sizes = re.search(r'(?s)width="(\d+)pt".*?translate\(([-\d.]+) ([-\d.]+)\)', svg)
    assert sizes
    zoom, left, top = whole.width / int(sizes[1]), float(sizes[2]), float(sizes[3])
    for picture, x, y in (_place(found, thumbnails) for found in _PLACE.finditer(svg)):
        small = Image.open(io.BytesIO(base64.b64decode(picture.url.partition(",")[2])))
        size = max(round(picture.width * zoom), 1), max(round(picture.height * zoom), 1)
        corner = round((x + left) * zoom), round((y + top) * zoom)
        whole.paste(small.convert("RGB").resize(size, Image.Resampling.NEAREST), corner)
    whole.save(file, "png")
    return file.getvalue()
