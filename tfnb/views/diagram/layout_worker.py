"""Lays out diagrams with Graphviz, as the script of the child process that `render` starts.

Each request on stdin is a JSON line of DOT, a format and a resolution.

An answer is a JSON line of a size and an error, and then that many bytes.
"""

import json
import sys

import pygraphviz


def _draw(dot: str, form: str, dpi: int) -> bytes:
    graph = pygraphviz.AGraph(string=dot)
    if dpi:
        graph.graph_attr.update(bgcolor="white", dpi=str(dpi))
    try:
        return bytes(graph.draw(format=form, prog="dot"))
    finally:
        graph.close()


if __name__ == "__main__":
    # The first text that is measured loads the fonts, which had better not wait for a request.
    _draw("digraph { a [fontname=Helvetica] }", "svg", 0)
    for line in sys.stdin.buffer:
        try:
            data, error = _draw(*json.loads(line)), ""
        except (OSError, ValueError) as failure:
            data, error = b"", str(failure) or type(failure).__name__
        sys.stdout.buffer.write(json.dumps([len(data), error]).encode() + b"\n" + data)
        sys.stdout.buffer.flush()
