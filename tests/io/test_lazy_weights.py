import os
import tracemalloc

import numpy as np
import pytest
from google.protobuf import text_format

import tfnb
from tests.helpers.support import manifest
from tfnb import TfnbError, proto
from tfnb.core.builder import Builder
from tfnb.io.formats import binary
from tfnb.io.formats.serialize import stored_bytes

VALUES = np.arange(6_000_000, dtype="float32").reshape(2000, 3000)


@pytest.fixture
def large(tmp_path):
    build = Builder()
    x = build.add("Placeholder", dtype="float32", name="x")
    build.add("MatMul", x, build.constant(VALUES, name="w"))
    return tfnb.save(build.graph(), tmp_path / "large.pb")


def test_showing_a_large_graph_reads_no_weights(large):
    tfnb.diagram(large)  # Imports and op tables are not what is measured.
    tracemalloc.start()
    graph = tfnb.load(large)
    drawn, parameters, ok = (
        tfnb.diagram(graph),
        tfnb.summary(graph).parameters,
        tfnb.check(graph).ok,
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < VALUES.nbytes / 10
    assert "2000×3000" in str(drawn) and parameters == VALUES.size and ok
    np.testing.assert_array_equal(graph["w"].attrs["value"].numpy(), VALUES)


def test_saving_over_the_source_and_removing_it_are_safe(large):
    before, graph = large.read_bytes(), tfnb.load(large)
    assert tfnb.save(graph, large).read_bytes() == before
    large.unlink()
    np.testing.assert_array_equal(graph["w"].attrs["value"].numpy(), VALUES)


def test_a_source_overwritten_in_place_is_an_error_not_a_wrong_value(large, tmp_path):
    os.utime(large, (0, 0))
    graph = tfnb.load(large)
    large.write_bytes(bytes(large.stat().st_size))
    with pytest.raises(TfnbError, match="has changed since it was loaded"):
        graph["w"].attrs["value"].numpy()
    (tmp_path / "copy.pb").write_bytes(b"old")
    with pytest.raises(TfnbError, match="has changed"):
        tfnb.save(graph, tmp_path / "copy.pb")
    assert (tmp_path / "copy.pb").read_bytes() == b"old"
    assert len(list(tmp_path.iterdir())) == 2


def test_a_large_file_that_is_cut_off(large):
    os.truncate(large, 20_000_000)
    with pytest.raises(TfnbError, match="cut off"):
        tfnb.load(large)


def test_listed_floats_and_function_bodies_are_lazy_too(monkeypatch):
    monkeypatch.setattr(binary, "LAZY_FILE_BYTES", 0)
    tensor = {"dtype": 1, "tensor_shape": {"dim": [{"size": 3000}]}, "float_val": range(2000)}
    node = {"name": "w", "op": "Const", "attr": {"value": {"tensor": tensor}}}
    message = proto.GraphDef(
        library={"function": [{"signature": {"name": "f"}, "node_def": [node]}]}
    )
    graph = tfnb.load(message.SerializeToString())
    value = graph.functions["f"].nodes[0].attrs["value"]
    assert value._payload is not None
    np.testing.assert_array_equal(value.numpy(), np.arange(3000).clip(max=1999))
    assert graph.to_proto() == message


@manifest()
def test_lazy_and_eager_reading_agree(corpus, entry, monkeypatch):
    eager = tfnb.load(corpus / entry["path"]).to_proto()
    monkeypatch.setattr(binary, "LAZY_FILE_BYTES", 0)
    assert tfnb.load(corpus / entry["path"]).to_proto() == eager


@pytest.mark.parametrize("field", ["float_val", "tensor_content"])
@pytest.mark.parametrize("name", ["copy.pb", "copy.pbtxt"])
def test_weights_written_in_pieces_are_what_protobuf_writes(field, name, tmp_path, monkeypatch):
    monkeypatch.setattr("tfnb.core.payload._CHUNK_BYTES", 1000)
    values = np.random.default_rng(0).standard_normal(2000, "float32")
    stored = values.tolist() if field == "float_val" else values.tobytes()
    tensor = {"dtype": 1, "tensor_shape": {"dim": [{"size": 2000}]}, field: stored}
    node = {"name": "w", "op": "Const", "attr": {"value": {"tensor": tensor}}}
    message = proto.GraphDef(
        node=[node], library={"function": [{"signature": {"name": "f"}, "node_def": [node]}]}
    )
    data = message.SerializeToString(deterministic=True)
    monkeypatch.setattr(binary, "LAZY_FILE_BYTES", 0)
    graph = tfnb.load(data)
    expected = data if name == "copy.pb" else text_format.MessageToString(message).encode()
    assert graph["w"].payloads and stored_bytes(graph) == len(data)
    assert tfnb.save(graph, tmp_path / name).read_bytes() == expected


@pytest.mark.filterwarnings("ignore::tfnb.TfnbWarning")
def test_the_weights_of_an_embedded_graph_stay_on_disk(large, tmp_path):
    fused = tfnb.hexagon(large, input_shapes={"x": [1, 2000]})
    weights = tfnb.extract(tfnb.save(fused, tmp_path / "fused.pb"))["w"].attrs["value"]
    np.testing.assert_array_equal(weights.numpy(), VALUES)
    os.truncate(tmp_path / "fused.pb", 100)
    with pytest.raises(TfnbError, match="has changed"):
        weights.numpy()
