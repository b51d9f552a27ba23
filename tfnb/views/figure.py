"""A notebook's output that has a diagram in it."""

import json
from collections.abc import Callable

from tfnb.display import Displayable, MimeBundle
from tfnb.errors import TfnbError
from tfnb.views import markup, words

_MAX_BYTES = 950_000
MAX_ROWS = 100
MAX_TEXT = 30_000


def with_diagram(make: Callable[[], Displayable], above: str, below: str, text: str) -> MimeBundle:
    """Puts a diagram between other parts, giving up detail until the whole is small enough."""
    from tfnb.views.diagram.api import Diagram

    try:
        drawing, notes = make(), list[str]()
        assert isinstance(drawing, Diagram)
        for _ in range(12):
            for with_still in (True, False):
                picture = markup.picture(
                    drawing.svg, drawing._drawn.width, drawing._start(), with_still=with_still
                )
                said = " ".join([*notes, *drawing.notes])
                html = markup.page(
                    above, picture, markup.legend(drawing.legend), markup.note(said), below
                )
                result = {
                    "text/html": html,
                    "image/svg+xml": drawing.svg,
                    "text/plain": words.clip(text + str(drawing), MAX_TEXT),
                }
                if len(json.dumps(result)) <= _MAX_BYTES:
                    return result
            drawing = drawing._halved()
            notes = ["Reduced to keep the notebook small; .save() writes the diagram as asked."]
        raise TfnbError("the diagram is too large for a notebook")
    except TfnbError as error:
        reason = f"No diagram: {error}"
        html = markup.page(above, markup.note(reason), below)
        return {"text/html": html, "text/plain": words.clip(text, MAX_TEXT) + reason}
