"""`save` says so when a file gets less, or another format, than its user may expect."""

import pytest

import tfnb


@pytest.mark.parametrize("name", ["model.meta", "model.meta.pbtxt", "model.tflite", "model.onnx"])
def test_a_graph_def_under_another_formats_name_warns(tmp_path, name):
    with pytest.warns(tfnb.TfnbWarning, match="is a GraphDef, whatever its name"):
        path = tfnb.save("digits", tmp_path / name)
    assert tfnb.load(path).to_proto() == tfnb.load("digits").to_proto()


def test_a_graph_def_of_one_signature_names_the_others(exports, tmp_path):
    keys = list(tfnb.load(exports / "session").signatures)
    frozen = tfnb.freeze(tfnb.load(exports / "session", signature=keys[0]))
    with pytest.warns(tfnb.TfnbWarning, match=f"{keys[0]!r}, but no longer .*{keys[1]!r}"):
        tfnb.save(frozen, tmp_path / "one.pb")
