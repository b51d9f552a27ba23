"""`export_html`, which writes a model as a page to share."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tfnb import spelling
from tfnb.analysis.summary import summary
from tfnb.compare.diff import Diff, diff
from tfnb.compare.samples import Samples
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError, warn
from tfnb.io import atomic
from tfnb.io.class_names import ClassNames
from tfnb.model.choose import shapes_for
from tfnb.model.flat import offered
from tfnb.model.load import Model, load
from tfnb.model.resolver import InputShapes
from tfnb.runtime.feeds import Feeds, loaded_feeds
from tfnb.tracing.api import trace
from tfnb.views import formatting, markup
from tfnb.views.explorer.navigator import Navigator
from tfnb.views.page.budget import Budget, as_json
from tfnb.views.page.content import content
from tfnb.views.page.document import document
from tfnb.views.results import diff as diff_view
from tfnb.views.results import summary as summary_view
from tfnb.views.results import trace as trace_view
from tfnb.views.view import View

MAX_BYTES = 5_000_000
# For the keys of the data, and the note on what is left out.
_SPARE_BYTES = 20_000
_ALWAYS_LEFT_OUT = (
    "This page has the overview, whose groups do not open. It holds no more of a weight than its "
    "statistics, a few of its elements and, for a convolution, a picture."
)


class _ForReaders(spelling.Spelling):
    """The spelling for a page's readers, who cannot ask for another diagram."""

    has_diagram_options = False


def export_html(
    model: Model,
    path: str | os.PathLike[str],
    *,
    against: Model | None = None,
    feeds: Feeds = None,
    samples: Samples = None,
    labels: ClassNames = None,
    input_shapes: InputShapes | None = None,
    signature: str | None = None,
) -> Path:
    """Writes one HTML file that shows a model, and needs no Python and no network.

    It has the summary, the overview with pan, zoom, search and a details panel, and sortable
    tables. It is under 5 MB. If something has to be left out for that, a warning and the page say
    what.

    Args:
        model: A `Graph`, a path, an example's name, or anything else that `load` takes.
        path: Where to write, ending in `.html`.
        against: An earlier model. It adds the diff from that one, and how far the results differ.
        feeds: Adds the values of a run on these, as `trace` takes them. `{}` is random inputs.
        samples: The inputs to compare the two on, as for `diff`. By default they are the feeds, or
            else random.
        labels: The classes' names, as for `trace`.
        input_shapes: As for `shapes`.
        signature: Which of a SavedModel's.

    Returns:
        The path that was written.

    Raises:
        TfnbError: A model cannot be loaded or drawn, it cannot run on the feeds, or the file cannot
            be written.

    Example:
        >>> import tfnb
        >>> tfnb.export_html("digits_eight_bit", "report.html", against="digits").name
        'report.html'
    """
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise TfnbError(f"a page is written as HTML, so end {path} in .html")
    if samples is not None and against is None:
        option = spelling.parameter("against")
        raise TfnbError(f"samples are for comparing two models, so give the other with {option}")
    stored = load(model)
    graph, above = load(stored, signature=signature), [summary_view.view(summary(stored))]
    navigator = Navigator(graph, shapes_for(graph, input_shapes), as_stored=False)
    if feeds is not None:
        feeds = loaded_feeds(feeds, graph)
        traced = trace(graph, feeds, labels=labels, input_shapes=input_shapes)
        navigator.show_trace(traced)
        above.append(View("Run", fields=trace_view.fields(traced)))
    changes, below = None, [markup.page(markup.note(_ALWAYS_LEFT_OUT))]
    if against is not None:
        before = load(against)
        before = load(before, signature=signature if offered(before) else None)
        proof = {"samples": samples} if samples is not None else {"feeds": feeds or None}
        changes, shown = _compared(before, graph, proof, input_shapes)
        with spelling.using(_ForReaders()):
            below.append(f"<h2>Changes</h2>{shown.as_bundle()['text/html']}")
    title, head = graph.origin.label, [view.as_html() for view in above]
    budget = Budget(MAX_BYTES - _SPARE_BYTES - len(document(title, head, below, "").encode()))
    data = as_json(content(navigator, changes, budget))
    if budget.notes:
        cut = f"to stay under {formatting.size(MAX_BYTES)}, the page leaves out "
        warn(cut := cut + "; ".join(budget.notes))
        head.append(f'<p class="tfnb-remark">{formatting.escape(cut[0].upper() + cut[1:])}.</p>')
    return atomic.write(path, [document(title, head, below, data).encode()])


def _compared(
    before: Graph, after: Graph, proof: Mapping[str, Any], input_shapes: InputShapes | None
) -> tuple[Diff, View]:
    """Returns a diff and its view, with the proof or else the reason that there is none."""
    try:
        found = diff(before, after, run=True, input_shapes=input_shapes, **proof)
        lacking = []
    except TfnbError as error:
        found, lacking = diff(before, after, input_shapes=input_shapes), [str(error)]
        warn(f"the page has a diff but no proof: {error}")
    shown = diff_view.view(found)
    return found, replace(shown, fields=[*shown.fields, ("Not proved", lacking)], rows=())
