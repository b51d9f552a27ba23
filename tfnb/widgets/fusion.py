"""Defines the form for `fuse`."""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import ipywidgets as w

from tfnb import spelling
from tfnb.core import names
from tfnb.core.graph import Graph
from tfnb.errors import TfnbError, counted
from tfnb.model.choose import usual_model
from tfnb.model.load import Model
from tfnb.model.resolver import Names, Resolver
from tfnb.rewrite.fusion import locate, notes
from tfnb.rewrite.fusion.api import plan_fusion
from tfnb.rewrite.fusion.custom_node import DEFAULT_OP, DefinitionError
from tfnb.rewrite.fusion.cut import Cut, CutError
from tfnb.rewrite.fusion.levels import levels_of
from tfnb.rewrite.fusion.plan import FusionPlan
from tfnb.views.explorer.navigator import Navigator
from tfnb.views.highlights import Highlights
from tfnb.views.results import fusion as plan_view
from tfnb.views.view import View
from tfnb.widgets.fields import Field, button, checkbox, row, set_visible
from tfnb.widgets.form import Form, as_html, call, flags, heading
from tfnb.widgets.fusion_proof import proved, read_proof
from tfnb.widgets.named_model import NamedModel
from tfnb.widgets.rewrite_form import RewriteForm

_MAX_OP_BY_OP = 100
_LABELS = {
    "absorb_outputs": "Absorb the output nodes",
    "keep_weights": "Keep the weights",
    "keep_shapes": "Keep the shapes",
    "all": "Fuse every copy",
}
_KEPT = ("keep_weights", "keep_shapes")
_EXAMPLE = 'attr { key: "max_detections" value { i: 10 } }'


class FusionForm(RewriteForm):
    """A form that plans a fusion again at each change, and applies it on request."""

    def __init__(self, model: Model | None, inputs: Names, outputs: Names, definition: str) -> None:
        super().__init__("Fusion", "fused.pb", _LABELS, inputs, outputs)
        self._plan: FusionPlan | None = None
        self._suggested_cut: Cut | None = None
        self._proof: dict[str, Any] = {}
        self._op = Field("Op", w.Text(placeholder=DEFAULT_OP), self._on_change).add_class("tfnb-op")
        area = w.Textarea(definition, placeholder=_EXAMPLE, rows=2)
        self._attrs = Field("Attributes", area, self._on_change).add_class("tfnb-attrs")
        self._boxes = {name: checkbox(label, name in _KEPT) for name, label in _LABELS.items()}
        for name in ("absorb_outputs", *_KEPT):
            self._boxes[name].observe(lambda _: self._on_change(), "value")
        self._boxes["all"].observe(lambda _: self._imply_keeping(), "value")
        self._picking = w.ToggleButtons(
            options=[("Pick inputs", "inputs"), ("Pick outputs", "outputs"), ("Inspect", "")],
            tooltips=["A click adds a node, and another takes it off"] * 2
            + ["A click shows a node"],
            _dom_classes=["tfnb-auto"],
        )
        self._picking.observe(lambda _: self._set_picking(), "value")
        self._mend_button = button("Mend it", self._use_suggested_cut)
        self._viewer.on_group = self._offer_scope
        self._apply = button("Apply", self._on_apply, primary=True)
        self._boundary, self._converting, self._outcome = w.HTML(), w.HTML(), w.HTML()
        self._lay_out(
            heading("Fusion", "Replace a part of a graph with one custom op"),
            model,
            above=[row(self._picking, self._mend_button), row(*self._boxes.values())],
            below=[
                *(self._boundary, row(self._op, self._attrs)),
                *(self._shapes, row(self._samples), row(self._apply)),
                *(self._message, self._save_row, self._code, self._converting, self._outcome),
            ],
        )

    def _start(self, graph: Graph) -> None:
        # An overview hides the arguments of loops and branches, at which a cut may start.
        as_stored = bool(graph.library) or len(graph) < _MAX_OP_BY_OP
        self._viewer.direction = "LR" if len(graph) < _MAX_OP_BY_OP else "TB"
        self._viewer.navigator = Navigator(graph, None, as_stored)

    def _set_picking(self) -> None:
        """Makes a click in the viewer either pick a node or inspect it, as is chosen."""
        self._viewer.pick = self._toggle_node if self._picking.value else None
        self._viewer.refresh()

    def _offer_scope(self, scope: str) -> None:
        """Offers the cut around a clicked layer. The click may only be the first of two."""
        assert self._viewer.navigator
        levels = levels_of(usual_model(self._viewer.navigator.locations[0].graph))
        with suppress(CutError):  # Not every group is a name scope.
            self._suggest(locate.cut_around(levels, scope)[1], f"Pick all of {scope}")

    def _suggest(self, cut: Cut | None, label: str = "Mend it") -> None:
        """Shows a button that fills in a cut, or hides it."""
        self._suggested_cut, self._mend_button.description = cut, label
        set_visible(self._mend_button, cut)

    def _toggle_node(self, name: str) -> None:
        """Adds a clicked node to the inputs or outputs, or takes it off if it is listed."""
        field = self._ends[self._picking.value]
        listed = names.listed(field.value)
        toggled = [n for n in listed if n != name] if name in listed else [*listed, name]
        field.value = ",".join(toggled)

    def _use_suggested_cut(self) -> None:
        """Fills in the fields with the cut that the last error or click suggested."""
        if mend := self._suggested_cut:
            with self._filling():
                self._ends["inputs"].value = ",".join(mend.inputs)
                self._ends["outputs"].value = ",".join(mend.outputs)
                self._boxes["absorb_outputs"].value = mend.absorb

    def _imply_keeping(self) -> None:
        """Ticks and locks the boxes that "Fuse every copy" implies, or unlocks them."""
        with self._filling():
            for box in (self._boxes[name] for name in _KEPT):
                box.disabled = self._boxes["all"].value
                box.value |= box.disabled

    @property
    def _definition(self) -> str:
        """Returns the Op and Attributes fields as one NodeDef in text format."""
        op = self._op.value.strip()
        return " ".join(filter(None, [op and f"op: {json.dumps(op)}", self._attrs.value.strip()]))

    def _update(self, graph: Graph) -> None:
        """Plans the fusion from the fields, and shows the plan or what is wrong with it."""
        self._plan = self._suggested_cut = None
        self._outcome.value = self._boundary.value = ""
        inputs, outputs = (names.listed(field.value) for field in self._ends.values())
        labels = {
            names.node_of(t): side
            for side, ts in (("input", inputs), ("output", outputs))
            for t in ts
        }
        highlights = Highlights(labels, plan_view.COLOURS, "kept")
        with self._message.working("Planning"):
            if inputs and outputs:
                plan = self._planned(graph, inputs, outputs)
                others, copies = self._copies(graph, plan, inputs, outputs)
                highlights = plan_view.highlights(plan, others)
                fields = [("Copies", copies), *plan_view.fields(plan)]
                self._boundary.value = View(fields=fields).as_html()
                self._proof = read_proof(graph, plan, self._shapes, self._samples)
                self._plan = plan
            elif inputs or outputs:
                resolver = Resolver(locate.level_with(levels_of(graph), inputs or outputs).graph)
                with self._ends["inputs" if inputs else "outputs"].reporting_errors():
                    (resolver.inputs if inputs else resolver.outputs)(inputs or outputs)
        self._suggest(self._suggested_cut)
        self._apply.disabled = self._plan is None
        self._viewer.colors = highlights
        if navigator := self._viewer.navigator:
            navigator.graph_view.groups.unroll_around(highlights.labels)
        self._set_picking()

    def _planned(self, graph: Graph, inputs: list[str], outputs: list[str]) -> FusionPlan:
        """Returns the plan, or shows its error beside the field at fault and raises."""
        try:
            return plan_fusion(graph, inputs, outputs, **self._options())
        except CutError as error:
            self._suggested_cut = error.mend
            with self._ends["inputs" if "inputs" in error.side else "outputs"].reporting_errors():
                raise
        except DefinitionError:
            with (self._attrs if self._attrs.value.strip() else self._op).reporting_errors():
                raise

    def _copies(
        self, graph: Graph, plan: FusionPlan, inputs: list[str], outputs: list[str]
    ) -> tuple[FusionPlan, list[str]]:
        """Returns the plan for every copy of the cut, and some lines on what it has found."""
        if self._boxes["all"].value:
            return plan, [plan_view.verdict(plan)]
        options: dict[str, Any] = {**self._options(), "all": True}
        try:
            found = plan_fusion(graph, inputs, outputs, **options)
        except TfnbError as error:
            return plan, [str(error)]
        said = "no other region can be fused with this one"
        if count := len(found.copies) - 1:
            said = (
                f"{counted(count, 'more region')} with this structure; "
                f"{spelling.arguments(all=True)} fuses all {count + 1:,}"
            )
        return found, [said, *notes.on_skipped(found.skipped)]

    def _options(self) -> dict[str, Any]:
        """Returns the keywords of `fuse`, without those that `all` implies."""
        ticked = {name: box.value and not box.disabled for name, box in self._boxes.items()}
        return {"op_definition": self._definition, **ticked}

    def _on_apply(self) -> None:
        """Fuses the graph, and shows its diff against the original."""
        assert self._plan
        with self._message.working("Fusing, and running both graphs"):
            self._samples.load()
            self._set_result(self._plan.apply().with_origin(label="fused"))
            self._outcome.value = as_html(proved(self._plan, self._proof))
            self._show_code()

    def _listed_ends(self) -> dict[str, str]:
        """Returns the inputs and the outputs, as names with only commas between."""
        return {side: ",".join(names.listed(field.value)) for side, field in self._ends.items()}

    def _arguments(self, model: NamedModel) -> list[str]:
        """Returns the code for the model, the inputs and the outputs."""
        return [model.python, *map(repr, self._listed_ends().values())]

    @property
    def _proof_code(self) -> str:
        """Returns the Python that repeats Apply's comparison, or `""` if there is no plan."""
        if self._model is None or self._plan is None:
            return ""
        planning = call("plan_fusion", self._arguments(self._model), self._options())
        return f"plan = {planning}\n{call('verify', [], self._proof, of='plan')}"

    def _show_code(self) -> None:
        """Also shows the lines that convert the result, once there is one."""
        super()._show_code()
        self._converting.value = ""
        if self._plan and self.result is not None:
            file, shapes = self._path.value.strip() or "fused.pb", self._proof["input_shapes"]
            shown = plan_view.with_converter_code(
                View(), self._plan, graph_file=file, input_shapes=shapes
            )
            self._converting.value = shown.as_html()

    def _code_blocks(self) -> list[str]:
        return [*super()._code_blocks(), self._proof_code and f"# The proof\n{self._proof_code}"]

    def _equivalent_code(self) -> tuple[str, list[str]]:
        if self._model is None or self._plan is None:
            return "", []
        options = self._options()
        files = {"input_graph": self._model.shell, "output_graph": self._path.value.strip()}
        return (
            call("fuse", self._arguments(self._model), options),
            ["fuse", *flags(files | self._listed_ends() | options)],
        )


def fusion_form(
    model: Model | None = None,
    inputs: str | Iterable[str] = (),
    outputs: str | Iterable[str] = (),
    op_definition: str = "",
) -> Form[Graph]:
    """Opens a form in which to pick a region by clicking, fuse it, and see the proof.

    The arguments, which are those of `fuse`, fill in the fields. Without a model, it offers to open
    one. Unlike `fuse`, it keeps weights and shapes unless it is told not to.

    Returns:
        A `Form`, whose `result` becomes the fused graph.

    Raises:
        TfnbError: The model cannot be loaded. Any other mistake is shown in the form.

    Example:
        >>> import tfnb
        >>> print(tfnb.fusion_form("digits", "pool", "probabilities").python)
        tfnb.fuse('digits', 'pool', 'probabilities', keep_weights=True, keep_shapes=True)
    """
    return FusionForm(model, inputs, outputs, op_definition)
