"""Defines the form for `hexagon`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import ipywidgets as w

from tfnb import spelling
from tfnb.compare.samples import split_labels
from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError
from tfnb.model.load import Model
from tfnb.model.resolver import Resolver
from tfnb.rewrite.passes.keep_float import float_nodes
from tfnb.targets.hexagon import api, request
from tfnb.targets.hexagon.prepare import Preparation, prepare_for_hexagon
from tfnb.targets.hexagon.readiness import EXPERIMENTAL_BUILD, PASSES
from tfnb.targets.report import Readiness
from tfnb.widgets.fields import Field, button, checkbox, row
from tfnb.widgets.form import Form, call, flags, heading
from tfnb.widgets.hexagon_report import Report, Steps
from tfnb.widgets.labels import LabelSpelling
from tfnb.widgets.rewrite_form import RewriteForm

_PREPARE = "Prepare the float model"
_LABELS = {
    "labels": "Labels",
    "keep_float": "Keep in float",
    "prepare_for_hexagon": _PREPARE,
    "hexagon_readiness": "Refused nodes",
    EXPERIMENTAL_BUILD: "Experimental ops",
}


class HexagonForm(RewriteForm):
    """A form that checks a graph for the DSP, and on request prepares and rewrites it."""

    def __init__(self, model: Model | None, inputs: str, outputs: str) -> None:
        super().__init__("Hexagon", "hexagon.pb", _LABELS, inputs, outputs)
        # Preparing runs the passes that a cure names. Afterwards it is no cure any more.
        self._unprepared = LabelSpelling(
            {**self._spelling.labels, **dict.fromkeys(PASSES, _PREPARE)}
        )
        self._shapes.default_batch = 1
        # The arguments that the fields give, or nothing while one is wrong or incomplete.
        self._request: dict[str, Any] = {}
        self._assessed: tuple[dict[str, Any], Readiness] | None = None
        self._prepared: Preparation | None = None
        self._experimental = checkbox(_LABELS[EXPERIMENTAL_BUILD])
        self._experimental.observe(lambda _: self._on_change(), "value")
        self._strict = checkbox("Refuse blockers")
        self._strict.observe(lambda _: self._on_strict(), "value")
        key = w.Text(placeholder="optional: the samples' array of classes")
        self._labels = Field(_LABELS["labels"], key, self._on_change).add_class("tfnb-labels")
        layers = w.Text(placeholder="optional: nodes or scopes")
        self._kept = Field(_LABELS["keep_float"], layers, self._on_change).add_class("tfnb-kept")
        self._prepare = button(_PREPARE, self._on_prepare)
        self._rewrite = button("Rewrite", self._on_rewrite, primary=True)
        self._report = Report(self._viewer, _LABELS["hexagon_readiness"])
        self._steps = Steps(self._spelling)
        self._lay_out(
            heading("Hexagon", "Rewrite a graph for the DSP"),
            model,
            above=[self._shapes, row(self._experimental, self._strict)],
            below=[
                self._report,
                row(self._samples, self._labels, self._kept),
                row(self._prepare, self._rewrite),
                *(self._message, self._save_row, self._code, self._steps),
            ],
        )

    def _start(self, graph: Graph) -> None:
        """Fills in the inputs and outputs that were left out."""
        self._assessed = None
        try:
            found = request.ends(graph, *(field.value for field in self._ends.values()))
        except TfnbError:  # The update that follows shows it beside its field.
            return
        for field, listed in zip(self._ends.values(), found, strict=True):
            field.value = ",".join(listed)

    def _read_request(self, graph: Graph) -> dict[str, Any]:
        """Returns the arguments that the fields give, or nothing after asking for an open shape.

        If a field is wrong, it shows the error beside that field and raises.
        """
        with self._ends["outputs"].reporting_errors():
            outputs = Resolver(graph).outputs(self._ends["outputs"].value)
        with self._ends["inputs"].reporting_errors():
            inputs, outputs = request.ends(graph, self._ends["inputs"].value, outputs)
        self._shapes.offer(graph, inputs)
        shapes = self._shapes.read()
        lacking = [name for name, dims in shapes.items() if dims is None or None in dims]
        for name in lacking:
            self._shapes.ask(name, "The DSP needs every dimension, so fill this in", shapes)
        ends = {"inputs": ",".join(inputs), "outputs": ",".join(outputs)}
        options = {"input_shapes": shapes, "experimental": self._experimental.value}
        return {} if lacking else ends | options

    def _update(self, graph: Graph) -> None:
        """Checks the graph for the DSP as the fields now stand, and shows the report."""
        self._request, self._prepared = {}, None
        self._steps.show(())
        with self._message.working("Checking each node"), spelling.using(self._unprepared):
            if wanted := self._read_request(graph):
                if self._assessed is None or self._assessed[0] != wanted:
                    self._assessed = wanted, api.hexagon_readiness(graph, **wanted)
                self._report.show(self._assessed[1])
                self._request = wanted
        if not self._request:
            self._report.show_unchecked(graph)
        self._prepare.disabled = self._rewrite.disabled = not self._request

    def _on_strict(self) -> None:
        """Withdraws the result, but keeps a preparation, which does not depend on this choice."""
        if self._prepared:
            self._set_result(None)
            self._show_code()
        else:
            self._on_change()

    def _preparing(self) -> dict[str, str]:
        """Returns what is filled in of the fields that only preparing reads, by parameter."""
        fields = {"samples": self._samples, "labels": self._labels, "keep_float": self._kept}
        return {name: text for name, field in fields.items() if (text := field.value.strip())}

    def _prepare_model(self, graph: Graph) -> Preparation:
        """Prepares the model, and shows how that went."""
        options = self._preparing()
        samples = self._samples.load()
        with self._labels.reporting_errors():
            split_labels(graph, samples, options.get("labels"))
        with self._kept.reporting_errors():
            float_nodes(graph, names.listed(self._kept.value))
        arguments = {**self._request, **options, "samples": samples}
        prepared = prepare_for_hexagon(graph, **arguments)
        self._report.show(prepared.readiness, prepared)
        self._steps.show(prepared.steps)
        return prepared

    def _on_prepare(self) -> None:
        assert self._model
        self._on_change()
        with self._message.working("Folding, quantizing and comparing"):
            self._prepared = self._prepare_model(self._model.graph)
        self._show_code()

    def _on_rewrite(self) -> None:
        """Rewrites the model, after preparing it if a field that is filled in calls for that."""
        assert self._model
        graph, strict = self._model.graph, self._strict.value
        reasons = [f'"{self._spelling.labels[name]}"' for name in self._preparing()]
        done = "Rewritten. It has not been tried on a DSP."
        if reasons and not self._prepared:
            done = f"Prepared first, to use {' and '.join(reasons)}. {done}"
        self._set_result(None)
        with self._message.working("Rewriting", done):
            if reasons or self._prepared:
                self._prepared = self._prepared or self._prepare_model(graph)
                self._set_result(self._prepared.rewrite(strict=strict))
            else:
                with spelling.using(self._unprepared):
                    self._set_result(api.hexagon(graph, **self._request, strict=strict))

    def _equivalent_code(self) -> tuple[str, list[str]]:
        if not (self._model and self._request):
            return "", []
        preparing, strict = self._preparing(), self._strict.value
        prepare = bool(self._prepared or preparing)
        if prepare:
            python = call("prepare_for_hexagon", [self._model.python], self._request | preparing)
            python += ".rewrite(strict=True)" if strict else ".rewrite()"
        else:
            python = call("hexagon", [self._model.python], self._request | {"strict": strict})
        options = {"output": self._path.value.strip(), **self._request}
        sized = [
            f"--input_shape={name}={','.join(map(str, dims))}"
            for name, dims in options.pop("input_shapes").items()
        ]
        options |= {"strict": strict, "prepare": prepare, **preparing}
        return python, ["hexagon", self._model.shell, *flags(options), *sized]


def hexagon_form(
    model: Model | None = None, inputs: str | Iterable[str] = (), outputs: str | Iterable[str] = ()
) -> Form[Graph]:
    """Opens a form that shows what the DSP would refuse, prepares a float model, and rewrites it.

    The arguments are those of `hexagon`. What they leave open is filled in from the graph.

    Returns:
        A `Form`, whose `result` becomes the rewritten graph.

    Raises:
        TfnbError: The model cannot be loaded. Any other mistake is shown in the form.

    Example:
        >>> import tfnb
        >>> tfnb.hexagon_form("digits")
        <Hexagon form>
    """
    return HexagonForm(model, ",".join(names.listed(inputs)), ",".join(names.listed(outputs)))
