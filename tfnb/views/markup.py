"""Builds pieces of HTML that need no script. Every string from a graph goes through `escape`."""

import base64
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from tfnb.views import formatting
from tfnb.views.diagram import palette
from tfnb.views.formatting import escape

_SMALLEST_SCALE = 0.85
# These classes stop MathJax from typesetting names with dollar signs in them.
_NO_MATH = "tex2jax_ignore mathjax_ignore"
_PAGE = f'<div class="tfnb {_NO_MATH}">'


@cache
def _style() -> str:
    return Path(__file__).with_name("style.css").read_text(encoding="utf-8")


def page(*parts: str) -> str:
    """Wraps pieces of HTML in one element, with the style sheet."""
    body = "".join(parts)
    return f"{_PAGE}<style>{_style()}</style>{body}</div>"


def is_page(html: str) -> bool:
    """Returns whether some HTML was made by `page`, as that of every result is."""
    return html.startswith(_PAGE)


def title(name: str, remark: str) -> str:
    """Returns a heading: a name in bold, and a remark beside it."""
    return (
        f'<div class="tfnb-title"><b>{escape(formatting.clip_start(name, 200))}</b> '
        f'<span class="tfnb-soft">{escape(remark)}</span></div>'
    )


def fields(rows: Iterable[tuple[str, list[str]]]) -> str:
    """Returns a list of labels, each with its lines of text beside it."""
    cells = (
        f'<i class="tfnb-soft">{escape(label)}</i> <span>{"<br>".join(map(escape, lines))}</span>'
        "<br>"
        for label, lines in rows
    )
    return f'<div class="tfnb-facts">{"".join(cells)}</div>'


def note(text: str) -> str:
    """Returns a paragraph of muted text."""
    return f'<div class="tfnb-note tfnb-soft">{escape(formatting.abridge(text, 2000))}</div>'


def _escape_lines(text: str) -> str:
    return "\n".join(map(escape, text.split("\n")))


def collapsible(label: str, text: str) -> str:
    """Returns a long text that is collapsed until its label is clicked."""
    return f"<details><summary>{escape(label)}</summary><pre>{_escape_lines(text)}</pre></details>"


def code(text: str) -> str:
    """Returns lines of code, which one click selects."""
    style = "white-space:pre-wrap;font-family:monospace"
    return f'<div class="tfnb-code {_NO_MATH}" style="{style}">{_escape_lines(text)}</div>'


def _cell(text: str) -> str:
    """Returns a table cell.

    A long one may wrap, so that it does not push the other columns out of sight.
    """
    return ('<td class="tfnb-long">' if len(text) > 40 else "<td>") + f"{escape(text)}</td>"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Returns a table in a scrolling frame."""
    head = "".join(f"<th>{escape(name)}</th>" for name in header)
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows)
    return (
        '<div class="tfnb-frame tfnb-rows" style="overflow:auto;max-height:260px">'
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def picture(svg: str, width: float, start: tuple[float, float], *, with_image: bool) -> str:
    """Returns a diagram in a scrolling frame, shrunk to fit only while its text stays readable.

    A notebook that is not trusted loses its `<svg>` and `<style>` elements. So the live picture is
    hidden until the style sheet shows it, and the same style sheet hides its fallback: a static
    image with `with_image`, and else a line of advice.
    """
    min_width = width * _SMALLEST_SCALE
    live = (
        '<div class="tfnb-frame tfnb-live" style="display:none" tabindex="0">'
        f'<div class="tfnb-canvas" style="max-width:{width:.0f}px;min-width:{min_width:.0f}px">'
        f"{svg}"
        f'<div class="tfnb-start" style="left:{start[0]:.1%};top:{start[1]:.1%}"></div>'
        "</div></div>"
    )
    fallback = "Trust this notebook, or run the cell again, to see the diagram."
    if with_image:
        fallback = (
            f'<img alt="Diagram of the graph" src="{_data_url(svg)}" '
            f'style="max-width:{width:.0f}px">'
        )
    return f'{live}<div class="tfnb-still" style="overflow:auto;max-height:820px">{fallback}</div>'


def image(svg: str) -> str:
    """Returns a diagram as an image in a scrolling frame, which shows even without trust."""
    return (
        '<div class="tfnb-frame" style="overflow:auto;max-height:620px;text-align:center">'
        f'<img alt="Diagram of the graph" src="{_data_url(svg)}" style="max-width:100%"></div>'
    )


def _data_url(svg: str) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def figure(svg: str) -> str:
    """Returns a plot that shrinks with the page, with a static fallback as `picture` has."""
    return (
        f'<div class="tfnb-figure tfnb-live" style="display:none">{svg}</div>'
        f'<div class="tfnb-still"><img alt="Plot" src="{_data_url(svg)}"></div>'
    )


def _chip_style(entry: tuple[str, str]) -> str:
    if isinstance(entry, palette.Stroke):
        return f"border:2px solid {entry[1]}"
    return f"background-color:{entry[1]};color:{palette.INK}"


def legend(entries: Iterable[tuple[str, str]]) -> str:
    """Returns a row of coloured labels, from pairs of label and colour."""
    chips = (
        f'<span style="{_chip_style(entry)}">{escape(formatting.clip(entry[0], 60))}</span> '
        for entry in entries
    )
    return f'<div class="tfnb-legend">{"".join(chips)}</div>'
