import pytest

import tfnb
from tests.helpers.containers import GRAPH, events, meta
from tests.helpers.support import record, sketch
from tfnb import TfnbError, TfnbWarning, proto
from tfnb.io.formats import readers
from tfnb.io.source import Source


def named(name):
    return sketch(f"{name} NoOp").to_proto()


def logged(model):
    count = tfnb.load(model).origin.logged[1]
    return [tfnb.load(model, index=index) for index in range(count)]


@pytest.fixture
def put(tmp_path):
    def write(folder, time, data):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        (path := tmp_path / folder / f"events.out.tfevents.{time}").write_bytes(data)
        return path

    return write


def test_every_graph_in_a_folder_has_an_index(put, tmp_path):
    put("a/b/c/d", 9, events(named("deep")))
    put("train", 1, events(named("old"), named("first")))
    put("train", 2, events(named("first"), named("second")))
    put("validation", 3, events())
    (tmp_path / "projector_config.pbtxt").write_text("embeddings { }")
    (tmp_path / "a/b/loop").symlink_to(tmp_path)
    assert [g.nodes[0].name for g in logged(tmp_path)] == ["first", "second", "old", "deep"]
    backwards = [tfnb.load(tmp_path, index=-at).nodes[0].name for at in (1, 2, 3, 4)]
    assert backwards == ["second", "first", "old", "deep"]
    assert "deep" in tfnb.load(tmp_path / "a")
    assert tfnb.load(tmp_path, index=2).origin.path.name == "events.out.tfevents.1"
    with pytest.raises(TfnbError, match=r"no index 4: .* and 3 other files has 4 graphs"):
        tfnb.load(tmp_path, index=4)


def test_a_graph_counts_once_however_it_is_logged():
    shaped = proto.copy(GRAPH)
    shaped.node[0].attr["_output_shapes"].list.shape.add()
    wrapped = proto.Event(meta_graph_def=meta().SerializeToString())
    assert len(logged(events(GRAPH, shaped) + record(wrapped.SerializeToString()))) == 1


def test_no_graph_that_tensorflow_logged_is_lost(tf2, tmp_path):
    cases = tf2.python.with_name("make_cases.py")
    tf2.run(cases, tmp_path, "log_of_two_graphs", "log_of_two_traces")
    products = [
        tfnb.run(g, {"x": [1.0]}, "Identity")["Identity"]
        for g in logged(tmp_path / "log_of_two_graphs")
    ]
    assert products == [2, 3]
    ops = [
        {node.op for node in g} & {"Relu", "Sin"} for g in logged(tmp_path / "log_of_two_traces")
    ]
    # The trace also has a function for each op that ran eagerly.
    assert ops[0] == {"Relu"}
    assert [each for each in ops[1:] if each] == [{"Sin"}]


def test_an_empty_newer_file_is_passed_over(put, tmp_path):
    put("", 1, events(GRAPH))
    put("", 2, b"")
    assert "sum" in tfnb.load(tmp_path)


@pytest.mark.parametrize("length", [5, 20, 60])
def test_a_cut_off_newer_file_is_named(put, tmp_path, length):
    put("", 1, events(GRAPH))
    put("", 2, events(named("lost" * 20))[:length])
    with pytest.warns(TfnbWarning, match="tfevents.2 is an event file that is cut off"):
        assert "sum" in tfnb.load(tmp_path)


def test_a_log_that_grows_while_it_is_read(put):
    path = put("", 1, events(GRAPH) + record(b"") * 10_000)
    source = Source.open(path)
    with path.open("ab") as file:
        file.write(record(b"")[:7])
    assert readers.read(source)[0].to_proto() == GRAPH


def test_a_log_without_a_graph_advises_export(put, tmp_path):
    for model in (put("train", 1, events()), put("validation", 2, events()), tmp_path):
        with pytest.raises(TfnbError, match=r"no graph in it.*Keras 3.*model.export"):
            tfnb.load(model)
