import codecs
import pickle
import site
import subprocess
import sys

import pytest

import tfnb
from tests.helpers.containers import GRAPH, events, meta, saved_model
from tests.helpers.files import zipped
from tests.helpers.support import ROOT, TEXT, manifest, record, sketch
from tfnb import TfnbError, TfnbWarning, proto

BINARY = GRAPH.SerializeToString()


@manifest()
def test_corpus_counts(corpus, entry):
    graph = tfnb.load(corpus / entry["path"])
    assert (len(graph), len(graph.functions)) == (entry["nodes"], entry["functions"])
    assert graph.producer == (entry["producer"] or 0)


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (BINARY, "GraphDef"),
        (TEXT.encode(), "GraphDef"),
        (meta().SerializeToString(), "MetaGraphDef"),
        (proto.MetaGraphDef(graph_def=GRAPH).SerializeToString(), "MetaGraphDef"),
        (str(meta("serve")).encode(), "MetaGraphDef"),
        (saved_model(meta("serve")).SerializeToString(), "SavedModel"),
        (proto.SavedModel(meta_graphs=[meta()]).SerializeToString(), "SavedModel"),
        (str(saved_model(meta("serve"))).encode(), "SavedModel"),
        (events(GRAPH), "event file"),
    ],
)
def test_content_decides_the_kind(tmp_path, data, kind):
    (tmp_path / "model.onnx").write_bytes(data)
    for model in (tmp_path / "model.onnx", data):
        assert tfnb.summary(model).kind == kind
        assert tfnb.load(model).to_proto() == GRAPH


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        TEXT.encode("utf-16-le"),
        ("# café\n" + TEXT).encode("cp1252"),
        ("\n\n" + TEXT.replace("  ", "\t") + "\n\n").encode(),
    ],
)
def test_text_as_people_save_it(data):
    assert tfnb.load(data).to_proto() == GRAPH


def test_a_name_in_another_encoding_is_refused_not_garbled():
    with pytest.raises(TfnbError, match="line 3: this is not UTF-8"):
        tfnb.load(TEXT.replace('"x"', '"é"').encode("cp1252"))


def test_unknown_text_fields_are_skipped_and_all_named():
    text = TEXT.replace('op: "Add"', 'op: "Add" devise: "cpu"\n future { a: [1, 2] }')
    with pytest.warns(TfnbWarning, match="line 15.*'devise'.*'future'.*did you mean 'device'"):
        assert tfnb.parse(text).to_proto() == GRAPH


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT.replace('"Add"', "Add"), r"line 15: .*\n +op: Add\n +\^"),
        (TEXT.replace("DT_FLOAT", "DT_FLAOT", 1), "line 5: DT_FLAOT .*did you mean 'DT_FLOAT'"),
        (TEXT[: TEXT.index('  input: "one"')], "block opened on line 13: it is cut off"),
        (TEXT[: TEXT.index('Add"')], "block opened on line 13: it is cut off"),
        ("", "has no nodes"),
    ],
)
def test_syntax_errors_point_at_their_line(text, message):
    with pytest.raises(TfnbError, match=message):
        tfnb.parse(text)


WRONG = {
    "is empty": b"",
    "white space": b"\r\n",
    "GraphDef that is cut off": BINARY[:-20],
    "SavedModel that is cut off": saved_model(meta()).SerializeToString()[:-70],
    "cut off before its first node": BINARY[:4],
    "damaged": BINARY[:40] + b"\xff" * 12 + BINARY[52:],
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n",
    "HTML page": b"\n\n<!DOCTYPE html>\n<html>node { }",
    "7z archive": b"7z\xbc\xaf\x27\x1c" + bytes(20),
    "PyTorch": zipped({"resnet/data.pkl": BINARY}),
    "Keras .keras": zipped({"metadata.json": BINARY}),
    "Keras HDF5": b"\x89HDF\r\n\x1a\n" + bytes(20),
    "TensorFlow Lite model that is cut off": b"\x1c\0\0\0TFL3" + bytes(20),
    "TensorFlow.js layers model": b'{"modelTopology": {"model_config": {"class_name": "Model"}}}',
    "label map": b"# classes\nitem {\n id: 1\n name: 'cat'\n}\n",
    "checkpoint": b'model_checkpoint_path: "model.ckpt"\n',
    "TFRecord file of data": record(b"\n\x02\n\x00"),
    "no graph in it": events(),
    "empty graph": proto.GraphDef(versions={"producer": 27}).SerializeToString(),
    "PowerShell": BINARY.decode("latin-1").encode("utf-16"),
    "not a graph": b"cat\ndog\n",
}


@pytest.mark.parametrize("message", WRONG)
def test_wrong_files_are_named(message):
    with pytest.raises(TfnbError, match=message):
        tfnb.load(WRONG[message])


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("not_graphs/two_input.onnx", "is an ONNX model"),
        ("not_graphs/label_map.pbtxt", "label map: class names"),
        ("not_graphs/keras_metadata.pb", "Keras metadata"),
        ("not_graphs/fingerprint.pb", "SavedModel's fingerprint"),
        ("not_graphs/lfs_pointer.pb", "Git LFS pointer"),
        ("sm_tf2_keras_lstm/fingerprint.pb", "SavedModel's fingerprint"),
        ("ckpt_v1_mnist/MNISTWts.ckpt", "weights without their graph"),
        ("ckpt_v2_cifar/model.ckpt.index", "without their graph.*model.ckpt.meta"),
        ("ckpt_v2_cifar/model.ckpt.data-00000-of-00001", "without their graph.*model.ckpt.meta"),
        ("sm_tf2_keras_lstm/variables", "without their graph.*saved_model.pb"),
        ("sm_tf2_decision_forest/assets/data_spec.pb", "not a TensorFlow graph"),
    ],
)
def test_real_wrong_files_are_named(corpus, path, message):
    with pytest.raises(TfnbError, match=message):
        tfnb.load(corpus / path)


def test_no_prefix_of_a_graph_raises_anything_but_our_error():
    for data in (BINARY, saved_model(meta("serve")).SerializeToString(), TEXT.encode()):
        for length in range(len(data)):
            try:
                assert len(tfnb.load(data[:length])) <= 3
            except TfnbError as error:
                assert "the data" in str(error)


def test_tags_and_signatures():
    training = meta("train", graph=sketch("loss NoOp").to_proto())
    data = saved_model(training, meta("serve", "gpu"), meta("serve")).SerializeToString()
    with pytest.warns(TfnbWarning, match="this is 'serve'"):
        graph = tfnb.load(data)
    assert graph.signatures["serving_default"].inputs["a"].name == "x:0"
    assert "loss" in tfnb.load(data, tags="train")
    assert tfnb.load(graph, tags=["gpu", "serve"]).tags == ("serve", "gpu")
    with pytest.raises(TfnbError, match="its tags are 'train' or 'serve,gpu' or 'serve'"):
        tfnb.load(data, tags="tpu")


def test_event_files_with_several_graphs_or_a_torn_end():
    data = events(GRAPH, GRAPH, sketch("later NoOp").to_proto())
    assert "holds 2 different graphs" in tfnb.summary(data).notes[0]
    assert "sum" in tfnb.load(data) and "later" in tfnb.load(data, index=-1)
    with pytest.warns(TfnbWarning, match="cut off"):
        assert "sum" in tfnb.load(data[:-3], index=-1)
    with pytest.raises(TfnbError, match=r"damaged at byte \d+, before any graph"):
        tfnb.load(data[:60] + b"?" + data[61:])


def test_folders(tmp_path):
    def put(name, data):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)

    put("serving/9/saved_model.pb", saved_model(meta("old")).SerializeToString())
    put("serving/10/saved_model.pb", saved_model(meta("new")).SerializeToString())
    assert tfnb.load(tmp_path / "serving").tags == ("new",)
    put("logs/train/events.out.tfevents.1", events(GRAPH))
    put("logs/validation/events.out.tfevents.2", events())
    assert "sum" in tfnb.load(tmp_path / "logs")
    put("run/m-1.meta", meta("one").SerializeToString())
    put("run/m-2.meta", meta("two").SerializeToString())
    assert tfnb.load(tmp_path / "run" / "m-2").tags == ("two",)
    with pytest.raises(TfnbError, match=r"several models; open one of 'm-1.meta', 'm-2.meta'"):
        tfnb.load(tmp_path / "run")
    put("run/checkpoint", b'model_checkpoint_path: "C:\\\\elsewhere\\\\m-1"\r\n')
    assert tfnb.load(tmp_path / "run").tags == ("one",)
    with pytest.raises(TfnbError, match=r"no such file.*did you mean 'serving'"):
        tfnb.load(tmp_path / "servng")


def test_graphs_and_nodes_do_not_change_and_can_be_pickled():
    graph = tfnb.parse(TEXT)
    with pytest.raises(AttributeError):
        graph["sum"].op = "Mul"
    assert graph["sum"].attrs.get("absent") is None
    graph.to_proto().node[0].name = "other"
    assert graph.to_proto() == pickle.loads(pickle.dumps(graph)).to_proto() == GRAPH
    with pytest.raises(TfnbError, match="no node 'summ' in the text; did you mean 'sum'"):
        graph["summ"]


def test_text_written_by_tensorflow_equals_the_binary(corpus, tf2, tmp_path):
    """Any field missing from our schemas would warn here, and warnings fail tests."""
    sources = [
        ("SavedModel", corpus / "sm_tf2_keras_lstm/saved_model.pb"),
        ("SavedModel", corpus / "sm_tf1_half_plus_two/saved_model.pb"),
        ("MetaGraphDef", corpus / "ckpt_v2_cifar/model.ckpt.meta"),
    ]
    jobs = [(kind, source, tmp_path / str(n)) for n, (kind, source) in enumerate(sources)]
    tf2.script("as_text", *(part for job in jobs for part in job))
    for _, source, text in jobs:
        ours, theirs = tfnb.load(text), tfnb.load(source)
        assert ours.to_proto() == theirs.to_proto()
        assert ours.signatures == theirs.signatures


@pytest.mark.parametrize("first", ["tensorflow", "tfnb.model.load"])
def test_beside_tensorflow(tf2, first):
    assert tf2.script("beside", first, ROOT, *site.getsitepackages()) == b"ok\n"


@pytest.mark.parametrize("order", [1, -1])
def test_beside_tensorboard(order):
    imports = ["from tensorboard.compat.proto import graph_pb2", "from tfnb import load"][::order]
    use = "print(load(graph_pb2.GraphDef(node=[dict(name='a', op='NoOp')]))['a'].op)"
    code = "\n".join([*imports, use])
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "NoOp\n"
