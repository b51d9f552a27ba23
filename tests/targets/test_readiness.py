"""Every target answers through one function, one command, one form and the explorer's colours."""

import shlex

import pytest

import tfnb
from tfnb.targets import TARGETS

pytestmark = pytest.mark.usefixtures("empty_folder")

CURE = "transform --in_graph keras_lstm --out_graph ready/ --transforms 'set_batch_size(size=1)'"
SHAPES = {"image": [1, 8, 8, 1]}


@pytest.mark.parametrize("target", TARGETS)
def test_each_target_has_the_same_report(target, tfnb_cli):
    graph = tfnb.parse("x = Placeholder(dtype=float32, shape=[2])\ny = AsString(Relu(x))")
    report = tfnb.readiness(graph, target)
    assert not report.ok and "y" in set(report.table["node"])
    assert list(report.table) == ["node", "op", "kind", "reason", "cure"]
    assert "This is a prediction" in str(report) and "<svg" in report.diagram.svg
    tfnb.save(graph, "text.pb")
    status, out, _ = tfnb_cli("readiness", "text.pb", "--target", target, "--format", "csv")
    assert status == 1 and "y,AsString," in out


def test_hexagon_keeps_its_names():
    old = tfnb.hexagon_readiness("digits", input_shapes=SHAPES)
    new = tfnb.readiness("digits", "hexagon", input_shapes=SHAPES)
    assert isinstance(old, tfnb.Readiness) and old.blockers == new.blockers
    assert new.commands == ["tfnb hexagon digits --input_shape image=1,8,8,1 --prepare -o dsp.pb"]


def test_mistakes():
    with pytest.raises(tfnb.TfnbError, match=r"no target 'tflit'.*'tflite'"):
        tfnb.readiness("digits", "tflit")
    with pytest.raises(tfnb.TfnbError, match=r"is a TensorFlow Lite model.*the source"):
        tfnb.readiness("keras_lstm_lite", "tflite")
    with pytest.raises(KeyError, match="probabilitie"):
        tfnb.readiness("digits", "tflite", outputs="probabilitie")


def test_the_printed_command_cures_the_model(tfnb_cli, shell):
    status, out, _ = tfnb_cli("readiness", "keras_lstm", "--target", "tflite")
    assert status == 1 and f"tfnb {CURE}" in out
    assert shell.cell("%tfgraph readiness keras_lstm --target tflite").commands == [
        f"%tfgraph {CURE}"
    ]
    assert tfnb_cli(*shlex.split(CURE))[0] == 0
    assert tfnb_cli("readiness", "ready", "--target", "tflite")[0] == 0


def test_a_command_loads_the_model_as_the_check_did(tfnb_cli):
    tfnb.write_tfcompile_graphs("a b")
    stem = "a b/test_graph_tfadd_with_ckpt"
    flags = ["--checkpoint", f"{stem}.ckpt", "--outputs", "x_y_sum", "--target", "tflite"]
    _, out, _ = tfnb_cli("readiness", f"{stem}.pb", *flags)
    (line,) = (line for line in out.splitlines() if line.startswith("  Cure"))
    assert tfnb_cli(*shlex.split(line)[2:])[0] == 0
    assert tfnb.run("ready.pb", {"x_hold": [1]})["x_y_sum"] == [43]
    _, out, _ = tfnb_cli("readiness", "keras_lstm", "--tags", "serve", "--target", "tflite")
    (line,) = (line for line in out.splitlines() if line.startswith("  Cure"))
    assert "--tags serve" in line and tfnb_cli(*shlex.split(line)[2:])[0] == 0


def test_the_form_applies_the_cures_and_changes_target(shell):
    form = shell.cell("import tfnb\n%tfgraph form readiness keras_lstm")
    assert "TensorListReserve" in form._report.value and form.result is None
    assert form.shell == "tfnb readiness keras_lstm --target=tflite"
    assert not shell.cell(form.python).ok
    form._cure.click()
    assert "takes all" in form._report.value and tfnb.readiness(form.result, "tflite").ok
    assert form.shell == f"tfnb {CURE}"
    assert not tfnb.diff(shell.cell(form.python), form.result).changes
    form._save.click()
    assert tfnb.readiness("ready", "tflite").ok
    form._target.value = "xla"
    assert form.result is None
    assert "tfcompile takes all" in form._report.value and form._cure.disabled
    assert form.shell.endswith("--target=xla --input_shape=image=1,8,8,1")
    form._target.value = "hexagon"
    assert "The DSP would refuse" in form._report.value and form._path.value == "hexagon.pb"
    assert form._cure.layout.display == "none" and form.shell.startswith("tfnb hexagon")


def test_the_explorer_colours_by_any_target():
    explorer = tfnb.explore("keras_lstm", colors="TensorFlow Lite readiness")
    assert "Select TF op<" in explorer.svg and "TensorListReserve" in explorer.svg
    explorer.selection = ["net/lstm/TensorArrayV2_1"]
    assert "a tensor list needs a fixed shape" in str(explorer._viewer.panel["sections"][0])
    explorer.colors = "family"
    assert "TensorListReserve" not in explorer.svg
    explorer.colors = "XLA readiness"
    assert "open or wrong shape" in explorer.svg
    explorer.input_shapes = SHAPES
    assert "open or wrong shape" not in explorer.svg and "compiled" in explorer.svg
    for colors in ("XLA readiness", "Hexagon readiness"):
        assert "not assessed" in tfnb.explore("keras_lstm_lite", colors=colors).svg


def test_the_diagram_draws_a_refused_node_that_an_overview_would_skip():
    assert "TensorListReserve" not in str(tfnb.diagram("keras_lstm"))
    diagram = tfnb.readiness("keras_lstm", "tflite").diagram
    assert "TensorListReserve" in str(diagram) and diagram.legend[0][0] == "Select TF op"


def test_a_cure_replaces_no_file_and_keeps_the_shapes_that_were_given(tmp_path):
    (tmp_path / "ready").mkdir()
    (line,) = tfnb.readiness("keras_lstm", "tflite", input_shapes={"image": [4, 8, 8, 1]}).commands
    assert "--out_graph ready_2/" in line and "set_batch_size(size=4) set_input_shapes" in line


@pytest.mark.parametrize("target", ["tflite", "xla"])
def test_the_form_cures_a_print_and_keeps_a_typed_shape(target):
    graph = tfnb.parse("x = Placeholder(dtype=float32, shape=[None, 3])\ny = Relu(Print(x, [x]))")
    form = tfnb.readiness_form(graph, "hexagon")
    form._shapes.fields["x"].value = "2,3"
    form._target.value = target
    form._cure.click()
    assert form.result["x"].attrs["shape"].dims == (2, 3) and tfnb.readiness(form.result, target).ok


@pytest.mark.parametrize("target", ["tflite", "xla"])
def test_all_that_only_serves_a_print_has_one_cure(target):
    graph = tfnb.parse("""
x = Placeholder(dtype=float32, shape=[2])
said = PrintV2(ReduceJoin(AsString(x), 0))
y = Neg(x, control_inputs=[said])
""")
    found = tfnb.readiness(graph, target, outputs="y")
    assert {blocker.passes for blocker in found.blockers} == {("remove_control_dependencies",)}
    assert tfnb.readiness(tfnb.transform(graph, "x", "y", *found.passes), target, outputs="y").ok


def test_what_fills_a_table_is_not_merely_waited_for():
    graph = tfnb.parse("""
x = Placeholder(dtype=int64, shape=[2])
table = HashTableV2(key_dtype=int64, value_dtype=int64)
fill = LookupTableImportV2(table, Const([1], dtype=int64), Const([2], dtype=int64))
y = LookupTableFindV2(table, x, Const(0, dtype=int64))
""")
    found = tfnb.readiness(graph, "xla", outputs="y")
    assert "fill" in [blocker.node for blocker in found.blockers] and not found.passes


def test_a_variable_is_changed_only_through_its_own_handle():
    graph = tfnb.parse("""
x = Placeholder(dtype=float32, shape=[2])
source = VariableV2(dtype=float32, shape=[2])
copy = VariableV2(dtype=float32, shape=[2])
handle, flow = TensorArrayV3(Size(Mul(Assign(copy, source), x)), dtype=float32)
y = TensorArrayWriteV3(handle, 0, x, flow)
""")
    cures = {b.node: b.cure for b in tfnb.readiness(graph, "tflite", outputs="y").blockers}
    assert "SavedModel" in cures["copy"] and "makes it a constant" in cures["source"]
