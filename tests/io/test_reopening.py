"""Whatever tfnb saves, it opens again."""

import pytest

import tfnb
from tests.helpers.containers import GRAPH, meta, saved_model
from tfnb import TfnbWarning, proto
from tfnb.io.formats import writers

TEXTS = ["aten::linear", "my op", "層", "", "a\nb", "\n\x01x", "\0", "PK\x03\x04", "x" * 300]
IDENTITY = {
    "signature": {"name": "f", "input_arg": [{"name": "x"}], "output_arg": [{"name": "y"}]},
    "ret": {"y": "x"},
}
GRAPHS = [
    *({"node": [{"name": "n", "op": text}]} for text in TEXTS),
    *({"node": [{"name": text, "op": "aten::relu", "input": [text] * 40}]} for text in TEXTS),
    *({"node": [{"name": text, "op": text}]} for text in TEXTS),
    {"library": {"function": [IDENTITY]}},
    {"library": {"function": [{**IDENTITY, "node_def": [{"name": "n", "op": "prim::If"}]}]}},
]


@pytest.mark.parametrize("name", ["g.pb", "g.pbtxt", "g.meta", "g.meta.txt", "saved_model.pb"])
def test_any_graph_reopens(tmp_path, name):
    wrapping = tfnb.load(saved_model(meta("serve")).SerializeToString()).origin
    for fields in GRAPHS:
        graph = tfnb.Graph.from_proto(proto.GraphDef(**fields), wrapping)
        # Not `save`, which refuses a SavedModel whose signature does not fit its graph.
        reopened = tfnb.load(writers.write(graph, tmp_path / name))
        assert reopened.to_proto() == proto.GraphDef(**fields)
        assert reopened.tags == (() if name.startswith("g.pb") else ("serve",))


def test_an_unknown_any_is_skipped_and_a_known_one_kept(tmp_path):
    text = """meta_info_def { any_info { [type.googleapis.com/other.Info] {
        inner { note: "} [type.googleapis.com/a.B] {" }
        nested { [type.googleapis.com/other.Deeper] < n: 1 > }
    } } }
    collection_def { key: "saved_model_assets" value { any_list {
        value { [type.googleapis.com/tensorflow.AssetFileDef] { filename: "words.txt" } }
        value { [type.googleapis.com/tensorflow.Unheard]: { } }
    } } }
    """
    text += f"graph_def {{ {GRAPH} }}"
    with pytest.warns(TfnbWarning, match=r"unknown messages: 'other.Info', 'tensorflow.Unheard'$"):
        graph = tfnb.load(text.encode())
    assert graph.to_proto() == GRAPH
    asset = graph.origin.meta.collection_def["saved_model_assets"].any_list.value[0]
    assert asset.value == b"\x12\x09words.txt"
    assert tfnb.load(tfnb.save(graph, tmp_path / "g.meta.txt")).origin.meta == graph.origin.meta
    with pytest.warns(TfnbWarning), pytest.raises(tfnb.TfnbError, match="line 9:"):
        tfnb.load(text.replace("graph_def {", "graph_def { !").encode())
