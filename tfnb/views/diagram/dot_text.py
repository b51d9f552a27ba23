"""Writes lines of text as the HTML labels of Graphviz's DOT language."""

from collections.abc import Iterable
from typing import NamedTuple

from tfnb.views import formatting


def escape(text: str) -> str:
    """Escapes text for an HTML label, where Graphviz still expands sequences such as `\\N`."""
    return formatting.escape(text).replace("\\", "\\\\")


class Line(NamedTuple):
    """One line of text in a label, with its font, and any `room` in points that it must take."""

    text: str
    size: int
    colour: str
    is_bold: bool = False
    room: int = 0

    @property
    def width(self) -> int:
        """Returns an estimate in points, since the fonts here may not be the reader's."""
        return self.room or round(len(self.text) * self.size * (0.58 if self.is_bold else 0.5))

    @property
    def height(self) -> int:
        """Returns the height in points."""
        return self.size + 4


def cell(line: Line, align: str, fill: str = "") -> str:
    """Returns the table cell for one line of a label, which is filled if it is given a colour."""
    text = f"<B>{escape(line.text)}</B>" if line.is_bold else escape(line.text)
    filled = fill and f' BGCOLOR="{fill}"'
    return (
        f'<TD ALIGN="{align}" WIDTH="{line.width}" HEIGHT="{line.height}"{filled}>'
        f'<FONT POINT-SIZE="{line.size}" COLOR="{line.colour}">{text}</FONT></TD>'
    )


def table(lines: Iterable[Line], align: str, more: Iterable[str] = ()) -> str:
    """Returns an HTML label with a row for each line that is not blank, and for `more` cells."""
    cells = [*(cell(line, align) for line in lines if line.text.strip()), *more]
    return f"<{grid([one] for one in cells)}>"


def grid(rows: Iterable[Iterable[str]]) -> str:
    """Returns a table of cells, with no borders."""
    body = "".join(f"<TR>{''.join(cells)}</TR>" for cells in rows)
    return f'<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="1">{body}</TABLE>'
