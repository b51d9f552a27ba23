import base64
import json
import os
import pickle
import shutil
import subprocess

import numpy as np
import pytest
from google.protobuf import json_format

import tfnb
from tests.helpers import support
from tfnb import TfnbError, TfnbWarning, proto
from tfnb.core import attrs
from tfnb.core.dtypes import DType

RANDOM = np.random.default_rng(0)
FLOAT = DType("float32")
WINDOW = {"T": FLOAT, "strides": (1, 1, 1, 1), "dilations": (1, 1, 1, 1), "padding": "SAME"}


def node(name, op, *inputs, **given):
    encoded = {key: attrs.encode(value) for key, value in given.items()}
    return json_format.MessageToDict(proto.NodeDef(name=name, op=op, input=inputs, attr=encoded))


class Model:
    """Writes a graph model in the converter's layout."""

    def __init__(self):
        self.nodes, self.entries, self.data = [], [], b""

    def add(self, name, op, *inputs, **given):
        self.nodes.append(node(name, op, *inputs, **given))
        return name

    def weight(self, name, values, dtype="float32", quantized=None, into=None):
        stored = {"int64": "int32"}.get(dtype, dtype)
        entry = {"name": name, "shape": list(np.shape(values)), "dtype": stored}
        if dtype == "string":
            self.data += b"".join(len(v).to_bytes(4, "little") + v for v in values)
        else:
            self.data += np.asarray(values, quantized["dtype"] if quantized else stored).tobytes()
        self.entries.append(entry | ({"quantization": quantized} if quantized else {}))
        shape = tfnb.Shape(np.shape(values)).to_proto()
        bare = tfnb.Tensor(proto.TensorProto(dtype=DType(dtype).number, tensor_shape=shape))
        (self.nodes if into is None else into).append(
            node(name, "Const", dtype=DType(dtype), value=bare)
        )
        return name

    def random(self, name, *shape):
        return self.weight(name, RANDOM.normal(size=shape) / 2)

    def write(self, folder, functions=(), shard_bytes=101, **more):
        starts = range(0, len(self.data), shard_bytes)  # Elements straddle the shards.
        paths = [f"shards/{start}.bin" for start in starts]
        (folder / "shards").mkdir(parents=True)
        for path, start in zip(paths, starts, strict=True):
            (folder / path).write_bytes(self.data[start : start + shard_bytes])
        topology = {"node": self.nodes, "library": {"function": list(functions)}, "versions": {}}
        manifest = [{"paths": paths, "weights": self.entries}]
        model = {"modelTopology": topology, "weightsManifest": manifest, **more}
        (folder / "model.json").write_text(json.dumps(model))
        return folder / "model.json"


def signature(inputs, outputs):
    sides = {"inputs": inputs, "outputs": outputs}
    return {
        side: {name: {"name": f"{name}:0"} for name in listed} for side, listed in sides.items()
    }


def every_fused_op(folder):
    m = Model()
    x = m.add("x", "Placeholder", dtype=FLOAT, shape=tfnb.Shape((1, 4, 4, 3)))
    rows = m.add("rows", "Reshape", x, m.weight("to", [-1, 3], "int32"), T=FLOAT)
    steps = {"dtype": "uint8", "min": -1.0, "scale": 0.01}
    layers = {
        "_FusedConv2D": (x, m.weight("w1", RANDOM.integers(0, 200, (3, 3, 3, 3)), quantized=steps)),
        "FusedDepthwiseConv2dNative": (x, m.random("w2", 3, 3, 3, 1)),
        "_FusedMatMul": (
            rows,
            m.weight("w3", RANDOM.normal(size=(3, 3)), quantized={"dtype": "float16"}),
        ),
    }
    bias, alpha, outputs = m.random("bias", 3), m.random("alpha", 3), []
    for op, inputs in layers.items():
        for last in ("", "Relu", "Relu6", "Elu", "Sigmoid", "LeakyRelu", "Prelu"):
            if (op, last) == ("FusedDepthwiseConv2dNative", "LeakyRelu"):
                continue  # TensorFlow.js gives NaN there, having no attribute for the slope.
            extra = [bias, alpha] if last == "Prelu" else [bias]
            given = {"T": FLOAT} if op == "_FusedMatMul" else WINDOW
            given = given | {"fused_ops": ("BiasAdd", last) if last else ("BiasAdd",)}
            name = op.strip("_") + last
            outputs.append(
                m.add(name, op, *inputs, *extra, num_args=len(extra), leakyrelu_alpha=0.3, **given)
            )
    depthwise = "FusedDepthwiseConv2dNative"
    whole = {"dtype": "uint16", "min": -3.0, "scale": 0.5}
    outputs += [
        m.add("unbiased", depthwise, x, "w2", fused_ops=("NoOp", "Relu"), num_args=0, **WINDOW),
        m.add("bent", "Prelu", x, m.random("slopes", 1, 1, 3)),
        m.add("broadcast", "BiasAdd", rows, rows, T=FLOAT),
        m.add(
            "wide",
            "_FusedMatMul",
            rows,
            "w3",
            m.random("row", 1, 3),
            fused_ops=("BiasAdd",),
            num_args=1,
            T=FLOAT,
        ),
        m.add("top", "ArgMax", rows, m.weight("axis", 1, "int64"), T=FLOAT, Tidx=DType("int64")),
    ]
    ids = m.weight("ids", np.arange(16) * 4001, "int64", whole)
    outputs.append(m.add("shifted", "AddV2", "top", ids, T=DType("int64")))
    return m.write(folder, signature=signature([x], outputs))


def with_functions(folder):
    m, functions = Model(), []
    x = m.add("x", "Placeholder", dtype=FLOAT, shape=tfnb.Shape((2, 3)))
    for name in ("yes", "no"):
        body = []
        w, b, k = (
            m.weight(f"{name}/{part}", RANDOM.normal(size=shape), into=body)
            for part, shape in (("w", (3, 3)), ("b", (3,)), ("k", (3,)))
        )
        fused = {"fused_ops": ("BiasAdd", "Relu"), "num_args": 1, "T": FLOAT}
        body.append(node("dense", "_FusedMatMul", "a", f"{w}:output:0", f"{b}:output:0", **fused))
        body.append(node("bent", "Prelu", "dense:product:0", f"{k}:output:0"))
        arguments = {
            "inputArg": [{"name": "a", "type": 1}],
            "outputArg": [{"name": "r", "type": 1}],
        }
        functions.append(
            {
                "signature": {"name": name, **arguments},
                "nodeDef": body,
                "ret": {"r": "bent:prelu:0"},
            }
        )
    branches = {"then_branch": attrs.FunctionRef("yes"), "else_branch": attrs.FunctionRef("no")}
    flag = m.weight("flag", True, "bool")
    m.add("y", "StatelessIf", flag, x, Tcond=DType("bool"), Tin=(FLOAT,), Tout=(FLOAT,), **branches)
    return m.write(folder, functions, userDefinedMetadata={"signature": signature([x], ["y"])})


def with_a_table(folder, is_captured=False):
    m, text, setup = Model(), DType("string"), []
    table = node("table", "HashTableV2", key_dtype=text, value_dtype=FLOAT, shared_name="birds")
    keys = m.weight("keys", [b"wren", b"", b"gull"], "string", into=setup)
    values = m.weight("values", [1, 2, 3], into=setup)
    # It has the name of a node in the main graph.
    setup += [table, node("y", "LookupTableImportV2", "table", keys, values, Tin=text, Tout=FLOAT)]
    more = {"signature": signature(["x"], ["y"]), "modelInitializer": {"node": setup}}
    if is_captured:
        setup.append(node("made", "Identity", "table", "^y", T=DType("resource")))
        more["initializerSignature"] = {"outputs": {"made:0": {"name": "made:0", "resourceId": 7}}}
        more["signature"]["inputs"]["table"] = {"name": "table:0", "resourceId": 7}
        table = node("table", "Placeholder", dtype=DType("resource"))
    m.nodes.append(table)
    x = m.add("x", "Placeholder", dtype=text, shape=tfnb.Shape((2,)))
    m.add("y", "LookupTableFindV2", "table", x, m.weight("absent", -1), Tin=text, Tout=FLOAT)
    return m.write(folder, **more)


def from_corpus(name):
    return lambda folder: support.outside("TFNB_CORPUS") / f"more/tfjs_{name}/{name}.json"


WORDS = {"x": np.array(["gull", "owl"])}
MODELS = {
    "selfie": (from_corpus("selfie"), {"input_1": RANDOM.random((1, 256, 256, 3), "float32")}),
    "faceboxes": (
        from_corpus("faceboxes"),
        {"image_tensor": RANDOM.integers(0, 256, (2, 128, 160, 3), "uint8")},
    ),
    "fused": (every_fused_op, {"x": RANDOM.normal(size=(1, 4, 4, 3)).astype("float32") * 3}),
    "functions": (with_functions, {"x": RANDOM.normal(size=(2, 3)).astype("float32")}),
    "table": (with_a_table, WORDS),
    "captured table": (lambda folder: with_a_table(folder, is_captured=True), WORDS),
}


@pytest.fixture(params=MODELS)
def case(request, tmp_path):
    """A model's path, its feeds, and our results by tensor."""
    make, feeds = MODELS[request.param]
    path = make(tmp_path / "model")
    graph = tfnb.load(path.parent)
    stated = graph.signatures["serving_default"]
    assert [spec.name for spec in stated.inputs.values()] == [f"{name}:0" for name in feeds]
    outputs = [spec.name for spec in stated.outputs.values()]
    return path, feeds, tfnb.run(graph, feeds, outputs)


def assert_close(ours, theirs, name):
    assert ours.shape == theirs.shape, name
    assert theirs.any(), f"{name} is all zeros, which tests nothing"
    np.testing.assert_allclose(ours, theirs, 2e-4, 2e-4 * np.abs(theirs).max() ** 0.5, err_msg=name)


@pytest.fixture(scope="session")
def tensorflow_js():
    """Runs a model in TensorFlow.js, and returns its results by tensor."""
    modules = support.outside("TFNB_TFJS") / "node_modules"
    script = support.outside("TFNB_ORACLE") / "tfjs_run.js"
    if not shutil.which("node") or not (modules / "@tensorflow/tfjs").is_dir():
        support.lacking("it needs node on PATH, and @tensorflow/tfjs in TFNB_TFJS")

    def run(model, feeds, folder):
        dtypes = {"f": "float32", "u": "int32", "U": "string"}
        listed = {
            name: {"dtype": dtypes[a.dtype.kind], "shape": a.shape, "values": a.ravel().tolist()}
            for name, a in feeds.items()
        }
        (folder / "in.json").write_text(json.dumps(listed))
        command = ["node", script, model, folder / "in.json", folder / "out.json"]
        environment = os.environ | {"NODE_PATH": str(modules)}
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
        assert done.returncode == 0, done.stderr[-2000:]
        return {
            name if ":" in name else f"{name}:0": np.reshape(result["values"], result["shape"])
            for name, result in json.loads((folder / "out.json").read_text()).items()
        }

    return run


def test_results_equal_those_of_tensorflow_js(case, tensorflow_js, tmp_path):
    path, feeds, ours = case
    theirs = tensorflow_js(path, feeds, tmp_path)
    assert sorted(ours) == sorted(theirs)
    for name, value in ours.items():
        assert_close(value, theirs[name], name)


def test_tensorflow_runs_the_converted_graph(case, tf2, tfnb_cli, tmp_path):
    path, feeds, ours = case
    assert tfnb_cli("convert", path, "-o", tmp_path / "x.pb")[0] == 0
    np.savez(tmp_path / "in.npz", **{f"{name}:0": value for name, value in feeds.items()})
    tf2.ask("run", tmp_path / "x.pb", tmp_path / "in.npz", tmp_path / "out.npz", *ours)
    with np.load(tmp_path / "out.npz") as theirs:
        for index, (name, value) in enumerate(ours.items()):
            assert value.dtype == theirs[f"arr_{index}"].dtype
            assert_close(value, theirs[f"arr_{index}"], name)


def test_a_model_is_sound_draws_and_pickles(case):
    path, feeds, _ = case
    graph = tfnb.load(path)
    assert tfnb.check(graph).ok
    assert any(next(iter(feeds)) in text for text in support.svg_texts(tfnb.diagram(graph).svg))
    assert pickle.loads(pickle.dumps(graph)).to_proto() == graph.to_proto()


@pytest.fixture
def model(tmp_path):
    return with_functions(tmp_path / "model")


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))
    return path


def test_a_function_that_returns_a_renamed_constant(model):
    def change(content):
        content["modelTopology"]["library"]["function"][0]["ret"]["r"] = "b:output:0"

    graph = tfnb.load(edit(model, change))
    bias = next(n for n in graph.function("yes").nodes if n.name == "yes/b").attrs["value"].numpy()
    np.testing.assert_array_equal(tfnb.run(graph, MODELS["functions"][1], "y")["y"], bias)


def test_json_as_people_and_early_converters_save_it(tmp_path):
    def as_bytes(item):
        if isinstance(text := item.get("s"), list):
            return {"s": [list(base64.b64decode(each)) for each in text]}
        return {"s": list(base64.b64decode(text))} if text else item

    path = every_fused_op(tmp_path)
    expected, content = (
        tfnb.load(path).to_proto(),
        json.loads(path.read_text(), object_hook=as_bytes),
    )
    content = {"userDefinedMetadata": {"labels": ["é"] * 5000}} | content
    for encoding in ("utf-8-sig", "utf-16"):
        path.write_text(json.dumps(content, indent=2, ensure_ascii=False), encoding, newline="\r\n")
        assert tfnb.load(tmp_path).to_proto() == expected


@pytest.mark.parametrize("path", ["../x.bin", "a\\..\\..\\x.bin", "/x.bin", "C:x.bin", "file://x"])
def test_a_shard_outside_the_folder_is_not_read(model, path):
    edit(model, lambda content: content["weightsManifest"][0]["paths"].insert(0, path))
    with pytest.raises(TfnbError, match="outside its folder"):
        tfnb.load(model)


def test_a_shards_name_that_the_system_refuses(model):
    edit(model, lambda content: content["weightsManifest"][0]["paths"].insert(0, "long" * 100))
    with pytest.raises(TfnbError, match=r"cannot read .*longlong.*name too long"):
        tfnb.load(model)


def test_links(model, tmp_path):
    (tmp_path / "link.json").symlink_to(model)
    assert tfnb.load(tmp_path / "link.json").to_proto() == tfnb.load(model).to_proto()
    shard = model.parent / "shards/0.bin"
    shard.symlink_to(shard.rename(tmp_path / "elsewhere"))
    with pytest.raises(TfnbError, match="leads out of the model's folder"):
        tfnb.load(model)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "'shards/0.bin', which is missing"),
        (b"abc", "cut off, probably in .*shards/0.bin"),
        (b"version https://git-lfs", "Git LFS pointer"),
        (b"<!DOCTYPE html>", "an HTML page"),
    ],
)
def test_a_bad_shard_is_named(model, content, message):
    shard = model.parent / "shards/0.bin"
    shard.unlink() if content is None else shard.write_bytes(content)
    with pytest.raises(TfnbError, match=message):
        tfnb.load(model)


def test_weights_that_do_not_match_the_graph_are_reported(model):
    edit(model, lambda content: content["weightsManifest"][0]["weights"].pop())
    with pytest.warns(TfnbWarning) as seen:
        tfnb.load(model)
    assert "hold 121 bytes, but it lists weights for 120" in str(seen[0].message)
    assert "lists no weights for 'flag'" in str(seen[1].message)


def test_the_json_alone_or_cut_off(model):
    with pytest.raises(TfnbError, match="weights are in other files"):
        tfnb.load(model.read_bytes())
    with pytest.raises(TfnbError, match="only reads its format"):
        tfnb.save(model, model)
    with pytest.raises(TfnbError, match=r"TensorFlow.js model that is cut off"):
        tfnb.load(model.read_bytes()[:-9])
    model.write_text("")
    with pytest.raises(TfnbError, match=r"model.json is empty"):
        tfnb.load(model.parent)


@pytest.mark.parametrize("wrong", [{"\ud800": 1}, {"attr": {"T": {"type": float("inf")}}}])
def test_what_protobuf_does_not_expect_is_refused(model, wrong):
    edit(model, lambda content: content["modelTopology"]["node"][0].update(wrong))
    with pytest.raises(TfnbError, match=r"not a sound TensorFlow\.js model"):
        tfnb.load(model)


@pytest.mark.filterwarnings("ignore::tfnb.TfnbWarning")
def test_no_wrong_value_raises_anything_but_our_error(tmp_path):
    path = with_a_table(tmp_path, is_captured=True)
    content, refused = json.loads(path.read_text()), 0
    containers = [content]
    for container in containers:
        for key in list(container) if isinstance(container, dict) else range(len(container)):
            value = container[key]
            containers += [value] if isinstance(value, dict | list) else []
            for container[key] in (None, -1, 2**70, "x", [], [2**40, 0, 2**40], {"a": {}}):
                path.write_text(json.dumps(content))
                try:
                    tfnb.load(path).to_proto()
                except TfnbError:
                    refused += 1
            container[key] = value
    assert refused > 100
