"""Defines the form for `readiness`, with the further steps that `hexagon` has."""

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
from tfnb.model.resolver import Names
from tfnb.rewrite.passes.keep_float import float_nodes
from tfnb.targets.hexagon import api, request
from tfnb.targets.hexagon.prepare import Preparation, prepare_for_hexagon
from tfnb.targets.hexagon.readiness import EXPERIMENTAL_BUILD, PASSES
from tfnb.targets.report import Readiness
from tfnb.widgets.fields import Field, button, checkbox, row, set_visible
from tfnb.widgets.form import Form, call, flags, heading
from tfnb.widgets.labels import LabelSpelling
from tfnb.widgets.readiness_report import Steps
from tfnb.widgets.target_form import REFUSED_NODES, TargetForm

_PREPARE = "Prepare the float model"
_LABELS = {
    "labels": "Labels",
    "keep_float": "Keep in float",
    "prepare_for_hexagon": _PREPARE,
    "hexagon_readiness": REFUSED_NODES,
    EXPERIMENTAL_BUILD: "Experimental ops",
}


class ReadinessForm(TargetForm):
    """A form that checks a model for any target. For the DSP it also prepares and rewrites it."""

    def __init__(
        self, title: str, model: Model | None, target: str, inputs: Names, outputs: Names
    ) -> None:
        super().__init__(title, target, _LABELS, inputs, outputs)
        # Preparing runs the passes that a cure names. Afterwards it is no cure any more.
        self._unprepared = LabelSpelling(
            {**self._spelling.labels, **dict.fromkeys(PASSES, _PREPARE)}
        )
        # The DSP's last report, so that typing in a field that only preparing reads checks nothing.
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
        self._steps = Steps(self._spelling)
        self._for_dsp = [
            row(self._experimental, self._strict),
            row(self._samples, self._labels, self._kept),
            row(self._prepare, self._rewrite),
        ]
        self._lay_out(
            heading("Readiness", "See what a target would refuse, and cure it"),
            model,
            above=[row(self._target), self._shapes, self._for_dsp[0]],
            below=[
                *(self._report, *self._for_dsp[1:], row(self._cure)),
                *(self._message, self._save_row, self._code, self._steps),
            ],
        )

    @property
    def _is_for_dsp(self) -> bool:
        return bool(self._target.value == "hexagon")

    def _file_name(self, target: str, graph: Graph) -> str:
        return "hexagon.pb" if target == "hexagon" else super()._file_name(target, graph)

    def _start(self, graph: Graph) -> None:
        """Shows the target's controls, and fills in the inputs and outputs that were left out."""
        super()._start(graph)
        self._assessed = None
        self._shapes.set_default_batch(None if self._target.value == "tflite" else 1)
        for controls in self._for_dsp:
            set_visible(controls, self._is_for_dsp)
        set_visible(self._cure, not self._is_for_dsp)
        given = [field.value for field in self._ends.values()]
        try:
            found = [",".join(listed) for listed in request.ends(graph, *given)]
        except TfnbError:  # The update that follows shows it beside its field.
            return
        for field, text in zip(self._ends.values(), found, strict=True):
            field.value = text
        if not any(given):
            self._usual_ends = found

    def _fed(self, graph: Graph, inputs: str, outputs: str) -> list[str]:
        if self._is_for_dsp:
            return request.ends(graph, inputs, outputs)[0]
        return super()._fed(graph, inputs, outputs)

    def _check(self, graph: Graph) -> Readiness | None:
        if not self._is_for_dsp:
            return super()._check(graph)
        shapes = self._shapes.read()
        if lacking := [name for name, dims in shapes.items() if dims is None or None in dims]:
            for name in lacking:
                self._shapes.ask(name, "The DSP needs every dimension, so fill this in", shapes)
            return None
        self._request["experimental"] = self._experimental.value
        if self._assessed is None or self._assessed[0] != self._request:
            with spelling.using(self._unprepared):
                self._assessed = self._request, api.hexagon_readiness(graph, **self._request)
        return self._assessed[1]

    def _update(self, graph: Graph) -> None:
        """Also withdraws a preparation, and offers the DSP's steps once there is a report."""
        self._prepared = None
        self._steps.show(())
        super()._update(graph)
        self._prepare.disabled = self._rewrite.disabled = not self._checked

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

    def _prepare_model(self) -> Preparation:
        """Prepares the model as it was loaded, as the printed code does, and shows how it went."""
        assert self._model and self._as_loaded
        graph, options = self._model.graph, self._preparing()
        samples = self._samples.load()
        with self._labels.reporting_errors():
            split_labels(graph, samples, options.get("labels"))
        with self._kept.reporting_errors():
            float_nodes(graph, names.listed(self._kept.value))
        arguments = {**self._request, **options, "samples": samples}
        prepared = prepare_for_hexagon(self._as_loaded.graph, **arguments)
        self._report.show(prepared.readiness, prepared)
        self._steps.show(prepared.steps)
        return prepared

    def _on_prepare(self) -> None:
        self._on_change()
        with self._message.working("Folding, quantizing and comparing"):
            self._prepared = self._prepare_model()
        self._show_code()

    def _on_rewrite(self) -> None:
        """Rewrites the model, after preparing it if a field that is filled in calls for that."""
        assert self._as_loaded
        graph, strict = self._as_loaded.graph, self._strict.value
        reasons = [f'"{self._spelling.labels[name]}"' for name in self._preparing()]
        done = "Rewritten. It has not been tried on a DSP."
        if reasons and not self._prepared:
            done = f"Prepared first, to use {' and '.join(reasons)}. {done}"
        self._set_result(None)
        with self._message.working("Rewriting", done):
            if reasons or self._prepared:
                self._prepared = self._prepared or self._prepare_model()
                self._set_result(self._prepared.rewrite(strict=strict))
            else:
                with spelling.using(self._unprepared):
                    self._set_result(api.hexagon(graph, **self._request, strict=strict))

    def _equivalent_code(self) -> tuple[str, list[str]]:
        if not (self._is_for_dsp and self._model and self._checked):
            return super()._equivalent_code()
        preparing, strict = self._preparing(), self._strict.value
        prepare = bool(self._prepared or preparing)
        if prepare:
            python = call("prepare_for_hexagon", [self._model.python], self._request | preparing)
            python += ".rewrite(strict=True)" if strict else ".rewrite()"
        else:
            python = call("hexagon", [self._model.python], self._request | {"strict": strict})
        options = {"output": self._path.value.strip(), **self._request}
        options |= {"strict": strict, "prepare": prepare, **preparing}
        return python, ["hexagon", self._model.shell, *flags(options)]


def readiness_form(
    model: Model | None = None, target: str = "tflite", inputs: Names = None, outputs: Names = None
) -> Form[Graph]:
    """Opens a form that shows what a target would refuse of a model, and applies the cures.

    The arguments are those of `readiness`. The target can be changed in the form.

    Returns:
        A `Form`, whose `result` becomes the cured model, or for Hexagon the rewritten one.

    Raises:
        TfnbError: The model cannot be loaded, or the target does not exist. Any other mistake is
            shown in the form.

    Example:
        >>> import tfnb
        >>> tfnb.readiness_form("digits", "xla")
        <Readiness form>
    """
    return ReadinessForm("Readiness", model, target, inputs, outputs)


def hexagon_form(
    model: Model | None = None, inputs: str | Iterable[str] = (), outputs: str | Iterable[str] = ()
) -> Form[Graph]:
    """Opens the readiness form for the DSP, where it also prepares a float model and rewrites it.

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
    return ReadinessForm("Hexagon", model, "hexagon", inputs, outputs)
