"""`save` says so when a file's name promises another format than it gets."""

import pytest

import tfnb


@pytest.mark.parametrize("name", ["model.meta", "model.meta.pbtxt", "model.tflite", "model.onnx"])
def test_a_graph_def_under_another_formats_name_warns(tmp_path, name):
    with pytest.warns(tfnb.TfnbWarning, match="is a GraphDef, whatever its name"):
        path = tfnb.save("digits", tmp_path / name)
    assert tfnb.load(path).to_proto() == tfnb.load("digits").to_proto()
