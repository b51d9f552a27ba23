"""Shows a `Checkpoint`, without reading its values."""

from tfnb.core.checkpoint import Checkpoint
from tfnb.core.shape import Shape
from tfnb.errors import counted
from tfnb.views.view import View


def view(checkpoint: Checkpoint) -> View:
    """Returns the name, dtype and shape of each tensor."""
    version = f", V{checkpoint.version}" if checkpoint.version else ""
    return View(
        checkpoint.name,
        counted(len(checkpoint), "tensor") + version,
        header=("name", "dtype", "shape"),
        rows=[(name, t.dtype, str(Shape(t.shape))) for name, t in checkpoint.tensors.items()],
        text=[repr(checkpoint)],
    )
