"""Defines the picture of a tensor's values."""

import os
from pathlib import Path

import numpy as np

from tfnb.display import MimeBundle
from tfnb.errors import TfnbError, choices, counted
from tfnb.runtime.statistics import Tally
from tfnb.views import formatting, markup
from tfnb.views.pictures.canvas import Canvas
from tfnb.views.pictures.kinds import KINDS, kind_for
from tfnb.views.pictures.part import Part
from tfnb.views.pictures.scale import number, numbers_apart, percent
from tfnb.views.pictures.subject import Subject
from tfnb.views.plot import save_svg

WIDTH = 640


class TensorPlot:
    """A picture of a tensor's values, as `tfnb.show` and `Trace.show` return it.

    Attributes:
        kind: Which kind of picture it is, such as `"feature maps"`.
        caption: The tensor's name, shape and range, and what the picture leaves out.
        svg: The picture as SVG text, with a transparent background.
    """

    def __init__(
        self,
        subject: Subject,
        kind: str | None = None,
        sample: int | None = None,
        channel: int | None = None,
        *,
        width: int = WIDTH,
        title: str | None = None,
    ) -> None:
        """`title` stands above the picture in place of the tensor's name."""
        self.kind = (
            _checked(subject, kind) if kind else kind_for(subject, width, channel is not None)
        )
        self._part = part = Part(subject, sample, channel)
        canvas, title = Canvas(width), subject.name if title is None else title
        facts = [formatting.clip_start(title, 200), subject.description, *_figures(subject)]
        canvas.paragraph(heading := " · ".join(filter(None, facts)))
        canvas.top += 3
        with np.errstate(all="ignore"):
            KINDS[self.kind](canvas, part)
        remarks = [*part.chosen(), *part.remarks]
        if subject.array.dtype.kind == "c":
            remarks.append("complex values count by magnitude")
        said = "; ".join(dict.fromkeys(remarks))
        canvas.top += 2
        canvas.paragraph(said := said and f"{said[0].upper()}{said[1:]}.")
        self.caption = "\n".join(filter(None, [heading, said]))
        self.svg = canvas.svg(f"{self.kind}: {heading}")

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Writes the picture to an `.svg` file, and returns its path."""
        return save_svg(self.svg, path)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> MimeBundle:
        html = markup.page(markup.figure(self.svg))
        return {"text/html": html, "image/svg+xml": self.svg, "text/plain": str(self)}

    def __str__(self) -> str:
        return "\n".join(map(formatting.printable, self.caption.split("\n")))

    def __repr__(self) -> str:
        return f"<TensorPlot: {self.kind}>"


def _checked(subject: Subject, kind: str) -> str:
    """Returns a kind that a user has named, or raises if the tensor cannot be drawn so."""
    kind = str(kind).lower().replace("_", " ").replace("-", " ")
    if kind not in KINDS:
        raise TfnbError(f"there is no kind of picture {kind!r}{choices(kind, KINDS)}")
    if kind != "numbers" and (subject.array.dtype == object or subject.array.size < 2):
        raise TfnbError(f"a tensor of {subject.description} can be shown only as numbers")
    return kind


def _figures(subject: Subject) -> list[str]:
    """Returns the range, the mean and the zeros of a whole tensor, and what is not finite."""
    tally = Tally.of(subject.array)
    if tally.count < 2:
        return []
    figures = [range_text(tally)]
    if tally.min < tally.max:
        figures.append(f"mean {_unless_tiny(tally, tally.mean, number(tally.mean))}")
    if 0 < tally.zeros < tally.count:
        figures.append(f"{percent(tally.sparsity)} zeros")
    if 0 < tally.nans < tally.count:
        figures.append(counted(tally.nans, "NaN"))
    if tally.infinities:
        figures.append(f"{tally.infinities:,} infinite")
    return figures


def range_text(tally: Tally) -> str:
    """Returns the least and the greatest of some values."""
    low, high = numbers_apart(tally.min, tally.max)
    low, high = _unless_tiny(tally, tally.min, low), _unless_tiny(tally, tally.max, high)
    return f"{low} to {high}" if tally.min < tally.max else f"all {low}"


def _unless_tiny(tally: Tally, value: float, text: str) -> str:
    """Returns a figure's text, or `≈0` if it is no more than rounding beside the largest value."""
    return "≈0" if 0 < abs(value) < min(max(-tally.min, tally.max), 1) * 1e-6 else text
