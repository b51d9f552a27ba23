"""Defines what the readiness form does for any target: check a model, and apply the cures."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import ipywidgets as w

from tfnb.analysis.inference import infer
from tfnb.analysis.shape_advice import input_name
from tfnb.core.graph import Graph
from tfnb.errors import listing, warn
from tfnb.model.resolver import Names, Resolver
from tfnb.targets import TARGETS, cures
from tfnb.targets.api import readiness, target_named
from tfnb.targets.report import Readiness
from tfnb.widgets.fields import Field, button
from tfnb.widgets.form import call, flags
from tfnb.widgets.readiness_report import Report
from tfnb.widgets.rewrite_form import RewriteForm

REFUSED_NODES = "Refused nodes"


class TargetForm(RewriteForm):
    """A form with a choice of target, its report, and a button that runs the passes which cure."""

    def __init__(
        self, title: str, target: str, labels: Mapping[str, str], inputs: Names, outputs: Names
    ) -> None:
        target_named(target)
        super().__init__(title, self._file_name(target, Graph()), labels, inputs, outputs)
        choice = w.Dropdown(
            options=[(title, name) for name, title in TARGETS.items()], value=target
        )
        self._target = Field("Target", choice, self._on_target).add_class("tfnb-target")
        self._report = Report(self._viewer, REFUSED_NODES)
        self._cure = button("Apply the cures", self._on_cure, primary=True)
        # The arguments that the fields last gave. They count only while there is a report on them.
        self._request: dict[str, Any] = {}
        self._checked: Readiness | None = None
        # What the form itself has put in the fields, which thus asks for nothing special.
        self._usual_ends: list[str] = []
        self._usual_file: str = self._path.value

    def _file_name(self, target: str, graph: Graph) -> str:
        """Returns the name that Save offers."""
        return cures.result_name(graph.origin.saved_model is not None)

    def _on_target(self) -> None:
        """Starts again for another target, with the names that the fields hold."""
        if self._model:
            with self._filling():
                self._start(self._model.graph)

    def _start(self, graph: Graph) -> None:
        """Offers a file name that suits the model and the target, unless one has been typed."""
        if self._path.value == self._usual_file:
            self._path.value = self._usual_file = self._file_name(self._target.value, graph)

    def _fed(self, graph: Graph, inputs: str, outputs: str) -> list[str]:
        """Returns the tensors that the target is fed, each of which gets a field for its shape."""
        return Resolver(graph).inputs(inputs or None)

    def _read_request(self, graph: Graph) -> dict[str, Any]:
        """Returns the arguments that the fields give, less those that are the model's own.

        If a field is wrong, it shows the error beside that field and raises.
        """
        ends = {side: field.value for side, field in self._ends.items()}
        with self._ends["outputs"].reporting_errors():
            Resolver(graph).outputs(ends["outputs"])
        with self._ends["inputs"].reporting_errors():
            self._shapes.offer(graph, self._fed(graph, **ends))
        stated = infer(graph).top
        typed = self._shapes.read().items()
        shapes = {input_name(graph, name): d for name, d in typed if d != stated[name].dims}
        is_usual = list(ends.values()) == self._usual_ends
        return {**({} if is_usual else ends), "input_shapes": shapes}

    def _check(self, graph: Graph) -> Readiness | None:
        """Returns the target's report on `_request`, or None after asking for what it lacks."""
        assert self._as_loaded
        return self._named(readiness(self._as_loaded.graph, self._target.value, **self._request))

    def _update(self, graph: Graph) -> None:
        """Checks the model as the fields now stand, and shows the report."""
        self._checked = None
        with self._message.working("Checking each node"):
            self._request = self._read_request(graph)
            self._checked = self._check(graph)
            if self._checked:
                self._report.show(self._checked)
        if not self._checked:
            self._report.show_unchecked(graph)
        self._cure.disabled = not (self._checked and self._checked.passes)

    def _named(self, found: Readiness) -> Readiness:
        """Returns a report whose commands name the model and the file as the form does."""
        assert self._model and found.request
        request = replace(found.request, model=self._model.shell, result=self._path.value.strip())
        return replace(found, request=request)

    def _on_cure(self) -> None:
        """Runs the passes that the report names, and shows the report on their result."""
        assert self._as_loaded and self._checked and self._checked.request
        self._set_result(None)
        request, passes = self._checked.request, self._checked.passes
        with self._message.working("Applying the cures", "Applied. This report is on the result."):
            cured = cures.apply(self._as_loaded.graph, request, passes)
            after = readiness(cured, self._target.value, request.inputs, request.outputs)
            if declined := [
                b.node for b in after.blockers if b.passes and set(b.passes) <= set(passes)
            ]:
                warn(f"the passes have not cured {listing(declined)}; the command below says why")
            self._report.show(replace(after, request=None))
            self._set_result(cured)
        self._show_code()

    def _equivalent_code(self) -> tuple[str, list[str]]:
        if not (self._model and self._checked):
            return "", []
        arguments = {"target": self._target.value, **self._request}
        python = call("readiness", [self._model.python], arguments)
        return python, ["readiness", self._model.shell, *flags(arguments)]

    def _show_code(self) -> None:
        """Shows the code that repeats the check or, once there is a result, the cures."""
        if not (self._model and self._checked and self._checked.request) or self.result is None:
            super()._show_code()
            return
        checked, python = self._named(self._checked), self._model.python
        assert checked.request
        for function, arguments in cures.calls(checked.request, checked.passes):
            python = call(function, [python], arguments)
        self._set_code(python, " && ".join(checked.commands))
