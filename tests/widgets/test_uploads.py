"""What becomes of uploads, driven by the messages that the page sends."""

import gzip
import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import tfnb
from tests.helpers.containers import GRAPH as LOGGED
from tests.helpers.containers import events
from tests.helpers.files import files_in, zipped
from tests.helpers.support import enter
from tests.helpers.uploads import KERAS, loose, only, send, step
from tests.io.test_tfjs import Model
from tfnb import examples
from tfnb.widgets.opener import Opener

MODEL = files_in(KERAS)
GRAPH, VARIABLES, ASSETS = (only(MODEL, word) for word in ("saved_model", "variables", "assets"))
INDEX, DATA = loose(only(MODEL, "index")), loose(only(MODEL, "data"))
DIGITS = (examples.FOLDER / "digits.pb").read_bytes()
LITTER = {"m/.DS_Store": b"\0", "__MACOSX/m/._saved_model.pb": b"\0", "m/.git/HEAD": b"x"}


def under(folder, files):
    return {f"{folder}/{name}": data for name, data in files.items()}


def copies(files):
    return {name.replace(".", " (1).", 1): data for name, data in loose(files).items()}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    (folder := tmp_path / "here").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def opener():
    made = Opener(lambda model: made.opened.append(model))
    made.opened = []
    return made


@pytest.mark.parametrize(
    ("steps", "path"),
    [
        ([under("m", MODEL) | LITTER], "m"),
        ([under("m/1", MODEL)], "m/1"),
        ([MODEL], "saved_model"),
        ([loose(MODEL)], "saved_model"),
        ([copies(MODEL)], "saved_model"),
        ([{"a.zip": zipped(under("m", MODEL) | LITTER)}], "m"),
        ([{"a.zip": zipped(MODEL)}], "a"),
        ([GRAPH, VARIABLES, ASSETS], "saved_model"),
        ([ASSETS, VARIABLES, GRAPH], "saved_model"),
        ([loose(ASSETS), DATA, GRAPH, INDEX], "saved_model"),
        ([GRAPH | INDEX, loose(ASSETS), DATA], "saved_model"),
        ([under("m/1", GRAPH), {"v.zip": zipped(VARIABLES | ASSETS)}], "m/1"),
        ([{"a.zip": zipped(GRAPH | ASSETS)}, under("variables (1)", INDEX | DATA)], "a"),
        (
            [{"saved_model.pb.gz": gzip.compress(*GRAPH.values())}, VARIABLES | ASSETS],
            "saved_model",
        ),
    ],
)
def test_a_saved_model_arrives_as_tensorflow_laid_it_out(steps, path, opener):
    for files in steps:
        send(opener.upload, files)
    assert files_in(".") == under(f"uploads/{path}", MODEL)
    assert opener.opened[-1].shell == opener.path.value == f"uploads/{path}"
    assert not opener.missing.text and not opener.message.text
    assert f"uploads/{path.split('/')[0]}" in opener.receipt.text
    assert len(opener.opened[-1].graph.origin.checkpoint) > 1


def test_it_says_what_is_missing_until_that_has_come(opener):
    send(opener.upload, GRAPH)
    assert (
        "Weights are missing" in opener.missing.text and "variables folder" in opener.missing.text
    )
    send(opener.upload, DATA)
    assert "upload 'variables.index' too" in opener.receipt.text
    opener.path.value = "typing"
    assert "Weights are missing" in opener.missing.text and not opener.receipt.text
    send(opener.upload, INDEX)
    assert opener.missing.text.startswith("Assets are missing: 'assets/names.txt'")


def test_the_weights_of_another_model_are_not_added(opener, tmp_path):
    tfnb.save_checkpoint({"w": 1.0}, tmp_path / "variables", version=2)
    send(opener.upload, GRAPH)
    send(opener.upload, only(files_in(tmp_path), "variables."))
    assert "was not added" in opener.receipt.text and "Weights" in opener.missing.text
    assert files_in("uploads/saved_model") == GRAPH
    send(opener.upload, VARIABLES)
    assert files_in("uploads/saved_model") == GRAPH | VARIABLES


@pytest.mark.parametrize(("first", "second"), [(INDEX, DATA), (DATA, INDEX)])
def test_a_new_part_is_not_mixed_with_a_refused_checkpoint(first, second, opener, tmp_path):
    tfnb.save_checkpoint({"w": 1.0}, tmp_path / "variables", version=2)
    for files in (GRAPH, under("variables", only(files_in(tmp_path), "variables.")), first):
        send(opener.upload, files)
    assert "not whole yet" in opener.receipt.text and "Dropped" in opener.receipt.text
    send(opener.upload, second)
    assert files_in("uploads/saved_model") == GRAPH | VARIABLES


def test_variables_wait_while_the_open_model_is_complete(opener):
    for files in (under("m", MODEL), VARIABLES):
        send(opener.upload, files)
    assert "Waiting" in opener.receipt.text and files_in("uploads") == under("m", MODEL)
    send(opener.upload, GRAPH)
    assert files_in("uploads/saved_model") == GRAPH | VARIABLES


def test_nothing_is_overwritten(opener):
    cut = {name: data[:100] for name, data in only(MODEL, "data").items()}
    send(opener.upload, under("m", MODEL | cut))
    assert "cut off" in opener.missing.text
    send(opener.upload, DATA)
    assert files_in("uploads") == under("m", MODEL | cut) | under("m-2", MODEL)
    for _ in range(2):
        send(opener.upload, {"d.pb": DIGITS})
    assert [m.shell for m in opener.opened[1:]] == ["uploads/m-2", "uploads/d.pb", "uploads/d-2.pb"]


def test_parts_for_a_model_outside_uploads_go_with_a_copy_of_it(opener):
    shutil.copytree(KERAS, "mine", ignore=shutil.ignore_patterns("variables"))
    enter(opener.path, "mine")
    send(opener.upload, VARIABLES)
    assert files_in(".") == under("mine", GRAPH | ASSETS) | under("uploads/mine", MODEL)


def test_the_highest_version_opens_and_the_others_are_named(opener):
    send(opener.upload, under("m/9", GRAPH) | under("m/10", MODEL))
    assert opener.path.value == "uploads/m/10" and "9/saved_model.pb" in opener.receipt.text


def test_a_log_folder_opens_the_log_that_has_a_graph(opener):
    logs = {
        "logs/a/events.out.tfevents.2": events(),
        "logs/b/events.out.tfevents.1": events(LOGGED),
    }
    send(opener.upload, logs)
    assert opener.path.value == "uploads/logs/b/events.out.tfevents.1"
    assert files_in("uploads") == logs


@pytest.mark.parametrize("order", [1, -1])
def test_tensorflow_js_shards_find_their_folder(order, opener, tmp_path):
    model = Model()
    model.weight("w", np.arange(40))
    files = files_in(model.write(tmp_path / "js").parent)
    first, second = [only(files, "json") | {"about.json": b"{}"}, copies(only(files, "bin"))][
        ::order
    ]
    send(opener.upload, first)
    assert ("upload 'shards/0.bin'" if order == 1 else "Waiting") in opener.receipt.text
    send(opener.upload, second)
    assert files_in("uploads/model") == files
    assert opener.opened[0].graph["w"].attrs["value"].numpy()[-1] == 39


@pytest.mark.parametrize("version", [1, 2])
def test_one_path_names_a_graph_and_its_checkpoint(version, opener, tmp_path):
    graph = tfnb.parse("w = VariableV2(shape=[], dtype=float32)\ny = Neg(w)")
    send(opener.upload, {"g.pbtxt": tfnb.save(graph, tmp_path / "g.pbtxt").read_bytes()})
    assert "Upload the model's checkpoint" in opener.missing.text
    for number in (9, 10):
        tfnb.save_checkpoint({"w": float(number)}, tmp_path / f"ckpt-{number}", version=version)
    send(opener.upload, only(files_in(tmp_path), "ckpt-"))
    assert tfnb.run(opener.opened[-1].shell, {}, "y")["y"] == -10 and not opener.missing.text


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"a.pb": b"GIF89a"}, "a.pb is an image"),
        ({"saved_model.pb": b""} | VARIABLES, "saved_model.pb is empty"),
        ({"a.zip": zipped(MODEL)[:-50]}, "cut off or damaged"),
        ({"a.keras": zipped({"metadata.json": b"{}", "config.json": b"{}"})}, "Keras"),
        ({"m/a.png": b"", "m/b.png": b""}, "m holds no model"),
        ({"model.json": b'{"modelTopology": {"class_name": 1}}'}, "layers model"),
        ({"m/a": b"", "m/a/d.pb": DIGITS}, "both a file and a folder named 'a'"),
        (LITTER, "no files"),
    ],
)
def test_a_refused_upload_leaves_nothing(files, reason, opener, here):
    send(opener.upload, files)
    assert reason in opener.message.text and not opener.opened and not list(here.iterdir())


def test_a_broken_off_upload_leaves_nothing(opener, here):
    step(opener.upload, step="start", names=["a.pb"])
    step(opener.upload, [DIGITS[:99]], step="piece", index=0)
    assert not Path("uploads").exists()
    assert not step(opener.upload, step="fail", reason="it is gone")["ok"]
    assert "it is gone" in opener.message.text and not list(here.iterdir())


@pytest.mark.parametrize("name", ["../../d.pb", "/d.pb", "..\\d.pb", "C:d.pb", "m/../../d.pb"])
@pytest.mark.parametrize("is_packed", [False, True])
def test_no_name_leads_out_of_the_folder(name, is_packed, opener, tmp_path):
    send(opener.upload, {"...zip": zipped({name: DIGITS})} if is_packed else {name: DIGITS})
    assert list(files_in(tmp_path)) == [f"here/{opener.path.value}"]
    assert opener.path.value.startswith("uploads/")


def test_a_folder_that_cannot_be_written(opener):
    Path("uploads").write_text("mine")
    send(opener.upload, GRAPH)
    assert "cannot keep uploads in" in opener.message.text and "not a folder" in opener.message.text
    assert files_in(".") == {"uploads": b"mine"}


def test_the_controls_name_only_the_open_model(opener):
    opener.example.value = "digits"
    enter(opener.path, "later.pb")
    assert "no such file" in opener.message.text and opener.example.value == "digits"
    Path("later.pb").write_bytes(DIGITS)
    enter(opener.path, "later.pb")
    assert (opener.example.value, opener.message.text) == ("", "")
    opener.example.value = "digits"
    assert opener.path.value == ""
    assert [model.shell for model in opener.opened] == ["digits", "later.pb", "digits"]


@pytest.mark.parametrize("at_once", [False, True])
def test_a_header_of_two_files_with_one_name(at_once, tfnb_cli, tmp_path):
    other = tfnb.save(tfnb.load("detector"), f"{tmp_path}/other/")
    files = [*GRAPH.items(), ("saved_model.pb", (tmp_path / "other/saved_model.pb").read_bytes())]
    form = tfnb.header_form()
    for upload in [files] if at_once else [files[:1], files[1:]]:
        send(form._upload, upload)
    expected = tfnb.header([KERAS, other]).text
    assert form.result.text == eval(form.python).text == expected
    assert tfnb_cli(*shlex.split(form.shell)[1:])[0] == 0
    assert Path("ops_to_register.h").read_text() == expected
    send(form._upload, VARIABLES)
    assert files_in("uploads/saved_model") == GRAPH | VARIABLES
    assert form._graphs.value == "uploads/saved_model\nuploads/saved_model-2"


def test_the_header_form_forgets_a_bad_upload():
    form = tfnb.header_form("digits")
    send(form._upload, {"a.pb": b"GIF89a"})
    assert "an image" in form._receipt.text and form.result and form._graphs.value == "digits"
    send(form._upload, loose(MODEL))
    assert form._receipt.text == "Kept as uploads/saved_model."
    assert set(form.result.table["graphs"].explode().dropna()) == {"digits", "uploads/saved_model"}
    assert "cannot add" in form._preview.value
    form._runtime.value = True
    assert not form._receipt.text


def test_the_header_form_takes_ops_lists():
    form = tfnb.header_form()
    form._format.value = "ops_list"
    send(form._upload, {"ops.json": b"{}"})
    assert "ops.json lists no ops" in form._receipt.text and not files_in(".")
    for op in ("Abs", "Neg"):
        send(form._upload, {"ops.json": json.dumps([[op, ""]]).encode()})
    assert {"Abs", "Neg"} < set(eval(form.python).table["op"])


def test_a_header_is_not_saved_over_its_upload_unasked():
    form = tfnb.header_form()
    send(form._upload, {"d.pb": DIGITS})
    form._path.value = "uploads/d.pb"
    form._save.click()
    assert "is the source" in form._save_row.question.message.text
    assert files_in("uploads") == {"d.pb": DIGITS}


@pytest.mark.filterwarnings("ignore::tfnb.TfnbWarning")
def test_a_fusion_of_an_upload_is_repeated_by_its_code(tfnb_cli):
    form = tfnb.fusion_form()
    (opener,) = (child for child in form.children if isinstance(child, Opener))
    for files in (GRAPH, VARIABLES | ASSETS):
        send(opener.upload, files)
    first = next(node for node in form._model.graph if node.op == "Softmax")
    form._ends["inputs"].value, form._ends["outputs"].value = first.inputs[0], first.name
    form._apply.click()
    assert "uploads/saved_model" in form.shell
    assert tfnb_cli(*shlex.split(form.shell)[1:])[0] == 0
    assert eval(form.python).to_proto() == form.result.to_proto()
    assert Path("fused.pb").read_bytes() == tfnb.save(form.result, "again.pb").read_bytes()
