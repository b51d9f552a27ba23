"""Defines the form for `fuse`."""

from __future__ import annotations

import json
from collections.abc import Iterable

import ipywidgets as w

from tfnb import spelling
from tfnb.compare.diff import diff
from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError, explaining_system_errors, warn
from tfnb.model.load import Model
from tfnb.rewrite.fusion.api import FusionPlan, plan_fusion
from tfnb.rewrite.fusion.custom_node import DEFAULT_OP, DefinitionError
from tfnb.rewrite.fusion.cut import Cut, CutError
from tfnb.views.explorer.navigator import Navigator
from tfnb.views.highlights import Highlights
from tfnb.views.results import fusion as plan_view
from tfnb.views.view import View
from tfnb.widgets.fields import Field, NamesField, button, checkbox, row
from tfnb.widgets.form import Form, as_html, call, flags, heading
from tfnb.widgets.named_model import NamedModel, named_model
from tfnb.widgets.opener import Opener
from tfnb.widgets.viewer import Viewer

_MAX_OP_BY_OP = 100
_LABELS = {
    "inputs": "Inputs",
    "outputs": "Outputs",
    "absorb_outputs": "Absorb the output nodes",
    "keep_weights": "Keep the weights",
}
_EXAMPLE = 'attr { key: "max_detections" value { i: 10 } }'


class FusionForm(Form[Graph]):
    """A form that plans a fusion again at each change, and applies it on request."""

    def __init__(self, model: Model | None, inputs: str, outputs: str, definition: str) -> None:
        super().__init__("Fusion", "fused.pb", _LABELS)
        self._model: NamedModel | None = None
        self._plan: FusionPlan | None = None
        self._suggested_cut: Cut | None = None
        self._is_filling = False
        self._ends = {
            side: NamesField(_LABELS[side], value, self._replan).add_class(f"tfnb-{side}")
            for side, value in (("inputs", inputs), ("outputs", outputs))
        }
        self._op = Field("Op", w.Text(placeholder=DEFAULT_OP), self._replan).add_class("tfnb-op")
        area = w.Textarea(definition, placeholder=_EXAMPLE, rows=2)
        self._attrs = Field("Attributes", area, self._replan).add_class("tfnb-attrs")
        self._absorb = checkbox(_LABELS["absorb_outputs"])
        self._keep = checkbox(_LABELS["keep_weights"])
        for box in (self._absorb, self._keep):
            box.observe(lambda _: self._replan(), "value")
        self._picking = w.ToggleButtons(
            options=[("Pick inputs", "inputs"), ("Pick outputs", "outputs"), ("Inspect", "")],
            tooltips=["A click adds a node, and another takes it off"] * 2
            + ["A click shows a node"],
            _dom_classes=["tfnb-auto"],
        )
        self._picking.observe(lambda _: self._set_picking(), "value")
        self._mend_button = button("Mend it", self._use_suggested_cut)
        self._apply = button("Apply", self._on_apply, primary=True)
        self._viewer, self._boundary, self._outcome = Viewer(420), w.HTML(), w.HTML()
        self._head = [heading("Fusion", "Replace a part of a graph with one custom op")]
        if model is None:
            self._head.append(Opener(self._open))
            self.children = [*self._head, self._viewer]
        else:
            self._open(named_model(model))

    def _open(self, opened: NamedModel) -> None:
        self._model = opened = opened.for_rewriting(*(f.value for f in self._ends.values()))
        # An overview opens loops and branches, inside which no cut can be made.
        as_stored = bool(opened.graph.library) or len(opened.graph) < _MAX_OP_BY_OP
        self._viewer.direction = "LR" if len(opened.graph) < _MAX_OP_BY_OP else "TB"
        self._viewer.navigator = Navigator(opened.graph, None, as_stored)
        for field in self._ends.values():
            field.graph = opened.graph
            field.offer()
        self._replan()
        self._set_picking()
        self.children = [
            *self._head,
            row(*self._ends.values()),
            row(self._picking, self._absorb, self._keep, self._mend_button),
            self._viewer,
            self._boundary,
            row(self._op, self._attrs),
            row(self._apply),
            *(self._message, self._save_row, self._code, self._outcome),
        ]

    def _set_picking(self) -> None:
        """Makes a click in the viewer either pick a node or inspect it, as is chosen."""
        self._viewer.pick = self._toggle_node if self._picking.value else None
        self._viewer.refresh()

    def _toggle_node(self, name: str) -> None:
        """Adds a clicked node to the inputs or outputs, or takes it off if it is listed."""
        field = self._ends[self._picking.value]
        listed = names.listed(field.value)
        toggled = [n for n in listed if n != name] if name in listed else [*listed, name]
        field.value = ",".join(toggled)

    def _use_suggested_cut(self) -> None:
        """Fills in the fields with the cut that the last error suggested."""
        if mend := self._suggested_cut:
            self._is_filling = True
            self._ends["inputs"].value = ",".join(mend.inputs)
            self._ends["outputs"].value = ",".join(mend.outputs)
            self._absorb.value, self._is_filling = mend.absorb, False
            self._replan()

    @property
    def _definition(self) -> str:
        """Returns the Op and Attributes fields as one NodeDef in text format."""
        op = self._op.value.strip()
        return " ".join(filter(None, [op and f"op: {json.dumps(op)}", self._attrs.value.strip()]))

    def _replan(self) -> None:
        """Plans the fusion from the fields, and shows the plan or what is wrong with it."""
        if self._is_filling or self._model is None:
            return
        self._plan = self._suggested_cut = None
        self._set_result(None)
        self._outcome.value = self._boundary.value = ""
        for message in (
            self._message,
            self._attrs.message,
            *(f.message for f in self._ends.values()),
        ):
            message.note()
        inputs, outputs = (names.listed(field.value) for field in self._ends.values())
        labels = {
            names.node_of(t): side
            for side, ts in (("input", inputs), ("output", outputs))
            for t in ts
        }
        highlights = Highlights(labels, plan_view.COLOURS, "kept")
        try:
            if inputs and outputs:
                with explaining_system_errors(), spelling.using(self._message.spelling):
                    self._plan = plan_fusion(
                        self._model.graph,
                        inputs,
                        outputs,
                        self._definition,
                        absorb_outputs=self._absorb.value,
                        keep_weights=self._keep.value,
                    )
                highlights = plan_view.highlights(self._plan)
                self._boundary.value = View(fields=plan_view.view(self._plan).fields).as_html()
        except CutError as error:
            self._suggested_cut = error.mend
            self._ends["inputs" if "inputs" in error.side else "outputs"].message.error(str(error))
        except TfnbError as error:
            (self._attrs.message if isinstance(error, DefinitionError) else self._message).error(
                str(error)
            )
        self._mend_button.layout.display = "" if self._suggested_cut else "none"
        self._apply.disabled = self._plan is None
        self._viewer.colors = highlights
        self._viewer.refresh()
        self._show_code()

    def _on_apply(self) -> None:
        """Fuses the graph, and shows its diff against the original."""
        assert self._plan and self._model
        plan, graph = self._plan, self._model.graph
        with self._message.working("Fusing, and running both graphs"):
            fused = plan.apply().with_origin(label="fused")
            self._set_result(fused)
            try:
                compared = diff(graph, fused, run=True, ops={plan.node.name: plan.kernel})
            except TfnbError as error:
                warn(f"The results were not compared: {error}")
                compared = diff(graph, fused)
            self._outcome.value = as_html(compared)

    def _equivalent_code(self) -> tuple[str, list[str]]:
        if self._model is None or self._plan is None:
            return "", []
        inputs, outputs = (",".join(names.listed(field.value)) for field in self._ends.values())
        options = {
            "op_definition": self._definition,
            "absorb_outputs": self._absorb.value,
            "keep_weights": self._keep.value,
        }
        files = {"input_graph": self._model.shell, "output_graph": self._path.value.strip()}
        return (
            call("fuse", [self._model.python, repr(inputs), repr(outputs)], options),
            ["fuse", *flags({**files, "inputs": inputs, "outputs": outputs, **options})],
        )

    def _static_output(self) -> dict[str, str]:
        return self._viewer.still


def fusion_form(
    model: Model | None = None,
    inputs: str | Iterable[str] = (),
    outputs: str | Iterable[str] = (),
    op_definition: str = "",
) -> Form[Graph]:
    """Opens a form in which to pick a region by clicking, fuse it, and see the proof.

    The arguments, which are those of `fuse`, fill in the fields. Without a model, it offers to open
    one.

    Returns:
        A `Form`, whose `result` becomes the fused graph.

    Raises:
        TfnbError: The model cannot be loaded. Any other mistake is shown in the form.

    Example:
        >>> import tfnb
        >>> print(tfnb.fusion_form("digits", "pool", "probabilities").python)
        tfnb.fuse('digits', 'pool', 'probabilities')
    """
    ends = (",".join(names.listed(given)) for given in (inputs, outputs))
    return FusionForm(model, next(ends), next(ends), op_definition)
