"""Edited SavedModels, saved again and served by real TensorFlow."""

import numpy as np
import pytest

import tfnb
from tests.helpers import saved_models
from tests.helpers.saved_models import assert_same, each, feeds_for, path_of, quietly, serve
from tfnb import TfnbWarning
from tfnb.core import traits
from tfnb.model.variables import variables
from tfnb.rewrite.editing import naming, weights

pytestmark = pytest.mark.filterwarnings("ignore::tfnb.TfnbWarning")

REWEIGHTED = ("cnn", "transformer", "flow", "more/guesslang")
PIXELS = np.random.default_rng(0).integers(256, size=(2, 17, 17, 3)).astype("uint8")
SCALED = PIXELS.astype("float32") / 255


def float_outputs(graph):
    outputs = next(iter(graph.signatures.values())).outputs
    return {key: spec.name for key, spec in outputs.items() if spec.dtype == "float32"}


def negated_and_renamed(graph):
    """Negates the last float output, and renames every node."""
    edit = graph.edit()
    for key in sorted(float_outputs(graph))[-1:]:
        edit.insert_after(key, "Neg(x)")
    tops = {name.partition("/")[0] for name in naming.everything(edit.result())}
    with edit.together():
        for top in sorted(tops):
            edit.rename(f"{top}/", f"new_{top}")
    assert all(name.startswith("new_") for name in naming.everything(edit.result()))
    return edit.result()


def halved(graph):
    edit = graph.edit()
    model = edit.result()
    with edit.together():
        for name, value in variables(model).values.items():
            if value.dtype == "float32" and name in model:
                edit.set_weight(name, value.numpy() / 2)
    return edit.result()


def with_pixels(graph):
    edit = graph.edit()
    pixels = edit.op("Placeholder", dtype="uint8", shape=[None, 17, 17, 3], name="pixels")
    return edit.rewire("image", edit.add("RealDiv(Cast(p, DstT=float32), 255)", p=pixels)).result()


def with_new_head(graph):
    edit = graph.edit().rename("image", "photo").rename("output_0", "scores")
    width = variables(graph.edit().result()).values["head/kernel"].numpy().shape[0]
    with edit.together():
        edit.set_weight("head/kernel", np.zeros([width, 2]))
        edit.set_weight("head/bias", np.log([1, 3]))
    return edit.result()


def cut_and_joined(graph, tensor):
    head, tail = graph.edit().cut(outputs=tensor), graph.edit().cut(inputs=tensor)
    return tfnb.join(head.result(), tail.result())


def with_zeros_in_loop(graph):
    """Sets the weight through a node in the loop's body, which gets it as an argument."""
    model = graph.edit().result()
    reads = (n for f in model.library for n in f.nodes if n.op in traits.READ_OPS)
    read = next(reads).name
    kernel = variables(model).values[weights.behind(model, read).name]
    return graph.edit().set_weight(read, np.zeros_like(kernel.numpy())).result()


@pytest.fixture(scope="module")
def served(exports, corpus, tf2, tmp_path_factory):
    """Returns each edited model, and TensorFlow's answer for it, by its name and its edit."""
    folder, questions, models = tmp_path_factory.mktemp("edited"), {}, {}

    def ask(key, graph, feeds, signature=None):
        path = folder / str(len(questions))
        tfnb.save(graph, f"{path}/")
        models[key] = tfnb.load(path), feeds
        questions[key] = path, signature or next(iter(graph.signatures)), feeds, False

    with quietly():
        stored = {name: tfnb.load(path_of(name, exports, corpus)) for name in saved_models.SERVED}
        for name, graph in stored.items():
            feeds, signature = feeds_for(name, graph), next(iter(graph.signatures))
            questions[name, None] = path_of(name, exports, corpus), signature, feeds, False
            ask((name, negated_and_renamed), negated_and_renamed(graph), feeds)
            if name in REWEIGHTED:
                ask((name, halved), halved(graph), feeds)
        cnn, lstm, several = (stored[n] for n in ("keras_cnn", "lstm", "sm_tf2_half_plus_two"))
        questions["scaled"] = exports / "keras_cnn", "serve", {"image": SCALED}, False
        ask("pixels", with_pixels(cnn), {"pixels": PIXELS}, "serve")
        ask("head", with_new_head(cnn), {"photo": SCALED})
        ask("joined", cut_and_joined(cnn, "net/bend/Relu"), {"image": SCALED})
        ask("loop", with_zeros_in_loop(lstm), feeds_for("lstm", lstm))
        edited = several.edit().set_weight("a", [10]).replace("Add", "Sub(x, y)").result()
        edit = several.edit()
        edit.add("twice = Mul(y, 2)")
        ask("added", edit.result(), {"x": np.ones(1, "float32")})
        ask("default", edited, {"x": np.ones(1, "float32")})
        ask("other", edited, {"inputs": np.ones(1, "float32")}, "regress_x2_to_y3")
    return models, {key: answer for key, (answer, _) in serve(tf2, folder, questions).items()}


@each
def test_signatures_and_weights_follow_an_insertion_and_new_names(name, served):
    models, answers = served
    last = sorted(float_outputs(models[name, negated_and_renamed][0]))[-1:]
    expected = {key: -value if key in last else value for key, value in answers[name, None].items()}
    assert_same(answers[name, negated_and_renamed], expected)


@pytest.mark.parametrize("name", REWEIGHTED)
def test_new_weights_are_saved(name, served):
    models, answers = served
    graph, feeds = models[name, halved]
    assert_same(dict(tfnb.run(graph, feeds)), answers[name, halved])
    key = next(iter(float_outputs(graph).keys() - {"same", "calls"}))
    assert not np.allclose(answers[name, halved][key], answers[name, None][key])


def test_a_new_input_takes_the_place_of_the_old_one(served):
    assert_same(served[1]["pixels"], served[1]["scaled"])


def test_a_head_of_another_width_under_other_keys(served):
    models, answers = served
    assert_same(answers["head"], {"scores": np.array([[0.25, 0.75]] * 2)})
    assert models["head"][0].signatures["serve"].outputs["scores"].shape.dims == (None, 2)


def test_an_added_node_is_an_output_of_the_signatures_that_feed_it(served):
    models, answers = served
    assert_same(answers["added"], {"y": np.array([2.5]), "twice": np.array([5.0])})
    assert list(models["added"][0].signatures["regress_x2_to_y3"].outputs) == ["outputs"]


def test_two_halves_join_to_the_whole(served):
    assert_same(served[1]["joined"], served[1]["scaled"])


def test_a_weight_is_set_from_inside_a_loop(served):
    models, answers = served
    assert_same(dict(tfnb.run(*models["loop"])), answers["loop"])
    assert not np.allclose(answers["loop"]["output_0"], answers["lstm", None]["output_0"])


def test_signatures_share_weights_but_not_the_nodes_of_their_functions(served, corpus):
    assert served[1]["default"]["y"].tolist() == [10 - 2]
    assert served[1]["other"]["outputs"].tolist() == [10 + 3]
    with pytest.warns(TfnbWarning, match="does not reach the signatures .*'regress_x_to_y'"):
        tfnb.load(corpus / "sm_tf2_half_plus_two").edit().replace("Add", "Sub(x, y)")


def test_a_meta_graph_keeps_its_saver_and_collections(corpus, tf1, tmp_path):
    stored = corpus / "ckpt_v1_half_plus_two"
    edit = tfnb.load(stored / "export.meta").edit().rename("a", "slope").rename("y", "sum")
    path = tfnb.save(edit.result(), tmp_path / "renamed.meta")
    values = str(stored / "export-00000-of-00001")
    code = f"""
import tensorflow.compat.v1 as tf
with tf.Session() as session:
    tf.train.import_meta_graph({str(path)!r}).restore(session, {values!r})
    total = session.run("sum:0", {{"x:0": [[4]]}}).item()
    print([v.op.name for v in tf.global_variables()], total)
"""
    assert tf1.run("-c", code).strip() == b"['slope', 'b', 'global_step'] 4.0"
    with pytest.warns(TfnbWarning, match="lacks the edited values"):
        tfnb.save(edit.set_weight("slope", 3).result(), tmp_path / "steeper.meta")


def test_diff_shows_only_the_edit_of_a_model_with_several_signatures(corpus):
    stored = tfnb.load(corpus / "sm_tf2_half_plus_two")
    found = tfnb.diff(stored, stored.edit().set_weight("c", 7).result(), run=True)
    assert list(found.table["node"]) == ["c"] and found.comparison.is_same


def test_a_pattern_is_replaced_in_every_signature(corpus):
    stored = tfnb.load(corpus / "sm_tf2_half_plus_two")
    edited = tfnb.replace(stored, "Add(y := Mul(a, x), b)", "Sub(y, b)")
    assert list(edited.signatures) == list(stored.signatures)
    other = tfnb.run(edited, {"inputs": [2]}, signature="regress_x2_to_y3")
    assert other["outputs"].tolist() == [0.5 * 2 - 3]
