"""Builds a picture's SVG from top to bottom.

Text is mid-grey and all else is opaque, so that one picture suits any theme.
"""

import base64
import io
import textwrap

import numpy as np
from PIL import Image

from tfnb.core.dtypes import Array
from tfnb.views import formatting
from tfnb.views.diagram.glimpses import image_element
from tfnb.views.diagram.palette import FRAME_TEXT
from tfnb.views.pictures.scale import (
    LEVELS,
    NAN_COLOUR,
    OFF_COLOUR,
    Scale,
    hex_colour,
    numbers_apart,
)

LETTER = 6.1
LINE = 15
GRID = "#8896a866"
_MAX_LOSSLESS_PIXELS = 128 * 128


def data_url(pixels: Array) -> str:
    """Returns colours as a PNG, or as a JPEG if they are those of a large photograph."""
    picture, file, kind = Image.fromarray(np.ascontiguousarray(pixels)), io.BytesIO(), "png"
    if picture.getcolors(256):
        picture = picture.convert("P", palette=Image.Palette.ADAPTIVE)
    elif picture.width * picture.height > _MAX_LOSSLESS_PIXELS:
        kind = "jpeg"
    picture.save(file, kind, quality=88)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


class Canvas:
    """A picture of some width that grows downwards. Each `y` is measured from `top`."""

    def __init__(self, width: int) -> None:
        self.width, self.top = width, 0.0
        self._parts: list[str] = []

    def text(
        self, x: float, y: float, text: str, anchor: str = "start", colour: str = FRAME_TEXT
    ) -> None:
        """Writes text, whose baseline is at `y`."""
        place = f'x="{x:.1f}" y="{self.top + y:.1f}" text-anchor="{anchor}"'
        if text:
            self._parts.append(f'<text {place} fill="{colour}">{formatting.escape(text)}</text>')

    def rect(self, x: float, y: float, width: float, height: float, fill: str) -> None:
        """Fills a rectangle."""
        size = f'width="{width:.1f}" height="{height:.1f}"'
        self._parts.append(f'<rect x="{x:.1f}" y="{self.top + y:.1f}" {size} fill="{fill}"/>')

    def line(self, xs: Array, ys: Array, colour: str) -> None:
        """Joins some points."""
        points = " ".join(f"{x:.1f},{self.top + y:.1f}" for x, y in zip(xs, ys, strict=True))
        style = f'fill="none" stroke="{colour}" stroke-width="1.3" stroke-linejoin="round"'
        self._parts.append(f'<polyline points="{points}" {style}/>')

    def image(self, x: float, y: float, width: float, height: float, pixels: Array) -> None:
        """Stretches colours over a rectangle, with a faint outline to part them from the page."""
        self.rect(x - 0.6, y - 0.6, width + 1.2, height + 1.2, GRID)
        place = (round(v, 1) for v in (x, self.top + y, width, height))
        self._parts.append(image_element(data_url(pixels), *place))

    def paragraph(self, text: str) -> None:
        """Writes lines of text, and moves on below them."""
        for line in textwrap.wrap(text, int(self.width / LETTER) + 4):
            self.text(0, 11, line)
            self.top += LINE

    def colour_bar(self, scale: Scale, values: Array, unit: str = "") -> None:
        """Draws a scale with the colours of any of some values that are off it, and moves on."""
        width, steps = min(self.width - 84, 240), np.linspace(0, 1, LEVELS)
        self.image(
            1, 7, width, 9, scale.colours(scale.low * (1 - steps) + scale.high * steps)[None]
        )
        low, middle, high = numbers_apart(scale.low, scale.low / 2 + scale.high / 2, scale.high)
        if scale.is_clipped:
            low, high = f"≤ {low}" if scale.low < 0 else low, f"≥ {high}"
        self.text(1, 28, low)
        self.text(1 + width / 2, 28, middle, "middle")
        self.text(1 + width, 28, high + unit, "end")
        keys = (
            (np.isnan(values), NAN_COLOUR, "NaN"),
            (scale.is_off(values), OFF_COLOUR, scale.off_label),
        )
        for at, (_, colour, label) in enumerate(key for key in keys if key[0].any()):
            self.rect(width + 14, 7 + 12 * at, 9, 9, hex_colour(colour))
            self.text(width + 27, 16 + 12 * at, label)
        self.top += 33

    def svg(self, label: str) -> str:
        """Returns the picture, with a label for screen readers."""
        width, height = self.width, round(self.top) + 2
        label, content = formatting.escape(label), "".join(self._parts)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
            f'width="{width}" height="{height}" role="img" aria-label="{label}" '
            f'font-family="Helvetica, Arial, sans-serif" font-size="11">{content}</svg>'
        )
