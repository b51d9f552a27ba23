"""Shows in the readiness form what a target would refuse, and what each step of preparing did."""

from collections.abc import Sequence
from typing import Any

import ipywidgets as w

from tfnb.compare.diff import diff
from tfnb.core.graph import Graph
from tfnb.errors import listing
from tfnb.rewrite.pipeline.runner import Step
from tfnb.spelling import Spelling
from tfnb.targets.hexagon.prepare import Preparation
from tfnb.targets.report import Readiness
from tfnb.views.results import preparation as preparation_view
from tfnb.views.results import readiness as readiness_view
from tfnb.views.view import View
from tfnb.widgets.fields import Field, set_visible
from tfnb.widgets.form import as_html
from tfnb.widgets.viewer import Viewer


class Report(w.HTML):  # type: ignore[misc]
    """The verdict and the blockers, which also colour the graph in a viewer.

    Nodes that are refused alike share a row. A list that opens from `list_label` names them all.
    """

    def __init__(self, viewer: Viewer, list_label: str) -> None:
        super().__init__()
        self._viewer, self._list_label = viewer, list_label

    def show(self, readiness: Readiness, prepared: Preparation | None = None) -> None:
        """Shows what the target would refuse, and for a prepared model its error and costs."""
        verdict = preparation_view.verdict(prepared) if prepared else readiness.verdict
        alike: dict[tuple[str, str, str], list[str]] = {}
        for blocker in readiness.blockers:
            alike.setdefault((blocker.op, blocker.reason, blocker.cure), []).append(blocker.node)
        every = "\n".join(f"{blocker.node}: {blocker.reason}" for blocker in readiness.blockers)
        is_name = " " not in readiness.judge  # A tool such as tfcompile keeps its own spelling.
        self.value = View(
            title=verdict if is_name else verdict[0].upper() + verdict[1:],
            fields=(
                preparation_view.measurements(prepared)
                if prepared
                else readiness_view.fields(readiness)
            ),
            figure=preparation_view.figure(prepared) if prepared else "",
            header=("nodes", "op", "reason", "cure"),
            rows=[(listing(nodes, limit=1), *why) for why, nodes in alike.items()],
            folded=(self._list_label, every) if every else None,
        ).as_html()
        self._draw(readiness.graph, readiness_view.highlights(readiness))

    def show_unchecked(self, graph: Graph) -> None:
        """Shows a graph in its usual colours, with no report."""
        self.value = ""
        self._draw(graph, "family")

    def _draw(self, graph: Graph, colors: Any) -> None:
        """Shows a graph in the viewer, or only recolours it if it is shown already."""
        self._viewer.colors = colors
        if self._viewer.navigator and self._viewer.navigator.locations[0].graph is graph:
            self._viewer.refresh()
        else:
            self._viewer.show(graph, as_stored=bool(graph.library))


class Steps(w.VBox):  # type: ignore[misc]
    """A choice among the steps of a preparation, and the diff of the chosen one."""

    def __init__(self, spelt_as: Spelling) -> None:
        self._steps: Sequence[Step] = ()
        self._choice = Field("Step", w.Dropdown(), self._show_chosen).add_class("tfnb-step")
        self._choice.message.spelling = spelt_as
        self._change = w.HTML()
        super().__init__([self._choice, self._change], _dom_classes=["tfnb-column"])

    def show(self, steps: Sequence[Step]) -> None:
        """Offers some steps, and chooses the first that adds or removes nodes."""
        self._steps, self._change.value = (), ""
        self._choice.control.options = [
            (f"{at + 1}. {step.transform}: {len(step.before):,} → {len(step.after):,} nodes", at)
            for at, step in enumerate(steps)
        ]
        set_visible(self, steps)
        if steps:
            resized = (at for at, step in enumerate(steps) if len(step.before) != len(step.after))
            self._choice.value = next(resized, 0)
            self._steps = steps
            self._show_chosen()

    def _show_chosen(self) -> None:
        if self._steps:
            step, self._change.value = self._steps[self._choice.value], ""
            with self._choice.message.working("Comparing"):
                before = step.before.with_origin(label="before")
                self._change.value = as_html(diff(before, step.after.with_origin(label="after")))
