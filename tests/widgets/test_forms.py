"""What the forms say and do, in a real kernel."""

import os
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import tfnb
from tfnb.views.view import View
from tfnb.widgets.fields import fields_in

pytestmark = pytest.mark.usefixtures("empty_folder")

OPEN = "y = Identity(Neg(Relu(Placeholder(dtype=float32, name='x'{}))))"


def said(form):
    """Returns every message that a form shows."""
    messages = [
        form._message,
        form._save_row.question.message,
        *(f.message for f in fields_in(form)),
    ]
    return "\n".join(message.text for message in messages if message.text)


def words(html):
    return re.sub(r"<style>.*?</style>|<[^>]+>", " ", html, flags=re.S).replace("&quot;", '"')


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def fused(model="digits"):
    form = tfnb.fusion_form(model, "pool", "probabilities")
    form._apply.click()
    return form


@pytest.mark.parametrize(
    ("source", "name", "asked"),
    [
        ("a.pb", "a.pb", "'a.pb' is the source"),
        ("a.pb", "./link.pb", "'link.pb' is the source"),
        ("a.pb", "served/", "'served' holds a SavedModel already"),
        ("a.pb", "served", "'served' holds a SavedModel already"),
        ("a.pb", "served/saved_model.pbtxt", "'served' holds a SavedModel already"),
        ("served", "served/", "'served' is the source"),
        ("served", "served/saved_model.pb", "'served' is the source"),
        ("served", "served/variables/note", "is part of the source"),
        ("served", "a.pb", "'a.pb' exists already"),
    ],
)
def test_saving_asks_before_it_replaces(source, name, asked):
    tfnb.save("digits", "a.pb")
    os.link("a.pb", "link.pb")
    Path(tfnb.save("digits", "served/"), "variables").mkdir(exist_ok=True)
    Path("served/variables/note").write_text("mine")
    form, before = fused(source), files()
    form._path.value = name
    form._save.click()
    assert asked in said(form) and files() == before
    form._save_row.question.replace.click()
    assert said(form).startswith(f"Saved {name}") and files() != before


def test_a_question_lapses():
    Path("fused.pb").write_text("mine")
    Path("other.pb").write_text("mine too")
    form, before = fused(), files()
    for change in (
        form._save_row.question.cancel.click,
        form._apply.click,
        lambda: setattr(form._path, "value", "other.pb"),
        lambda: setattr(form._op, "value", "Other"),
    ):
        form._save.click()
        assert "Replace it?" in said(form)
        change()
        form._save_row.question.replace.click()  # It was on its way already.
        assert not said(form) and files() == before


def test_the_gallery_and_the_header_ask_too():
    gallery, header = tfnb.gallery(), tfnb.header_form("tfadd")
    Path("test_graphs").mkdir()
    Path("test_graphs/checkpoint").write_text("mine")
    Path("ops_to_register.h").write_text("mine")
    before = files()
    for form, name in ((gallery, "checkpoint"), (header, "ops_to_register.h")):
        form._save.click()
        assert f"{name}' exists already" in said(form) and files() == before
    # More is at stake than was asked about.
    Path("test_graphs/test_graph_tfadd.pb").write_text("mine")
    gallery._save_row.question.replace.click()
    assert "exist already. Replace them?" in said(gallery)
    gallery._save_row.question.replace.click()
    assert len(tfnb.load("test_graphs/test_graph_tfadd.pb")) == 3


def test_a_change_takes_back_what_was_said():
    hexagon, gallery = tfnb.hexagon_form("digits_eight_bit"), tfnb.gallery()
    for change in (hexagon._strict, hexagon._experimental):
        hexagon._path.value = f"{change.description}.pb"
        hexagon._rewrite.click()
        hexagon._save.click()
        assert "Rewritten" in said(hexagon) and "Saved" in said(hexagon)
        change.value = True
        assert not said(hexagon) and hexagon.result is None
    feed, _ = gallery._feeds.fields.values()
    feed.value = "["
    gallery._run()
    gallery._save.click()
    assert "write numbers" in said(gallery) and "Saved" in said(gallery)
    feed.value = "[5]"
    assert not said(gallery)
    gallery._choice.value = "tfmatmul"
    assert feed.comm is None and feed.control.comm is None
    gallery._choice.value = "tfadd"
    assert gallery.result["x_y_sum"] == 7


@pytest.mark.parametrize("shape", ["", ", shape=[-1, -1]"])
def test_a_fusion_is_proved_on_an_open_shape(shape):
    graph = tfnb.parse(OPEN.format(shape))
    form = tfnb.fusion_form(graph, "x", "y")
    assert "To prove the fusion" in said(form)
    form._apply.click()
    assert "not compared" in said(form) and 'in "Shape of x"' in said(form)
    np.savez("some.npz", x=np.ones((3, 5), "float32"))
    field = form._shapes.fields["x"]
    for dims, samples, ran_on in (("2,7", "", "random inputs"), ("", "some.npz", "3 samples")):
        field.value, form._samples.value = dims, samples
        form._apply.click()
        assert not said(form) and "y: equal" in form._outcome.value
        *setup, last = form._proof_code.split("\n")
        exec("\n".join(setup), known := {"tfnb": tfnb, "graph": graph})
        repeated = eval(last, known).comparison
        assert repeated.is_same and ran_on in repeated.ran_on
        assert repeated.ran_on in form._outcome.value and "# The proof" in form._code.value


def test_the_printed_proof_of_a_saved_model_is_the_diff_that_is_shown():
    graph = tfnb.parse("""
x = Placeholder(dtype=float32, shape=[None, None])
y = Identity(Neg(Mul(x, VariableV2(dtype=float32, shape=[1], name="w"), name="scaled")))
""")
    checkpoint = tfnb.save_checkpoint({"w": np.ones(1, "float32")}, "weights", version=2)
    tfnb.save(tfnb.load(graph, checkpoint=checkpoint), "served/")
    np.savez("some.npz", x=np.ones((3, 5), "float32"))
    form = tfnb.fusion_form("served", "scaled", "y")
    form._shapes.fields["x"].value, form._samples.value = "1,7", "some.npz"
    form._apply.click()
    setup, last = form._proof_code.split("\n")
    exec(setup, known := {"tfnb": tfnb})
    repeated = eval(last, known)
    assert {change.node for change in repeated.changes} == {"Neg", "fused", "y"}
    for shown in (str(repeated), words(form._outcome.value)):
        assert "1 added, 1 removed, 1 rewired" in shown
        assert "is run as 1×5, but the costs are for the shape that was given, 1×7" in shown


@pytest.mark.parametrize("name", ["m.tflite", "m.ONNX", "m.h5", "m.keras", "m.pb"])
def test_saving_under_the_name_of_another_format_warns(name):
    form = fused()
    form._path.value = name
    form._save.click()
    assert f"Saved {name}" in said(form) and "fused" in tfnb.load(name)
    assert (f"{name} is a GraphDef" in said(form)) == (name != "m.pb")


def test_a_fusion_that_no_usual_output_reads_is_compared_at_its_own():
    graph = tfnb.parse("x = Placeholder(dtype=float32, shape=[2])\nz = Abs(x)\ny = Neg(Relu(x))")
    served = tfnb.load(tfnb.save(graph, "served/", outputs={"z": "z"}))
    form = tfnb.fusion_form(
        served.with_nodes({**graph.by_name, **served.by_name}.values()), "x", "y"
    )
    form._apply.click()
    assert "y: equal" in form._outcome.value and "outputs='y'" in form._proof_code


@pytest.mark.parametrize(("shape", "typed"), [("", "[]"), ("", "2,3"), (", shape=[-1, -1]", "2,3")])
def test_hexagon_asks_for_an_open_shape(shape, typed):
    form = tfnb.hexagon_form(tfnb.parse(OPEN.format(shape)))
    (field,) = form._shapes.fields.values()
    assert (
        said(form).startswith("The DSP needs every dimension")
        and "alert" not in field.message.value
    )
    assert form._rewrite.disabled and not form.python
    field.value = typed
    form._rewrite.click()
    assert form.result["x"].attrs["shape"] == tfnb.Shape.parse(typed)


def test_hexagon_uses_what_only_preparing_reads(tfnb_cli):
    images, labels = tfnb.example_digits()
    np.savez("some.npz", image=images[:8], label=labels[:8])
    form = tfnb.hexagon_form("digits")
    form._labels.value = "label"
    form._rewrite.click()
    assert said(form) == 'labels go with samples; give "Samples"' and form.result is None
    form._samples.value = "some.npz"
    form._rewrite.click()
    assert said(form).startswith('Prepared first, to use "Samples" and "Labels". Rewritten')
    assert "8 samples" in form._report.value and "Accuracy" in form._report.value
    assert tfnb_cli(*shlex.split(form.shell)[1:])[0] == 0
    for repeated in (eval(form.python), tfnb.load("hexagon.pb")):
        assert not tfnb.diff(form.result, repeated).changes


@pytest.mark.filterwarnings("ignore::tfnb.TfnbWarning")
def test_the_printed_rewrite_of_a_saved_model_repeats_the_result(tfnb_cli):
    form = tfnb.hexagon_form("keras_digits")
    form._prepare.click()
    form._rewrite.click()
    assert tfnb_cli(*shlex.split(form.shell)[1:])[0] == 0
    for repeated in (eval(form.python), tfnb.load("hexagon.pb")):
        assert not tfnb.diff(form.result, repeated).changes


def test_names_that_come_without_a_model_are_for_the_first_one():
    form = tfnb.hexagon_form(outputs="pool")
    form._open("digits")
    assert form._ends["outputs"].value == "pool"
    form._open("tfmatmul")
    assert form._ends["outputs"].value == "x_y_prod"
    form._shapes.fields["x_hold"].value = "2,3"
    assert "as in 3," in said(form)


def test_a_mistake_is_shown_at_once():
    assert "did you mean 'pool'" in said(tfnb.fusion_form("digits", "pol"))
    form = fused()
    form._path.value = "x" * 300
    form._save.click()
    assert "too long" in said(form)


def test_forms_name_their_controls(kernel):
    outputs = kernel.run(
        "h = %tfgraph form hexagon keras_digits\n"
        "f = %tfgraph form fuse keras_digits --inputs image --outputs scores\n"
        "f._boxes['keep_weights'].value = False\n"
        "f._mend_button.click(); f._mend_button.click(); f._apply.click()"
    )
    assert not outputs
    report, plan, outcome = map(
        words, kernel.value("(h._report.value, f._boundary.value, f._outcome.value)")
    )
    assert '"Prepare the float model" makes it eight-bit' in report
    assert '"Keep the weights" keeps' in plan and "Set aside" in outcome
    assert not re.search(r"--\w|`\w+=|quantize_nodes|ENABLE_", report + plan + outcome)


@pytest.mark.parametrize("name", ["test_graph_tfmatmul", "set/test_graph_tfmatmul.pb", "g", "word"])
def test_the_gallery_takes_the_names_of_its_files(name, kernel):
    kernel.run("g, word = tfnb.example('tfmatmul'), 'tfmatmul'")
    assert not kernel.run(f"it = %tfgraph form gallery {name}")
    assert kernel.value("list(it.result)") == ["x_y_prod"]


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("form gallery tfad", "did you mean 'tfadd'"),
        ("form gallery digits", "no test graph 'digits'"),
        ("form fuse digts", "did you mean 'digits'"),
        ("form hexagon tfnb", "module"),
    ],
)
def test_a_wrong_line_gets_one_line(line, error, kernel):
    (output,) = kernel.run(f"%tfgraph {line}")
    (shown,) = output["traceback"]
    assert error in shown


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("form gallery --outputs y", "--outputs is for the fuse and hexagon forms"),
        ("form header digits --inputs x", "--inputs is for the fuse and hexagon forms"),
        ("explore --signature s", "need a MODEL"),
        ("hexagon digits --report --samples none.npz", "add --prepare"),
    ],
)
def test_a_flag_that_does_nothing_gets_a_warning(line, warning, kernel):
    np.savez(kernel.folder / "none.npz", image=np.zeros((1, 8, 8, 1), "float32"))
    (output,) = kernel.run(f"it = %tfgraph {line}")
    assert warning in output["text"]


def test_a_model_that_opens_again_keeps_the_names_typed_for_it():
    form = tfnb.fusion_form("digits", "pool", "probabilities")
    form._open("digits")
    assert form.python.startswith("tfnb.fuse('digits', 'pool', 'probabilities', keep_weights=True")


def test_hexagon_names_every_node_that_is_refused():
    lines = [f"n{at + 1} = Neg(n{at})" for at in range(700)]
    graph = tfnb.parse("\n".join(["n0 = Placeholder(dtype=float32, shape=[1])", *lines]))
    report = words(tfnb.hexagon_form(graph)._report.value)
    assert "and 699 more" in report and all(f"n{at}: the DSP" in report for at in range(1, 701))


def test_a_view_counts_what_it_leaves_out():
    shown = View(fields=[("a", ["x" * 700])], header=["b"], rows=[["y" * 350]] * 20).as_html()
    for notice in ("and 100 more characters", "and 50 more characters", "20 rows in all"):
        assert notice in shown


def test_a_fusion_lights_up_its_copies_and_fuses_them_on_request(tfnb_cli):
    form = tfnb.fusion_form("tiny_resnet", "stem/Relu", "block_1/Relu")
    labels, view = form._viewer.colors.labels, form._viewer.navigator.graph_view
    boxes = [view.box_of(f"block_{n}/add") for n in (1, 2, 3)]
    lit = [form._viewer.colors.label_for(node.name for node in box.nodes) for box in boxes]
    assert lit == ["fused", "copy", "copy"]
    assert [name for name, label in labels.items() if label == "input"] == ["stem/Relu"]
    assert "2 more regions with this structure" in form._boundary.value
    form._apply.click()
    assert tfnb.summary(form.result).parameters == tfnb.summary("tiny_resnet").parameters
    assert tfnb.shapes(form.result)["probabilities"].shape.dims == (None, 10)
    assert "fused_1" not in form.result and "register_custom_opdefs" in form._converting.value
    form._boxes["keep_weights"].value = False
    form._boxes["all"].value = True
    assert form._boxes["keep_weights"].value and not form._converting.value
    form._apply.click()
    assert "fused_2" in form.result and "all 3 copies" in form._outcome.value
    assert form.python == "tfnb.fuse('tiny_resnet', 'stem/Relu', 'block_1/Relu', all=True)"


def test_a_fusion_inside_a_loop():
    graph = tfnb.parse("""
def more(i: int32, h: float32):
    return Less(i, 3)
def step(i: int32, h: float32):
    return AddV2(i, 1), Tanh(Neg(Abs(h, name="first")), name="last")
x = Placeholder(dtype=float32, shape=[2])
y = Identity(While([0, x], cond=more, body=step, name="loop")[1])
""")
    form = tfnb.fusion_form(graph, "loop/first")
    assert not said(form)
    form._ends["outputs"].value = "loop/last"
    assert form._viewer.colors.labels["loop"] == "fused"
    form._apply.click()
    assert "y: equal" in form._outcome.value and not said(form)
