"""The flat model: its names, what it binds, and the names that users may give."""

import pickle
import shutil

import numpy as np
import pytest

import tfnb
from tests.helpers import saved_models
from tests.helpers.saved_models import quietly
from tfnb import TfnbError, TfnbWarning

IMAGE = {"image": np.random.default_rng(0).normal(size=(1, 17, 17, 3)).astype("float32")}
WORDS = {"words": ["gull", "owl"]}
FLOW = {"x": np.ones((1, 4, 4, 2), "float32"), "unread": 0.0}


def test_a_signature_gives_the_diagrams_names_and_plain_load_stays(exports):
    stored = tfnb.load(exports / "keras_cnn")
    flat = tfnb.load(exports / "keras_cnn", signature="serving_default")
    assert "net/bend/Relu" in flat and "net/bend/Relu" not in stored
    assert not flat.functions and list(flat.signatures) == ["serving_default", "serve"]
    assert flat.signatures["serve"].outputs["output_0"].name == "net/head/Softmax:0"
    assert tfnb.weights(flat).query("kind == 'variable'")["checkpoint_key"].notna().all()
    again = pickle.loads(pickle.dumps(flat))
    assert (tfnb.run(again, IMAGE)["output_0"] == tfnb.run(stored, IMAGE)["output_0"]).all()
    with pytest.raises(KeyError, match=r"no signature 'serv'.*did you mean 'serve'"):
        tfnb.load(stored, signature="serv")


def test_inner_stored_and_layer_names_mix_in_one_run(exports):
    graph = tfnb.load(exports / "keras_cnn")
    call = graph.signatures["serving_default"].outputs["output_0"].name
    found = tfnb.run(graph, IMAGE, ["net/bend/Relu", "net/bend", call, "output_0"])
    assert (found["net/bend/Relu"] == found["net/bend"]).all() and found["net/bend"].min() == 0
    assert (found[call] == found["output_0"]).all()
    resumed = tfnb.run(graph, {"net/bend/Relu": found["net/bend"]})
    assert (resumed["output_0"] == found["output_0"]).all()
    with pytest.raises(KeyError, match="did you mean 'net/bend/Relu'"):
        tfnb.run(graph, IMAGE, "net/bend/Rleu")


@pytest.mark.parametrize(
    "line",
    [
        "run MODEL --feeds FEEDS --outputs net/bend/Relu -o OUT.npz",
        "profile MODEL --outputs net/bend/Relu",
        "diff MODEL MODEL --outputs net/bend/Relu",
        "freeze MODEL --outputs net/bend/Relu -o OUT.pb",
        "fuse --input_graph MODEL --inputs net/stem --outputs net/bend/Relu --output_graph OUT/",
        "transform --in_graph MODEL --outputs net/bend --transforms remove_device --out_graph OUT/",
        "hexagon MODEL --outputs net/bend/Relu --prepare --strict -o OUT.pb",
        "hexagon MODEL --outputs net/bend/Relu -o OUT.pb",
        "tfcompile-config MODEL --input_shape image=1,17,17,3 --fetches net/bend/Relu",
        "draw MODEL --around net/bend/Relu -o OUT.dot",
        "convert MODEL --outputs bent=net/bend/Relu -o OUT/",
        *(f"{name} MODEL" for name in ("summary", "table", "dump", "check", "shapes")),
        "header --graphs MODEL",
    ],
)
@pytest.mark.parametrize("flag", ["", "--signature serve"])
def test_every_command_takes_drawn_names_and_a_signature(line, flag, exports, tfnb_cli, tmp_path):
    np.savez(tmp_path / "feeds.npz", **IMAGE)
    paths = {
        "MODEL": exports / "keras_cnn",
        "FEEDS": tmp_path / "feeds.npz",
        "OUT": tmp_path / "out",
    }
    for word, path in paths.items():
        line = line.replace(word, str(path))
    status, printed, said = tfnb_cli(*line.split(), *flag.split())
    assert status == 0, said
    if flag and line.startswith(("table", "dump", "shapes")):
        assert "net/bend/Relu" in printed and "PartitionedCall" not in printed


def test_a_node_in_a_loop_gives_its_last_value(exports, tf2, tmp_path):
    graph = tfnb.load(exports / "flow")
    inner = "loop/Tanh"
    with pytest.warns(
        TfnbWarning, match="inside the loop 'loop', so this is its value when it last"
    ):
        found = tfnb.run(graph, FLOW, [inner, "loop/cond/else/loop/cond/flip", "y"])
    # Only the first iteration negates, so that is when that node last ran.
    assert (found[inner] != -found["loop/cond/else/loop/cond/flip"]).any()
    with quietly():
        path = tfnb.save(graph, f"{tmp_path}/inner/", outputs={"t": inner, "y": "y"})
    asked = {0: (path, "serving_default", FLOW, False)}
    theirs, _ = saved_models.serve(tf2, tmp_path, asked)[0]
    saved_models.assert_same({"t": found[inner], "y": found["y"]}, theirs)
    with pytest.raises(
        TfnbError, match="inside the loop 'loop', where it can be fetched but not fed"
    ):
        tfnb.run(graph, {inner: found[inner]})


def test_a_branch_that_is_not_taken_has_no_value():
    graph = tfnb.parse(
        "def up(v: float32):\n    return Relu(v, name='r')\n"
        "def down(v: float32):\n    return Neg(v, name='n')\n"
        "c = Placeholder(dtype=bool)\ny = If(c, [2.0], then_branch=up, else_branch=down)"
    )
    assert tfnb.run(graph, {"c": False}, "y/else/n") == {"y/else/n": -2}
    with pytest.raises(TfnbError, match="its branch was not taken"):
        tfnb.run(graph, {"c": True}, "y/else/n")


def test_saved_functions_stand_in_for_signatures(exports):
    path = exports / "no_signature"
    assert "'shift', 'wave'" in tfnb.summary(path).notes[0] and tfnb.summary(path).parameters == 1
    assert tfnb.run(path, {"x": 1}, signature="shift") == {"output_0": 3}
    frozen = tfnb.freeze(path, signature="wave")
    assert tfnb.run(frozen, {"x": 1})["output_0"] == pytest.approx(2 * np.sin(1))
    assert "Sin" in str(tfnb.diagram(path, signature="wave"))
    with pytest.warns(TfnbWarning, match="this is the function 'shift'.* picks 'wave'"):
        assert tfnb.run(path, {"x": 1}) == {"output_0": 3}


def test_a_saved_function_gets_its_tables_assets_and_namesake_variables(exports, tf2, tmp_path):
    flat, feeds = tfnb.load(exports / "unsigned", signature="inner.find"), {"myX": np.float32(5)}
    feeds["words"] = np.array([b"tern", b"owl"], object)
    found = tfnb.run(flat, feeds)
    assert (found["y"], found["ids"].tolist()) == (13, [5, 69]) and b"gull" in found["text"].item()
    asked = {0: (tfnb.save(flat, f"{tmp_path}/found/"), "inner.find", feeds, False)}
    saved_models.assert_same(found, saved_models.serve(tf2, tmp_path, asked)[0][0])


@pytest.fixture
def birds(exports, tmp_path):
    return shutil.copytree(exports / "table_from_asset", tmp_path / "birds")


def test_the_assets_are_the_models_own(birds):
    (birds / "assets" / "birds.txt").write_bytes(b"owl\r\ngull\r\n")
    assert tfnb.run(birds, WORDS)["ids"].tolist() == [1, 0]
    (birds / "assets" / "birds.txt").write_bytes(b"owl\n\ngull")
    with pytest.raises(TfnbError, match="line 2 of the file is empty"):
        tfnb.run(birds, WORDS)
    (birds / "assets" / "birds.txt").unlink()
    with pytest.raises(TfnbError, match=r"lacks assets/birds\.txt"):
        tfnb.run(birds, WORDS)
    assert [problem.kind for problem in tfnb.check(birds).problems] == ["missing asset"]


def test_no_other_file_is_read(birds, tmp_path):
    (tmp_path / "secret").write_text("gull")
    graph = tfnb.load(birds)
    graph.origin.meta.asset_file_def[0].filename = "../../secret"
    with pytest.raises(TfnbError, match=r"lacks assets/\.\./\.\./secret"):
        tfnb.run(graph, WORDS)
    (birds / "assets" / "birds.txt").unlink()
    (birds / "assets" / "birds.txt").symlink_to(tmp_path / "secret")
    for use in (lambda: tfnb.run(birds, WORDS), lambda: tfnb.save(birds, f"{tmp_path}/copy/")):
        with pytest.raises(TfnbError, match="a link that leads out of the model's folder"):
            use()
    assert not (tmp_path / "copy").exists()


def test_a_cache_of_links_is_one_model(birds, tmp_path):
    blobs = tmp_path / "blobs"
    blobs.mkdir()
    for at, file in enumerate([path for path in birds.rglob("*") if path.is_file()]):
        file.symlink_to(file.rename(blobs / str(at)))
    assert tfnb.run(birds, WORDS)["ids"].tolist() == [2, -1]


@pytest.mark.parametrize("name", ["table_of_constants", "table_exported_twice"])
@pytest.mark.parametrize("signature", [None, "serving_default"])
def test_check_reports_a_table_that_nothing_fills(name, signature, exports):
    graph = tfnb.load(exports / name, signature=signature)
    assert tfnb.check(graph).ok
    unfilled = graph.with_nodes(
        node
        for node in graph
        if node.op not in ("NoOp", "LookupTableImportV2", "InitializeTableFromTextFileV2")
    )
    assert [problem.kind for problem in tfnb.check(unfilled).problems] == ["empty table"]


def test_a_function_that_calls_itself_is_drawn_as_stored_and_refused_as_flat(exports):
    graph = tfnb.load(exports / "keras_cnn")
    message = graph.to_proto()
    for function in message.library.function:
        for node in function.node_def:
            if "f" in node.attr:
                node.attr["f"].func.name = function.signature.name
    broken = tfnb.Graph.from_proto(message, graph.origin)
    assert "StatefulPartitionedCall" in str(tfnb.diagram(broken))
    with pytest.raises(TfnbError, match="calls itself"):
        tfnb.load(broken, signature="serve")
    with pytest.warns(TfnbWarning, match="stay as they are stored"):
        tfnb.transform(broken, transforms="remove_device")


def test_likely_outputs_are_never_inside_a_loop(corpus):
    outputs = [spec.name for spec in tfnb.summary(corpus / "more/od_ssd_hands.meta").outputs]
    named = {"detection_boxes", "detection_scores", "detection_classes", "num_detections"}
    assert named <= set(outputs[:5]) and not any("/while/" in name for name in outputs)


def test_an_authors_control_edges_stay_in_the_picture():
    graph = tfnb.parse(
        "def twice(v: float32):\n    return Add(v, v)\n"
        "x = Placeholder(dtype=float32)\nfirst = Neg(x)\ny = Relu(twice(x), control_inputs=[first])"
    )
    assert "dashed" in tfnb.diagram(graph).dot and "twice/Add" in tfnb.run(
        graph, {"x": 1}, "twice/Add"
    )


def test_a_call_that_is_fed_beside_inner_names_is_on_the_path():
    graph = tfnb.parse(
        "def twice(v: float32):\n    return Add(v, v)\n"
        "x = Placeholder(dtype=float32)\na = twice(x)\nb = twice(a)"
    )
    assert tfnb.run(graph, {"a": 5, "x": 1}, "b/Add") == {"b/Add": 10}
