"""Shows a `Diagram`."""

from tfnb.views.diagram.api import Diagram
from tfnb.views.view import View


def view(diagram: Diagram) -> View:
    """Returns the picture alone, with its outline as the plain text."""
    return View(draw=lambda: diagram, text=(), has_outline=True)
