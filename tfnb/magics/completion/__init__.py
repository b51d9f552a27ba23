"""Completes `%tfgraph` lines and `%%tfgraph` cells when Tab is pressed."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from IPython.core.completer import Completion
from IPython.core.interactiveshell import InteractiveShell

from tfnb.magics import pattern_cell
from tfnb.magics.completion.cell import complete_cell
from tfnb.magics.completion.line import complete_line
from tfnb.magics.completion.matches import Matches

# The arguments up to the cursor, which a backslash may continue over several lines.
_LINE = re.compile(r"^[ \t]*(?:[\w.,\[\] ]+=[ \t]*)?%tfgraph[ \t]((?:\\\n|.)*)\Z", re.MULTILINE)
_REST_OF_LINE = re.compile(r"(?:\\\n|.)*")
_CELL = re.compile(r"\s*%%tfgraph(?=\s)")


def install(shell: InteractiveShell) -> None:
    """Makes a shell ask us first, and offer nothing of its own in the magics.

    IPython's hooks would not do: they add Python's names to ours, always in IPython 7 and whenever
    we have none in later versions. So this wraps the two methods that front ends call.
    """
    completer: Any = shell.Completer
    usual_completions, usual_complete = completer.completions, completer.complete

    def completions(text: str, offset: int) -> Iterator[Completion]:
        if (found := find(text, offset, shell.user_ns)) is None:
            yield from usual_completions(text, offset)
            return
        for match, kind in found.kinds.items():
            yield Completion(offset - found.replaced, offset, match, type=kind)

    def complete(text: Any = None, line_buffer: Any = None, cursor_pos: Any = None) -> Any:
        line = line_buffer or text or ""
        offset = len(line) if cursor_pos is None else cursor_pos
        if (found := find(line, offset, shell.user_ns)) is None:
            return usual_complete(text, line_buffer, cursor_pos)
        return line[offset - found.replaced : offset], list(found.kinds)

    completer.completions, completer.complete = completions, complete


def find(text: str, offset: int, variables: Mapping[str, Any]) -> Matches | None:
    """Returns the matches at a place in a cell, or None if that place holds Python."""
    before, after = text[:offset], text[offset:]
    if magic := _CELL.match(before):
        typed = before[magic.end() :]
        if (word := re.fullmatch(r" +(\w+) .*", typed)) and word[1] in pattern_cell.COMMANDS:
            rest = _REST_OF_LINE.findall(after)[0]
            return complete_line(typed, rest, variables, pattern_cell.COMMANDS)
        return complete_cell(typed, after, variables)
    # IPython evaluates `{expression}` and `$name` before the magic sees them.
    if (line := _LINE.search(before)) and not re.search(r"(\{[^}]*|\$[\w.]*)\Z", line[1]):
        return complete_line(line[1], _REST_OF_LINE.findall(after)[0], variables)
    return None
