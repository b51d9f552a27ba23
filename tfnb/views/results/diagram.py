"""Shows a `Diagram`."""

from tfnb.views.diagram.api import Diagram
from tfnb.views.view import View


def view(diagram: Diagram) -> View:
    return View(draw=lambda: diagram, text=(), has_outline=True)
