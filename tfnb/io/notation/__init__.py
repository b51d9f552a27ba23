"""Reads the short notation, which has Python's syntax. It is parsed and never executed.

`docs/notation.md` describes it.
"""

import ast
import re
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from tfnb.core.graph import Graph
from tfnb.errors import TfnbError
from tfnb.io.notation.mistakes import NotationError
from tfnb.io.notation.statements import read_graph
from tfnb.io.text import point_at


def read(text: str, variables: Mapping[str, Any], label: str, first_line: int = 1) -> Graph:
    """Returns the graph that a text describes, or raises an error that points at the mistake."""
    with parsed(text, label, first_line) as statements:
        return read_graph(statements, variables).with_origin(label=label)


@contextmanager
def parsed(text: str, label: str, first_line: int = 1) -> Iterator[list[ast.stmt]]:
    """Gives a text's statements to a block, and makes its errors point at the mistake."""
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    text = "\n" * (first_line - 1) + textwrap.dedent(text)
    lines = [*text.split("\n"), ""]
    try:
        yield ast.parse(text).body
    except SyntaxError as error:
        line, column = min(error.lineno or first_line, len(lines)), error.offset or 1
        raise TfnbError(point_at(label, lines, line, column, error.msg)) from None
    except NotationError as mistake:
        line = mistake.where.lineno
        column = len(lines[line - 1].encode()[: mistake.where.col_offset].decode()) + 1
        raise TfnbError(point_at(label, lines, line, column, mistake.reason)) from None
    except (RecursionError, MemoryError):
        raise TfnbError(f"{label} is nested too deeply to read") from None
    except (ValueError, OverflowError) as error:
        raise TfnbError(f"{label}: {error}") from None
