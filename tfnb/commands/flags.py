"""Spells the library's parameters as flags, and its functions as commands."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from tfnb.spelling import Spelling, flag, flag_words

# Any other command has the name of its function.
_COMMANDS = {
    "diagram": "draw",
    "export_html": "html",
    "export_op_table": "op-table",
    "hexagon_readiness": "hexagon --report",
    "load_checkpoint": "checkpoint",
    "nodes": "table",
    "prepare_for_hexagon": "hexagon --prepare",
    "replace_report": "replace --report",
    "tfcompile_config": "tfcompile-config",
}


@dataclass(frozen=True)
class FlagSpelling(Spelling):
    """The spelling of the shell and the magic. `prog` is `tfnb` or `%tfgraph`.

    `foreign` are the flags for loading and drawing a model that the running magic lacks, although
    the notes under its result may suggest them. They are spelt with the line that does take them.

    >>> FlagSpelling("tfnb").arguments({"input_shapes": {"x": [1, 4]}, "prepare": True})
    '--input_shape x=1,4 --prepare'
    """

    prog: str
    foreign: frozenset[str] = frozenset()

    def parameter(self, name: str, of: str | None = None) -> str:
        """Returns the flag for a parameter."""
        return self._with_command(flag(name), [name])

    def arguments(self, values: Mapping[str, Any]) -> str:
        """Returns flags with their values, quoted for a shell."""
        return self._with_command(shlex.join(flag_words(values)), values)

    def function(self, name: str) -> str:
        """Returns the command that calls a function."""
        return f"`{self.prog} {_COMMANDS.get(name, name)}`"

    def _with_command(self, flags: str, names: Iterable[str]) -> str:
        is_foreign = not self.foreign.isdisjoint(map(flag, names))
        return f"`{self.prog} MODEL {flags}`" if is_foreign else flags
