"""Writing a SavedModel: from any graph, under which keys, and without losing anything."""

import shutil

import numpy as np
import pytest

import tfnb
from tests.helpers import saved_models
from tests.helpers.files import files_in
from tests.helpers.saved_models import quietly
from tfnb import TfnbError, TfnbWarning

FOLD = "fold_constants fold_batch_norms"


def test_any_graph_is_served_under_the_keys_given(tfnb_cli, tf2, corpus, tmp_path):
    images = tfnb.example_digits()[0][:2]
    mixed = ["--inputs", "pixels=image", "--outputs", "p=probabilities,pool"]
    lines = {
        "keyed": (["digits", *mixed], {"pixels": images}),
        "likely": (["digits"], {"image": images}),
        "variable": (["tfadd_with_ckpt", "--outputs", "x_y_sum"], {"x_hold": np.int32([1])}),
        "reference": (
            [corpus / "ckpt_v1_half_plus_two", "--inputs", "x", "--outputs", "y"],
            {"x": np.float32([[4]])},
        ),
    }
    questions = {}
    for name, (words, feeds) in lines.items():
        target = f"{tmp_path}/{name}/" + ("saved_model.pb" if name == "likely" else "")
        assert tfnb_cli("convert", *words, "-o", target) == (0, "", "")
        questions[name] = (tmp_path / name, "serving_default", feeds, False)
    served = {
        name: found for name, (found, _) in saved_models.serve(tf2, tmp_path, questions).items()
    }
    assert not [found for found in served.values() if isinstance(found, str)]
    ours = tfnb.run("digits", {"image": images}, "probabilities,pool")
    saved_models.assert_same(served["keyed"], {"p": ours["probabilities"], "pool": ours["pool"]})
    saved_models.assert_same(served["likely"], {"probabilities": ours["probabilities"]})
    assert (served["variable"]["x_y_sum"], served["reference"]["y"]) == (43, 4)
    assert tfnb.load_checkpoint(tmp_path / "variable").version == 2
    assert (
        str(tfnb.load(tmp_path / "keyed").signatures["serving_default"].outputs["p"].shape)
        == "?×10"
    )


def test_a_session_loads_it_as_tensorflow_serving_does(tf2, exports, tmp_path):
    with quietly():
        tfnb.save(tfnb.transform(exports / "table_from_asset", None, None, FOLD), f"{tmp_path}/m/")
    code = (
        "import sys, tensorflow.compat.v1 as tf; tf.disable_eager_execution(); s = tf.Session(); "
        "m = tf.saved_model.loader.load(s, ['serve'], sys.argv[1]); "
        "d = m.signature_def['serving_default']; "
        "print(s.run(d.outputs['ids'].name, {d.inputs['words'].name: ['gull', 'owl']}).tolist())"
    )
    assert tf2.run("-c", code, tmp_path / "m").splitlines()[-1] == b"[2, -1]"
    assert (tmp_path / "m/assets/birds.txt").read_text() == "wren\ntern\ngull\n"


@pytest.mark.parametrize(
    "name", ["sm_tf2_keras_lstm", "sm_tf2_decision_forest", "sm_tf1_half_plus_two"]
)
def test_a_stored_model_is_copied_whole(name, corpus, tmp_path):
    source = corpus / name
    copy = tfnb.save(source, f"{tmp_path}/copy/")
    assert set(files_in(copy)) == set(files_in(source)) - {"fingerprint.pb"}
    assert tfnb.load(copy).origin.meta == tfnb.load(source).origin.meta
    old, new = map(tfnb.load_checkpoint, (source, copy))
    assert list(old) == list(new) and all(np.array_equal(old[key], new[key]) for key in old)


@pytest.mark.parametrize("rewrite", [tfnb.freeze, lambda m: tfnb.transform(m, transforms=FOLD)])
def test_custom_resources_keep_their_initializers_and_assets(rewrite, corpus, tmp_path):
    with quietly():
        folded = rewrite(corpus / "sm_tf2_decision_forest")
    written = tfnb.load(tfnb.save(folded, f"{tmp_path}/forest/"))
    ops = {node.op for node in written}
    assert {"SimpleMLLoadModelFromPathWithHandle", "StaticRegexReplace"} <= ops
    assert len(list((tmp_path / "forest/assets").iterdir())) == 5


def test_signatures_that_are_dropped_are_named(corpus, tmp_path):
    folded = tfnb.transform(corpus / "more/guesslang", transforms=FOLD)
    with pytest.warns(
        TfnbWarning, match="'serving_default', 'classification', but no longer 'predict'"
    ):
        tfnb.save(folded, f"{tmp_path}/out/")


def test_a_signature_follows_the_rewrite(exports):
    path = exports / "cnn"
    cut = tfnb.transform(path, None, "features", "strip_unused_nodes")
    signature = cut.signatures["serving_default"]
    assert (list(signature.inputs), list(signature.outputs)) == (["image"], ["features"])
    assert not any(node.op == "Softmax" for node in cut)
    fixed = tfnb.transform(
        path, transforms="set_input_shapes", input_shapes={"image": [4, 16, 16, 3]}
    )
    assert [s.outputs["scores"].shape.dims for s in fixed.signatures.values()] == [(4, 3)] * 2


def test_a_bare_file_warns_of_what_it_lacks(exports, tmp_path):
    with pytest.warns(TfnbWarning, match="lacks the values of 8 variables"):
        tfnb.save(tfnb.load(exports / "keras_cnn", signature="serve"), tmp_path / "flat.pb")
    with pytest.warns(TfnbWarning, match=r"lacks 'assets/birds\.txt'"):
        tfnb.save(exports / "table_from_asset", tmp_path / "stored.pb")


def test_writing_over_a_model_leaves_nothing_of_it_and_all_else(exports, tmp_path):
    folder = shutil.copytree(exports / "keras_conv1d", tmp_path / "model")
    (folder / "notes.txt").write_text("mine")
    original = tfnb.load(folder, signature="serve")
    tfnb.save(tfnb.transform(folder, transforms=FOLD), folder)
    assert list(files_in(folder)) == ["notes.txt", "saved_model.pb"]
    assert tfnb.diff(original, folder, run=True).comparison.is_same


def test_a_failed_write_leaves_the_old_folder_whole(exports, tmp_path, monkeypatch):
    folder = shutil.copytree(exports / "table_from_asset", tmp_path / "model")
    before, graph = files_in(folder), tfnb.load(exports / "keras_cnn")
    # The variables are written by the time that the graph proves too large.
    monkeypatch.setenv("TFNB_MAX_FILE_BYTES", "2000")
    with pytest.raises(TfnbError, match="over the limit"):
        tfnb.save(graph, folder)
    assert files_in(folder) == before


@pytest.mark.parametrize(
    ("model", "keys", "message"),
    [
        ("digits", {"outputs": "a=pool,a=probabilities"}, "the key 'a' is given twice"),
        ("digits", {"outputs": {"a": "poool"}}, "did you mean 'pool'"),
        ("tfmatmul", {"inputs": "x_hold"}, "the outputs need 'y_hold'"),
        (
            tfnb.parse("y = Identity(VariableV2(dtype=float32, shape=[]))"),
            {"outputs": "y"},
            "no value",
        ),
    ],
)
def test_mistakes_write_nothing(model, keys, message, tmp_path):
    with pytest.raises(TfnbError, match=message):
        tfnb.save(model, f"{tmp_path}/out/", **keys)
    assert not list(tmp_path.iterdir())


def test_other_files_are_never_replaced(exports, tmp_path):
    (tmp_path / "assets").mkdir()
    (tmp_path / "assets/birds.txt").write_text("mine")
    with pytest.raises(TfnbError, match=r"birds\.txt' is in the way"):
        tfnb.save(exports / "table_from_asset", f"{tmp_path}/")
    with pytest.raises(TfnbError, match="there is a file of that name"):
        tfnb.save("digits", f"{tmp_path}/assets/birds.txt/")
    with pytest.raises(TfnbError, match="is for a SavedModel's signature"):
        tfnb.save("digits", tmp_path / "bare.pb", outputs="pool")
    assert files_in(tmp_path) == {"assets/birds.txt": b"mine"}


def test_downloads_are_written_back_whole(exports, corpus, tf2, tmp_path):
    archive = shutil.make_archive(str(tmp_path / "birds"), "gztar", exports / "table_from_asset")
    selfie = tfnb.load(corpus / "more/tfjs_selfie")
    asked = {}
    for name, graph in (("birds", tfnb.load(archive)), ("selfie", selfie)):
        folder = tfnb.save(graph, f"{tmp_path}/" if name == "birds" else f"{tmp_path}/{name}/")
        feeds = saved_models.feeds_for(name, tfnb.load(folder))
        asked[name, graph] = (folder, "serving_default", feeds, False)
    for key, (theirs, _) in saved_models.serve(tf2, tmp_path, asked).items():
        saved_models.assert_same(tfnb.run(key[1], asked[key][2]), theirs)


def test_state_lasts_when_a_layer_becomes_the_output(exports, tf2, tmp_path):
    graph = tfnb.load(exports / "stateful")
    feeds = saved_models.feeds_for("stateful", graph)
    with quietly():
        cut = tfnb.transform(graph, None, "net/head", FOLD)
        paths = [exports / "stateful", tfnb.save(cut, f"{tmp_path}/cut/")]
        paths.append(tfnb.save(graph, f"{tmp_path}/keyed/", outputs="y=net/head"))
    asked = {path: (path, "serving_default", [feeds] * 2, False) for path in paths}
    found = saved_models.serve(tf2, tmp_path, asked).values()
    (second,), *others = (list(results.values()) for results, _ in found)
    assert not np.allclose(second, tfnb.run(graph, feeds)["output_0"], atol=1e-3)
    np.testing.assert_allclose(others, [[second]] * 2, atol=1e-5)
    with pytest.warns(TfnbWarning, match="no longer updates 2 variables"):
        tfnb.freeze(graph, "net/head")


def test_a_sparse_output_is_named_and_served_whole(exports, tmp_path):
    cut = tfnb.transform(exports / "session", None, "sparse", "strip_unused_nodes")
    served = tfnb.load(tfnb.save(cut, f"{tmp_path}/cut/")).origin.meta.signature_def
    assert {k: i.WhichOneof("encoding") for k, i in served["serving_default"].outputs.items()} == {
        "sparse": "coo_sparse"
    }


def test_what_a_rewrite_cannot_keep_is_said(exports, tmp_path):
    folder = shutil.copytree(exports / "table_from_asset", tmp_path / "model")
    (folder / "assets.extra").mkdir()
    (folder / "assets.extra/warmup").write_text("requests")
    folded = tfnb.transform(folder, transforms=FOLD)
    with pytest.warns(TfnbWarning, match="'assets.extra/warmup' was made for the model as it was"):
        tfnb.save(folded, f"{tmp_path}/out/")
    with pytest.warns(TfnbWarning, match="is a GraphDef, with no signature"):
        tfnb.save(folded, tmp_path / "no_slash")
    shutil.rmtree(folder / "assets")
    with pytest.raises(TfnbError, match=r"lacks assets/birds\.txt"):
        tfnb.save(tfnb.transform(folder, transforms=FOLD), f"{tmp_path}/out/")


def test_state_that_constants_cannot_hold_is_refused(exports):
    graph = tfnb.load(exports / "tables")
    odd = graph.with_nodes(
        node.replace(op="BoostedTreesEnsembleResourceHandleOp", inputs=[])
        if node.op == "MutableDenseHashTableV2"
        else node
        for node in graph
    )
    message = odd.to_proto()
    for node in (node for function in message.library.function for node in function.node_def):
        node.op = node.op.replace("LookupTableImportV2", "BoostedTreesDeserializeEnsemble")
    with pytest.raises(TfnbError, match="which is no variable or table, and would be lost"):
        tfnb.transform(tfnb.Graph.from_proto(message, graph.origin), transforms=FOLD)


def test_a_key_that_is_spelt_out_wins_over_the_old_one(exports, tmp_path):
    name = "net/head/Softmax"
    with quietly():
        saved = [
            tfnb.save(exports / "keras_cnn", f"{tmp_path}/{at}/", outputs=outputs)
            for at, outputs in enumerate([name, f"{name}={name}"])
        ]
    keys = [list(tfnb.load(path).signatures["serving_default"].outputs) for path in saved]
    assert keys == [["output_0"], [name]]
