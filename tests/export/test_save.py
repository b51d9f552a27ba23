"""`save` says so when a file gets less, or another format, than its user may expect."""

import warnings

import pytest

import tfnb


@pytest.mark.parametrize("name", ["model.meta", "model.meta.pbtxt", "model.tflite", "model.onnx"])
def test_a_graph_def_under_another_formats_name_warns(tmp_path, name):
    with pytest.warns(tfnb.TfnbWarning, match="is a GraphDef, whatever its name"):
        path = tfnb.save("digits", tmp_path / name)
    assert tfnb.load(path).to_proto() == tfnb.load("digits").to_proto()


def test_a_graph_def_of_one_signature_names_the_others(corpus, tmp_path):
    frozen = tfnb.freeze(tfnb.load(corpus / "sm_tf2_half_plus_two"))
    with pytest.warns(
        tfnb.TfnbWarning, match="'serving_default', but no longer .*'regress_x_to_y'"
    ):
        tfnb.save(frozen, tmp_path / "one.pb")


def test_a_second_name_of_the_signature_is_no_loss(exports, tmp_path):
    """Keras 3 exports one function as `serve` and as `serving_default`."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        tfnb.save(tfnb.freeze(tfnb.load(exports / "cnn")), tmp_path / "one.pb")
    assert not caught


@pytest.mark.parametrize(
    "cut",
    [
        lambda model: tfnb.freeze(model, "net/relu_2"),
        lambda model: tfnb.transform(model, outputs="net/relu_2", transforms="fold_constants"),
        lambda model: tfnb.freeze(model.edit().cut(outputs="net/relu_2").result()),
    ],
    ids=["freeze", "transform", "edit"],
)
def test_a_cut_model_keeps_the_second_name_of_its_signature(cut, tmp_path):
    """A warning would fail this test."""
    part = cut(tfnb.load("keras_digits"))
    tfnb.save(part, tmp_path / "part.pb")
    served = tfnb.load(tfnb.save(part, f"{tmp_path}/part/")).signatures
    assert list(served) == ["serving_default", "serve"]
    assert served["serve"] == served["serving_default"] and len(served["serve"].outputs) == 1
