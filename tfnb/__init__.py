"""A workbench for TensorFlow graphs that needs no TensorFlow.

`dir(tfnb)` lists the public API, and `help(tfnb.run)` describes one function. In a notebook,
`%load_ext tfnb` adds the `%tfgraph` magics.
"""

from typing import Any as _Any

import lazy_loader as _lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)


def load_ipython_extension(shell: _Any) -> None:
    """Registers the magics. `%load_ext tfnb` calls this."""
    from tfnb.magics import register

    register(shell)
