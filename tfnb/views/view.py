"""Describes what is shown of a result, and lays that out as text or as a notebook's output."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfnb import spelling
from tfnb.display import MimeBundle
from tfnb.errors import TfnbError
from tfnb.views import formatting, markup

if TYPE_CHECKING:
    from tfnb.views.diagram.api import Diagram

# Each is a label, with the lines that go beside it. One without lines is left out.
Fields = Sequence[tuple[str, Sequence[str]]]

# A notebook's output stays under a megabyte, whatever the model.
_MAX_BYTES = 950_000
_MAX_TEXT = 30_000
_MAX_TABLE_TEXT = 60_000
_MAX_ROWS = 1000
_MAX_LINES = 100
# A longer table may scroll in its frame, and many browsers hide the scroll bar.
_ROWS_IN_SIGHT = 7


@dataclass(frozen=True)
class View:
    """The parts of a result's display, from top to bottom. All text is plain, and escaped here.

    Attributes:
        title: What the result is about, such as the model's name.
        remark: A few words beside the title, such as a verdict.
        fields: Pairs of a label and its lines.
        figure: A plot as SVG, which is shown only in a notebook.
        draw: Makes the diagram, which is done only for a notebook.
        header: The names of the table's columns.
        rows: The table's cells.
        note: A line under the table.
        folded: A label, and a long text that opens from it.
        text: The lines of plain text, where the title, the fields and the table do not suit.
        has_outline: Whether the plain text in a notebook ends with the diagram's outline.
        label_width: The width of the fields' labels in plain text.
    """

    title: str = ""
    remark: str = ""
    fields: Fields = ()
    draw: "Callable[[], Diagram] | None" = None
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    note: str = ""
    folded: tuple[str, str] | None = None
    text: Sequence[str] | None = None
    has_outline: bool = False
    label_width: int = 15
    figure: str = ""

    def as_text(self) -> str:
        """Returns the whole view as plain text, without its diagram."""
        if self.text is not None:
            return "\n".join(map(formatting.printable, self.text))
        lines = [f"{self.title}: {self.remark}"]
        for label, values in self.fields:
            labels = [label, *[""] * len(values)]
            lines += [f"  {a:<{self.label_width}}{b}" for a, b in zip(labels, values, strict=False)]
        if self.rows:
            lines += ["", *formatting.align_columns([self.header, *self.rows])]
        return "\n".join(map(formatting.printable, lines))

    def as_bundle(self) -> MimeBundle:
        """Returns the view as a notebook's output, which says where it is cut short."""
        if self.draw is None:
            return self._bundle("", "")
        try:
            return self._with_diagram(self.draw())
        except TfnbError as error:
            reason = f"No diagram: {error}"
            return self._bundle(markup.note(reason), reason)

    def as_html(self, picture: str = "") -> str:
        """Returns the view as HTML, with `picture` in the diagram's place."""
        fields = [(label, _clip_lines(lines)) for label, lines in self.fields if lines]
        return markup.page(
            markup.title(self.title, self.remark) if self.title else "",
            markup.fields(fields) if fields else "",
            markup.figure(self.figure) if self.figure else "",
            picture,
            self._table() if self.rows else "",
            markup.note(self.note) if self.note else "",
            markup.collapsible(self.folded[0], formatting.abridge(self.folded[1], 10 * _MAX_TEXT))
            if self.folded
            else "",
        )

    def _table(self) -> str:
        """Returns the table as HTML, cut short with a note if it is too large."""
        shown, room = [], _MAX_TABLE_TEXT
        for row in self.rows[:_MAX_ROWS]:
            shown.append([formatting.abridge(cell, 300) for cell in row])
            room -= sum(map(len, shown[-1]))
            if room < 0:
                break
        html = markup.table(self.header, shown)
        if len(shown) < len(self.rows):
            html += markup.note(f"The first {len(shown):,} of {len(self.rows):,} rows are shown.")
        elif len(shown) > _ROWS_IN_SIGHT and not self.note:
            html += markup.note(f"{len(shown):,} rows in all.")
        return html

    def _bundle(self, picture: str, outline: str) -> MimeBundle:
        """Returns the HTML and plain-text forms, given the diagram as HTML and as an outline."""
        text = "\n\n".join(filter(None, [self.as_text(), outline if self.has_outline else ""]))
        return {
            "text/html": self.as_html(picture),
            "text/plain": formatting.abridge(text, _MAX_TEXT),
        }

    def _with_diagram(self, diagram: "Diagram") -> MimeBundle:
        """Returns the output with a diagram, which gives up detail until the whole fits."""
        notes: list[str] = []
        for _ in range(12):
            for with_image in (True, False):
                picture = markup.picture(
                    diagram.svg,
                    diagram._layout.width,
                    diagram._start_position(),
                    with_image=with_image,
                )
                picture += markup.legend(diagram.legend)
                picture += markup.note(" ".join([*notes, *diagram.notes]))
                bundle = self._bundle(picture, str(diagram)) | {"image/svg+xml": diagram.svg}
                if len(json.dumps(bundle)) <= _MAX_BYTES:
                    return bundle
            diagram = diagram._with_half_the_boxes()
            advice = (
                "; .save() writes the diagram as asked" if spelling.has_diagram_options() else ""
            )
            notes = [f"Reduced to keep the notebook small{advice}."]
        raise TfnbError("the diagram is too large for a notebook")


def _clip_lines(lines: Sequence[str]) -> list[str]:
    return [formatting.abridge(line, 600) for line in formatting.first_lines(lines, _MAX_LINES)]
