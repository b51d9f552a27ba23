"""Reading `.tflite` files. LiteRT is the judge of what they hold."""

import pickle
import random
import runpy
import tracemalloc
from collections import Counter
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

import tfnb
from tests.helpers import lite
from tests.helpers.files import zipped
from tfnb import TfnbError
from tfnb.io.formats import binary
from tfnb.io.tflite import schema

CORPUS = ["not_graphs/half_plus_two.tflite"] + [
    f"more/{name}.tflite"
    for name in (
        "audio_preprocessor_custom_ops",
        "hello_world_float",
        "micro_speech_int8",
        "nested_while",
    )
]


def counts(model, **options):
    return dict(tfnb.op_counts(model, **options)[["op", "count"]].values.tolist())


def litert_counts(path):
    """Counts the ops of the first subgraph by LiteRT's interpreter, and of all by its schema."""
    first = lite.interpreter.Interpreter(str(path))._get_ops_details()
    model = lite.schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
    named = {number: name for name, number in vars(lite.schema.BuiltinOperator).items()}
    codes = [model.operatorCodes[o.opcodeIndex] for g in model.subgraphs for o in g.operators]
    every = (
        (c.customCode or b"").decode() or named[max(c.builtinCode, c.deprecatedBuiltinCode)]
        for c in codes
    )
    return Counter(op["op_name"] for op in first), Counter(every)


@pytest.mark.parametrize("name", CORPUS)
def test_op_counts_equal_literts(corpus, name):
    first, every = litert_counts(corpus / name)
    assert counts(corpus / name) == first
    assert counts(corpus / name, functions=True) == tfnb.summary(corpus / name).ops == every


@pytest.mark.parametrize(
    "name", ["digits", "digits_int8", "digits_float16", "digits_dynamic", "digits_outside", "words"]
)
def test_tensors_equal_literts(conversions, name):
    path = conversions / f"{name}.tflite"
    theirs = lite.interpreter.Interpreter(str(path))
    details = {tensor["name"]: tensor for tensor in theirs.get_tensor_details()}
    graph, table = tfnb.load(path), tfnb.weights(path)
    assert counts(graph) == litert_counts(path)[0]
    assert len(table)
    for row in table.itertuples():
        stated = details[row.tensor]["quantization_parameters"]
        value = graph[row.name].attrs["value"].numpy()
        assert value.tolist() == theirs.get_tensor(details[row.tensor]["index"]).tolist()
        assert list(np.atleast_1d(row.scale or [])) == list(stated["scales"])
        if isinstance(row.scale, tuple):
            assert (np.array(row.zero_point) == stated["zero_points"]).all()
            assert row.axis == stated["quantized_dimension"]


def test_options_and_names(conversions):
    graph = tfnb.load(conversions / "digits_int8.tflite")
    node = graph["conv_2/Relu"]
    assert (node.op, node.inputs[0]) == ("CONV_2D", "conv_1/Relu")
    options = [node.attrs[key] for key in ("padding", "stride_h", "fused_activation_function")]
    assert options == ["SAME", 2, "RELU"]
    assert tfnb.edges(graph).query("target == 'conv_2/Relu'")["input"].tolist() == [
        *("input", "filter", "bias")
    ]
    # However the weights are stored, the layers keep their names.
    halved = tfnb.load(conversions / "digits_float16.tflite")
    assert (halved["conv_2/Relu"].op, halved["conv_2/Relu/filter"].op) == ("CONV_2D", "DEQUANTIZE")


def test_custom_options(corpus):
    graph = tfnb.load(corpus / CORPUS[1])
    assert graph["signal_rfft"].attrs["fft_length"] == 512
    assert "fft_length = 512" in str(tfnb.diagram(graph))
    assert tfnb.summary(graph).lite["Cost"][0].startswith("unknown for SignalWindow")


def test_custom_options_of_any_form():
    options = {"deep": {"list": [1.5, 2.5], "mixed": [1, "a"]}, "_output_shapes": 3, "on": True}
    graph = tfnb.load(bytes(lite.with_custom("Mfcc", options)))
    attrs = graph["y"].attrs
    assert (attrs["deep.list"], attrs["deep.mixed"], attrs["on"]) == ((1.5, 2.5), '[1, "a"]', True)
    assert attrs["option._output_shapes"] == 3
    # It has the name of a TensorFlow op, whose rules must not apply.
    assert tfnb.shapes(graph)["y"].shape.dims == (2,)
    assert tfnb.nodes(graph)["multiply_adds"].isna().tolist() == [False, True]
    raw = tfnb.load(bytes(lite.with_custom("Const", b"\x01\x02\xff")))["y"]
    assert (raw.op, raw.attrs["custom_options"].numpy().tolist()) == ("Const (custom)", [1, 2, 255])


def test_a_flex_op_has_its_tensorflow_attributes(conversions):
    node = tfnb.load(conversions / "flex.tflite")["y"]
    assert (node.op, node.attrs["T"]) == ("FlexErf", "float32")


def test_subgraphs_and_signatures(conversions):
    graph = tfnb.load(conversions / "flow.tflite")
    assert counts(graph, functions=True) == litert_counts(conversions / "flow.tflite")[1]
    body = graph.functions[graph["while"].attrs["body"].name]
    assert "TANH" in [node.op for node in body.nodes]
    both = tfnb.load(conversions / "two_signatures.tflite")
    assert {name: list(s.outputs) for name, s in both.signatures.items()} == {
        "decode": ["top", "x"],
        "encode": ["code"],
    }
    assert counts(tfnb.load(both, signature="encode")) == {"FULLY_CONNECTED": 1}
    with pytest.raises(KeyError, match="did you mean 'encode'"):
        tfnb.load(both, signature="encod")


def test_packed_weights():
    codes = np.arange(-8, 8).reshape(2, 8)
    content = bytes(lite.four_bit(codes, [0.5, 1]))
    value = tfnb.load(content)["w"].attrs["value"]
    assert value.numpy().astype(int).tolist() == codes.tolist()
    assert np.concatenate(list(value.pieces(3))).astype(int).tolist() == codes.ravel().tolist()
    # LiteRT reads the same elements from those bytes.
    picked = lite.result(content, np.int8([[0, 1, 0, 0, 0, 0, 0, 0]]))
    assert picked.tolist() == [[codes[0, 1], 2 * codes[1, 1]]]
    about = tfnb.summary(content)
    assert (about.parameters, about.weight_bytes) == (16, 8)
    assert about.lite["Stored as"] == ("16 int4 per channel",)


def test_scales_for_blocks():
    w = lite.Writer()
    blocks = lite.table("BlockwiseQuantization", zeroPoints=-1, blockSize=2)
    blocks.scales = w.constant("scales", np.float16([[1, 10], [100, 1000]]))
    stated = lite.table("QuantizationParameters", detailsType=2, details=blocks)
    w.graph.outputs.append(w.constant("w", np.ones((2, 4), "i1"), quantization=stated))
    about = tfnb.summary(bytes(w))
    assert (about.lite["Stored as"], about.notes) == (("8 int8 per block",), ())
    assert "1 to 1000" in tfnb.show(bytes(w), "w").caption.replace(",", "")


def test_sparse_weights(conversions):
    blocks = bytes(lite.block_sparse())
    # XNNPACK fails on this model, so the run also shows that LiteRT's own kernels take over.
    with pytest.warns(tfnb.TfnbWarning, match="ran without the XNNPACK delegate"):
        spelt = tfnb.run(blocks)["y"].tolist()
    assert tfnb.load(blocks)["w"].attrs["value"].numpy().tolist() == spelt
    assert spelt[0] == [0, 0, 1, 2]
    graph = tfnb.load(conversions / "sparse.tflite")
    (weight,) = (node.attrs["value"] for node in graph if "is_sparse" in node.attrs)
    x = np.random.default_rng(0).normal(size=(1, 64)).astype("f4")
    expected = lite.result((conversions / "sparse.tflite").read_bytes(), x)
    np.testing.assert_allclose(x @ weight.numpy().T, expected, atol=1e-5)
    assert tfnb.summary(graph).weight_bytes < weight.nbytes / 4


def test_shapes_follow_the_inputs_as_in_litert(conversions):
    for name, shape in (("shapely", (3, 11, 14, 3)), ("keras", (5, 8, 8, 1))):
        graph = tfnb.load(path := conversions / f"{name}.tflite")
        ran = lite.litert(
            path.read_bytes(), np.ones(shape, "f4"), experimental_preserve_all_tensors=True
        )
        theirs = {t["index"]: tuple(t["shape"]) for t in ran.get_tensor_details()}
        entry = graph.origin.lite.entry
        ours = tfnb.shapes(graph, {entry.inputs[0].name: shape})
        assert {t: ours[t].shape.dims for t in entry.tensors} == {
            tensor: theirs[index] for tensor, index in entry.tensors.items()
        }


def test_costs_equal_the_sources_or_are_unknown(conversions):
    for source, name in (("digits", "digits_int8"), (conversions / "keras", "keras")):
        before, after = tfnb.diff(source, conversions / f"{name}.tflite").totals["multiply_adds"]
        assert before == after > 0
    assert tfnb.summary(conversions / "digits.tflite").lite["Cost"] == (
        "230,720 multiply-adds for one example",
    )
    for name in ("flow", "shapely"):
        assert tfnb.summary(conversions / f"{name}.tflite").lite["Cost"][0].startswith("unknown")
    about = tfnb.summary(bytes(lite.recurrent()))
    assert (about.parameters, about.lite["Cost"]) == (6 + 9 + 3, ("75 multiply-adds",))


def test_what_cannot_be_shown_is_said():
    w = lite.Writer()
    w.constant("unused", np.ones(2, "f4"))
    absent = w.tensor("elsewhere", [2, 2], externalBuffer=1)
    w.op(9000, [w.input("x", [2], 100), absent], [w.output("y", [2])])
    about = tfnb.summary(bytes(w))
    assert about.ops == {"BUILTIN_9000": 1}
    for words in ("lie in another file", "No op reads 1 constant", "newer than LiteRT"):
        assert words in " ".join(about.notes)
    assert about.lite["Cost"] == ("unknown for BUILTIN_9000",)


def test_archives_folders_and_packed_files(tmp_path):
    content = bytes(lite.dense())
    labelled = content + zipped({"labels.txt": b"cat\ndog\n"})
    assert tfnb.summary(labelled).lite["Files"] == ("labels.txt",)
    archived = tfnb.load(zipped({"a/m.tflite": labelled, "notes.txt": b"hello"}))
    assert archived.origin.kind == "TensorFlow Lite model in a zip archive"
    assert tfnb.run(archived, {"x": [[1, 1]]})["y"].tolist() == [[3, 1, 11]]
    (tmp_path / "m.tflite").write_bytes(content)
    assert tfnb.load(tmp_path).origin.lite
    tfnb.save("tfadd", tmp_path / "source.pb")  # Beside its source, it is not the one meant.
    assert not tfnb.load(tmp_path).origin.lite


def test_large_weights_stay_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(binary, "LAZY_FILE_BYTES", 1 << 20)
    weights = np.random.default_rng(0).random((2000, 1000), "f4")
    (path := tmp_path / "m.tflite").write_bytes(bytes(lite.dense(weights)))
    str(tfnb.summary(bytes(lite.dense())))  # Imports what is needed.
    tracemalloc.start()
    graph = tfnb.load(path)
    assert tfnb.summary(graph).parameters == weights.size
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < weights.nbytes / 8
    copy = pickle.loads(pickle.dumps(graph))
    path.write_bytes(b"something else")
    with pytest.raises(TfnbError, match="has changed since it was loaded"):
        graph["w"].attrs["value"].numpy()
    np.testing.assert_array_equal(copy["w"].attrs["value"].numpy(), weights)
    ones = {"x": np.ones((1, 1000), "f4")}
    np.testing.assert_allclose(tfnb.run(copy, ones)["y"][0], weights.sum(1), rtol=1e-4)


def test_a_pickle_has_the_same_nodes():
    for content in lite.samples():
        graph = tfnb.load(content)
        copy = pickle.loads(pickle.dumps(graph))
        assert not tfnb.diff(graph, copy).changes
        assert str(tfnb.summary(copy)) == str(tfnb.summary(graph))


def test_every_cut_is_an_error(conversions):
    small = lite.samples()[0]
    cuts = [small[:size] for size in range(8, len(small))]
    outside = (conversions / "digits_outside.tflite").read_bytes()
    for content in (*cuts, outside.rstrip(b"\0")[:-1], outside[:30_000]):
        with pytest.raises(TfnbError, match="is a TensorFlow Lite model that is cut off"):
            tfnb.load(content)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda w: w.graph.operators[0].inputs.append(9), "refers to tensor 9, and has 3"),
        (lambda w: w.model.operatorCodes.clear(), "refers to operator code 0, and has 0"),
        (lambda w: w.model.buffers.pop(), "refers to buffer 1"),
        (lambda w: w.graph.tensors[2].shape.append(2), "'w' has 24 bytes, but float32 of shape"),
        (lambda w: w.model.subgraphs.clear(), "it has no subgraph"),
        (lambda w: w.op("IF", [0], [], "IfOptions", elseSubgraphIndex=4), "refers to subgraph 4"),
    ],
)
def test_damage_is_named(spoil, message):
    spoil(w := lite.dense())
    with pytest.raises(TfnbError, match=message):
        tfnb.load(bytes(w))


def test_tables_that_share_their_parts_cannot_take_forever(monkeypatch):
    w, packed = lite.dense(), {}
    for kind in (lite.schema.TensorT, lite.schema.SubGraphT):

        def once(self, builder, pack=kind.Pack):
            return packed.get(id(self)) or packed.setdefault(id(self), pack(self, builder))

        monkeypatch.setattr(kind, "Pack", once)
    w.graph.tensors *= 1000
    w.model.subgraphs *= 1000
    with pytest.raises(TfnbError, match="refer to one another far too often"):
        tfnb.load(bytes(w))


def test_changed_bytes_give_a_graph_or_a_clear_error():
    chance, opened = random.Random(0), 0
    for content in lite.samples() * 60:
        changed = bytearray(content)
        changed[chance.randrange(8, len(changed))] = chance.choice([0, 1, 4, 127, 128, 255])
        with suppress(TfnbError):
            graph = tfnb.load(changed)
            str(tfnb.summary(graph))
            tfnb.weights(graph, functions=True)
            opened += 1
    assert 100 < opened < 400


def test_the_schema_table_is_current():
    if version("ai-edge-litert") != schema.version():
        pytest.skip(f"the table is of LiteRT {schema.version()}")
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts/make_lite_schema.py"))
    assert script["as_text"](script["facts"]()) == script["TARGET"].read_text()
