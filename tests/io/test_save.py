import pytest
from google.protobuf import text_format

import tfnb
from tests.helpers.containers import GRAPH, events, meta, saved_model
from tests.helpers.support import TEXT, manifest
from tfnb import TfnbError, TfnbWarning, proto
from tfnb.core import varint


def original(folder, entry):
    """Returns the graph as protobuf alone reads it."""
    path = folder / entry["path"]
    match entry["kind"]:
        case "graphdef":
            return proto.GraphDef.FromString(path.read_bytes())
        case "graphdef_text":
            return text_format.Parse(path.read_text(), proto.GraphDef())
        case "meta_graph":
            return proto.MetaGraphDef.FromString(path.read_bytes()).graph_def
        case "saved_model":
            saved = proto.SavedModel.FromString((path / "saved_model.pb").read_bytes())
            return saved.meta_graphs[0].graph_def
    return tfnb.load(path).to_proto()


@pytest.mark.filterwarnings("ignore:.* lacks the values of")
@manifest()
def test_corpus_survives_load_and_save(corpus, entry, tmp_path):
    expected = original(corpus, entry)
    binary = tfnb.save(corpus / entry["path"], tmp_path / "graph.pb").read_bytes()
    assert proto.GraphDef.FromString(binary) == expected
    text = tfnb.save(binary, tmp_path / "graph.pbtxt")
    assert text.read_text().startswith("node {")
    assert tfnb.save(text, tmp_path / "again.pb").read_bytes() == binary


def test_unknown_fields_and_odd_input_order_survive(tmp_path):
    future = varint.delimited(99, b"from a newer TensorFlow")
    node = proto.NodeDef(name="n", op="Add", input=["^a", "b"]).SerializeToString() + future
    data = varint.delimited(1, node) + future
    assert tfnb.save(data, tmp_path / "out.pb").read_bytes() == data
    with pytest.warns(TfnbWarning, match="lacks 52 bytes of fields"):
        tfnb.save(data, tmp_path / "out.pbtxt")


def test_the_order_of_attributes_does_not_change_the_bytes(tmp_path):
    attrs = [f'attr {{ key: "{key}" value {{ i: 1 }} }}' for key in "qwertyuiop"]
    graphs = [
        tfnb.parse(f'node {{ name: "n" op: "X" {" ".join(a)} }}') for a in (attrs, attrs[::-1])
    ]
    for name in ("out.pb", "out.pbtxt"):
        assert len({tfnb.save(graph, tmp_path / name).read_bytes() for graph in graphs}) == 1


def test_a_saved_model_keeps_its_wrapping_and_its_other_graphs(tmp_path):
    message = saved_model(meta("train"), meta("serve"))
    source = tmp_path / "anything.pb"
    source.write_bytes(message.SerializeToString())
    graph = tfnb.load(source, tags="serve")
    for target in (source, tmp_path / "saved_model.pb"):
        assert proto.SavedModel.FromString(tfnb.save(graph, target).read_bytes()) == message
    text = tfnb.save(graph, tmp_path / "saved_model.pbtxt").read_text()
    assert text_format.Parse(text, proto.SavedModel()) == message
    written = tfnb.save(graph, tmp_path / "m.meta").read_bytes()
    assert proto.MetaGraphDef.FromString(written) == meta("serve")


def test_an_event_file_is_never_overwritten_by_its_graph(tmp_path):
    (log := tmp_path / "events").write_bytes(events(GRAPH))
    with pytest.raises(TfnbError, match="would lose what else that event file holds"):
        tfnb.save(log, log)
    assert log.read_bytes() == events(GRAPH)


def test_links_and_permissions_are_kept(tmp_path):
    (real := tmp_path / "real.pb").write_bytes(b"old")
    real.chmod(0o640)
    (link := tmp_path / "link.pb").symlink_to(real)
    tfnb.save(tfnb.parse(TEXT), link)
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert tfnb.load(real).to_proto() == GRAPH


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(TfnbError, match="there is no folder"):
        tfnb.save(tfnb.parse(TEXT), tmp_path / "absent" / "out.pb")
