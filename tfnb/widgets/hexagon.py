"""Defines the form for `hexagon`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import ipywidgets as w

from tfnb.analysis.inference import infer
from tfnb.analysis.shape_advice import suggest_shape
from tfnb.compare.diff import diff
from tfnb.compare.samples import load_samples, split_labels
from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.core.shape import Shape
from tfnb.model.load import Model
from tfnb.model.resolver import Resolver
from tfnb.rewrite.passes.keep_float import float_nodes
from tfnb.targets.hexagon import api, request
from tfnb.targets.hexagon.prepare import Preparation, prepare_for_hexagon
from tfnb.targets.hexagon.readiness import Readiness
from tfnb.views.results import preparation as preparation_view
from tfnb.views.results import readiness as readiness_view
from tfnb.widgets.fields import Field, NamesField, button, checkbox, row
from tfnb.widgets.form import Form, as_html, call, flags, heading
from tfnb.widgets.named_model import NamedModel, named_model
from tfnb.widgets.opener import Opener
from tfnb.widgets.viewer import Viewer

_LABELS = {
    "inputs": "Inputs",
    "outputs": "Outputs",
    "input_shapes": "Shape",
    "samples": "Samples",
    "labels": "Labels",
    "keep_float": "Keep in float",
    "prepare_for_hexagon": "Prepare the float model",
}


class HexagonForm(Form[Graph]):
    """A form that checks a graph for the DSP, and on request prepares and rewrites it."""

    def __init__(self, model: Model | None, inputs: str, outputs: str) -> None:
        super().__init__("Hexagon", "hexagon.pb", _LABELS)
        self._model: NamedModel | None = None
        self._prepared: Preparation | None = None
        self._is_filling = self._is_valid = False
        self._inputs = NamesField(_LABELS["inputs"], inputs, self._assess).add_class("tfnb-inputs")
        self._outputs = NamesField(_LABELS["outputs"], outputs, self._assess).add_class(
            "tfnb-outputs"
        )
        self._shapes: dict[str, Field] = {}
        self._shape_row = row()
        self._experimental, self._strict = checkbox("Experimental ops"), checkbox("Refuse blockers")
        self._experimental.observe(lambda _: self._assess(), "value")
        self._strict.observe(lambda _: self._clear_result(), "value")
        path = w.Text(placeholder="optional: an .npz of typical inputs", continuous_update=False)
        self._samples = Field(_LABELS["samples"], path, self._assess)
        key = w.Text(placeholder="optional: the samples' array of classes", continuous_update=False)
        self._labels = Field(_LABELS["labels"], key, self._assess).add_class("tfnb-labels")
        layers = w.Text(placeholder="optional: nodes or scopes", continuous_update=False)
        self._kept = Field(_LABELS["keep_float"], layers, self._assess).add_class("tfnb-kept")
        self._prepare = button(_LABELS["prepare_for_hexagon"], self._prepare_model)
        self._rewrite = button("Rewrite", self._on_rewrite, primary=True)
        self._step = Field("Step", w.Dropdown(), self._show_step).add_class("tfnb-step")
        self._viewer, self._report, self._change = Viewer(420), w.HTML(), w.HTML()
        self._head = [heading("Hexagon", "Rewrite a graph for the DSP")]
        if model is None:
            self._head.append(Opener(lambda opened: self._open(opened, "", "")))
            self.children = [*self._head, self._viewer]
        else:
            self._open(named_model(model), inputs, outputs)

    def _open(self, opened: NamedModel, inputs: str, outputs: str) -> None:
        opened = opened.for_rewriting(inputs, outputs)
        self._model, self._is_filling, self._shapes = opened, True, {}
        with self._message.working("Looking for inputs and outputs"):
            inputs, outputs = map(",".join, request.ends(opened.graph, inputs, outputs))
        for field, value in ((self._inputs, inputs), (self._outputs, outputs)):
            field.graph, field.value = opened.graph, value
        self._is_filling = False
        self._display(opened.graph, "family")
        self._assess()
        self.children = [
            *self._head,
            *(row(self._inputs, self._outputs), self._shape_row),
            row(self._experimental, self._strict),
            *(self._viewer, self._report),
            row(self._samples, self._labels, self._kept),
            row(self._prepare, self._rewrite),
            *(self._message, self._save_row, self._code, self._step, self._change),
        ]

    def _display(self, graph: Graph, colors: Any) -> None:
        """Shows a graph in the viewer, or only recolours it if it is shown already."""
        self._viewer.colors = colors
        if self._viewer.navigator and self._viewer.navigator.locations[0].graph is graph:
            self._viewer.refresh()
        else:
            self._viewer.show(graph, as_stored=bool(graph.library))

    def _shape_field(self, graph: Graph, name: str) -> Field:
        """Returns the field for an input's shape, which is made when first needed.

        The graph decides the dtype. An open batch size starts as 1.
        """
        if name not in self._shapes:
            info = infer(graph).top[name]
            dims = [dim or ("?" if at else 1) for at, dim in enumerate(info.dims or ())]
            example = ",".join(map(str, suggest_shape(graph, name) or ()))
            hint = f"such as {example}" if example else "empty is a scalar"
            text = w.Text(",".join(map(str, dims)), placeholder=hint)
            field = Field(f"Shape of {name} ({info.dtype})", text, self._assess)
            self._shapes[name] = field.add_class("tfnb-shape")
        return self._shapes[name]

    def _read_fields(self) -> tuple[list[str], list[str], dict[str, Any]]:
        """Returns the inputs, outputs and input shapes that the fields give.

        If a field is wrong, it shows the error beside that field and raises.
        """
        assert self._model
        graph, shapes = self._model.graph, {}
        inputs, outputs = names.listed(self._inputs.value), names.listed(self._outputs.value)
        with self._outputs.reporting_errors():
            outputs = Resolver(graph).outputs(outputs)
        with self._inputs.reporting_errors():
            inputs, outputs = request.ends(graph, inputs, outputs)
        self._shape_row.children = [self._shape_field(graph, name) for name in inputs]
        for name in inputs:
            with self._shapes[name].reporting_errors():
                shapes[name] = Shape.parse(self._shapes[name].value).dims
                request.request(graph, [name], [name], {(name, 0): Shape(shapes[name])})
        return inputs, outputs, shapes

    def _clear_result(self) -> None:
        self._set_result(None)
        self._show_code()

    def _assess(self) -> None:
        """Checks the graph for the DSP as the fields now stand, and shows the report."""
        if self._is_filling or self._model is None:
            return
        self._prepared, self._is_valid = None, False
        self._step.control.options, self._step.layout.display = (), "none"
        self._report.value = self._change.value = ""
        for field in (
            self._inputs,
            self._outputs,
            self._samples,
            self._labels,
            self._kept,
            *self._shapes.values(),
        ):
            field.message.note()
        with self._message.working("Checking each node"):
            ends, experimental = self._read_fields(), self._experimental.value
            self._show_readiness(
                api.hexagon_readiness(self._model.graph, *ends, experimental=experimental)
            )
            self._is_valid = True
        self._prepare.disabled = self._rewrite.disabled = not self._is_valid
        self._clear_result()

    def _show_readiness(self, readiness: Readiness, prepared: Preparation | None = None) -> None:
        verdict = preparation_view.verdict(prepared) if prepared else readiness.verdict
        view = replace(
            readiness_view.view(readiness),
            title=verdict[0].upper() + verdict[1:],
            remark="",
            fields=preparation_view.measurements(prepared) if prepared else (),
            figure=preparation_view.figure(prepared) if prepared else "",
        )
        self._report.value = view.as_html()
        self._display(readiness.graph, readiness_view.highlights(readiness))

    def _prepare_model(self) -> None:
        assert self._model
        with self._message.working("Folding, quantizing and comparing"):
            with self._samples.reporting_errors():
                samples = load_samples(self._samples.value.strip() or None)
            labels = self._labels.value.strip() or None
            with self._labels.reporting_errors():
                split_labels(self._model.graph, samples, labels)
            with self._kept.reporting_errors():
                float_nodes(self._model.graph, names.listed(self._kept.value))
            self._prepared = prepared = prepare_for_hexagon(
                self._model.graph,
                *self._read_fields(),
                experimental=self._experimental.value,
                samples=samples,
                labels=labels,
                keep_float=self._kept.value,
            )
            self._show_readiness(prepared.readiness, prepared)
            self._step.control.options = [
                (
                    f"{at + 1}. {step.transform}: {len(step.before):,} → {len(step.after):,} nodes",
                    at,
                )
                for at, step in enumerate(prepared.steps)
            ]
            self._step.layout.display = ""
            sizes = [abs(len(step.after) - len(step.before)) for step in prepared.steps]
            self._step.value = next((at for at, size in enumerate(sizes) if size), 0)
        self._clear_result()

    def _show_step(self) -> None:
        """Shows the diff of the chosen step of the preparation."""
        if self._prepared and self._step.value is not None:
            step = self._prepared.steps[self._step.value]
            with self._step.message.working("Comparing"):
                before, after = (
                    step.before.with_origin(label="before"),
                    step.after.with_origin(label="after"),
                )
                self._change.value = as_html(diff(before, after))

    def _on_rewrite(self) -> None:
        assert self._model
        options = {"experimental": self._experimental.value, "strict": self._strict.value}
        with self._message.working("Rewriting", "Rewritten. It has not been tried on a DSP."):
            if self._prepared:
                self._set_result(self._prepared.rewrite(strict=options["strict"]))
            else:
                self._set_result(api.hexagon(self._model.graph, *self._read_fields(), **options))

    def _equivalent_code(self) -> tuple[str, list[str]]:
        if not (self._model and self._is_valid):
            return "", []
        inputs, outputs, shapes = self._read_fields()
        ends = {"inputs": ",".join(inputs), "outputs": ",".join(outputs)}
        options = {"experimental": self._experimental.value, "strict": self._strict.value}
        if self._prepared:
            texts = {"samples": self._samples.value.strip(), "keep_float": self._kept.value.strip()}
            options |= {"prepare": True, **texts}
        sized = (
            f"--input_shape={name}={','.join(map(str, dims))}" for name, dims in shapes.items()
        )
        return (
            call("hexagon", [self._model.python], {**ends, "input_shapes": shapes, **options}),
            [
                "hexagon",
                self._model.shell,
                *flags({"output": self._path.value.strip(), **ends}),
                *sized,
                *flags(options),
                *flags({"labels": self._labels.value.strip() if self._prepared else ""}),
            ],
        )

    def _static_output(self) -> dict[str, str]:
        return self._viewer.still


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
