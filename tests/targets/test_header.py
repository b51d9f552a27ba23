import gzip
import json
import shlex
import shutil
import subprocess
import sys

import pytest

import tfnb
from tests.helpers import support
from tfnb.core import op_table

ADD = "BinaryOp<CPUDevice, functor::add<float>>"
SUM = "x = Placeholder(dtype=float32)\ny = Add(x, x)"
VERSIONS = {"tf1": "1.15", "tf2": "2.22"}


def literal(text):
    return '"' + "".join(f"\\{byte:03o}" for byte in text.encode()) + '"'


@pytest.fixture
def compiles(tmp_path):
    """Compiles a header with assertions of what it does and does not register."""
    if not shutil.which("g++"):
        support.lacking("g++ is not installed")

    def check(header, ops=None, kernels=None, gradient=False):
        header.save(tmp_path / "ops_to_register.h")
        claims = [("SHOULD_REGISTER_OP_GRADIENT", gradient)]
        for macro, texts in (("SHOULD_REGISTER_OP", ops), ("SHOULD_REGISTER_OP_KERNEL", kernels)):
            claims += [(f"{macro}({literal(t)})", wanted) for t, wanted in (texts or {}).items()]
        lines = ['#include "ops_to_register.h"'] * 2
        lines += [f'static_assert({"" if wanted else "!"}{c}, "");' for c, wanted in claims]
        (tmp_path / "test.cc").write_text("\n".join(lines))
        flags = ["-std=c++11", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only"]
        done = subprocess.run(["g++", *flags, "test.cc"], cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()[:3000]

    return check


def ops_list(folder, pairs, encoding="utf-8"):
    (folder / "ops.json").write_text(json.dumps(pairs), encoding)
    return tfnb.header(folder / "ops.json", proto_fileformat="ops_list", default_ops="")


@pytest.mark.parametrize("name", VERSIONS)
def test_kernels_equal_the_real_tools(name, request, corpus, tmp_path):
    """The real tool gets each graph with its listed faults stepped around."""
    table = op_table.shipped_table(VERSIONS[name])
    entries = json.loads((corpus / "manifest.json").read_text())
    paths = [corpus / e["path"] for e in entries if e["kind"] != "not_a_graph"]
    graphs = [tfnb.load(path / "MNIST.pb" if "v1_mnist" in path.name else path) for path in paths]
    for index, graph in enumerate(graphs):
        nodes = []
        for node in (*graph, *(node for function in graph.library for node in function.nodes)):
            signature = table.signature(node.op)
            specs = signature.attrs.items() if signature else ()
            defaults = {k: s.default for k, s in specs if k not in node.attrs and s.default}
            nodes.append(node.replace(device="", attrs=defaults))
        tfnb.save(tfnb.Graph(nodes), tmp_path / f"{index}.pb")
    files = [tmp_path / f"{index}.pb" for index in range(len(graphs))]
    lines = request.getfixturevalue(name).script("kernel_classes", *files).decode().splitlines()
    answers = [json.loads(line[1:]) for line in lines if line.startswith("@")]
    for graph, theirs in zip(graphs, answers, strict=True):
        header = tfnb.header(graph, tf_version=VERSIONS[name])
        assert {pair for pair in header.needs if pair[1]} == set(map(tuple, theirs)), graph.origin
        for op in (op for op, kernel in header.needs if not kernel):
            assert any(warning.startswith(op) for warning in header.warnings)


def test_what_is_and_is_not_registered(compiles):
    ops = {"Add": True, "_Send": True, "Ad": False, "AddV2": False, "": False, "add": False}
    kernels = {
        ADD: True,
        ADD.replace(" ", ""): True,
        " BinaryOp< CPUDevice,  functor::add<float> > ": True,
        ADD.replace("float", "int32"): False,
        ADD[:-1]: False,
        "Add": False,
    }
    compiles(tfnb.header(tfnb.parse(SUM)), ops, kernels)


def test_thousands_of_kernels_at_default_limits(compiles, tmp_path):
    table = op_table.shipped_table("2.22")
    found = {
        k.class_name.replace(" ", ""): (op, k.class_name)
        for op in table.ops
        for k in table.kernels(op)
    }
    pairs = [pair for key, pair in sorted(found.items()) if key][:4000]
    header = ops_list(tmp_path, [*pairs[::2], ("Long", "a " * 3000)])
    kernels = {kernel: index % 2 == 0 for index, (_, kernel) in enumerate(pairs)}
    assert sum(kernels.values()) == 2000
    gradient = any(op == "SymbolicGradient" for op, _ in pairs[::2])
    compiles(header, kernels=kernels | {"a" * 3000: True, "a" * 2999: False}, gradient=gradient)


def test_text_stays_in_its_literal(compiles, tmp_path):
    texts = ['a"); #error "', "back\\", "line\nbreak", "why??/", "é1", "*/ $ops", "\x7f"]
    header = ops_list(tmp_path, [[text, text] for text in texts])
    claims = dict.fromkeys(texts, True) | {"a": False}
    compiles(header, claims, claims)


def test_all_and_gradients_and_no_kernels(compiles, tmp_path):
    anything = {"Anything": True}
    compiles(tfnb.header(tfnb.parse(SUM), default_ops="all"), anything, anything, gradient=True)
    header = ops_list(tmp_path, [["SymbolicGradient", ""]])
    compiles(header, {"SymbolicGradient": True}, {"": False}, gradient=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_ops_list_with_an_empty_and_a_named_kernel(tmp_path, encoding):
    header = ops_list(tmp_path, [["Add", ADD], ["Add", ""]], encoding)
    assert list(header.needs) == [("Add", None), ("Add", ADD)]


@pytest.mark.parametrize("content", ["", "[]", "{}", '[["Add"]]', '["Add"]', "node {}"])
def test_a_bad_ops_list_gives_no_header(tmp_path, tfnb_cli, content):
    (tmp_path / "ops").write_text(content)
    flags = ["--graphs", tmp_path / "ops", "--proto_fileformat", "ops_list"]
    status, out, err = tfnb_cli("header", *flags)
    assert (status, out) == (1, "")
    assert str(tmp_path / "ops") in err


def test_devices_functions_and_unknown_ops():
    graph = tfnb.parse(
        "def f(a: int32):\n  return Neg(a, name='n')\n"
        "x = Placeholder(dtype=float32)\ny = Add(x, x, device='/gpu:0')\nz = f(1)\n"
        "AccumulateNV2([x], shape=None)\nSum(Cast(x, DstT=quint16), 0)"
    )
    graph = graph.with_nodes([*graph, tfnb.Node("mine", "MyOp")])
    header = tfnb.header(graph)
    rows = header.table.set_index("op")
    assert rows.loc["Add", ["kernel", "nodes", "graphs"]].tolist() == [ADD, ("y",), ("the text",)]
    assert rows.loc["Neg", "nodes"] == ("n@f",)
    assert "f" not in rows.index
    assert '"MyOp"' in header.text and '"AccumulateNV2"' in header.text
    assert header.warnings[0].startswith("Sum has no known CPU kernel for T=quint16, Tidx=int32")
    assert header.warnings[1].startswith("MyOp is not an op of TensorFlow 2.22.0")


def test_a_generic_function_needs_a_kernel_for_each_call():
    calls = "".join(
        f'node {{ name: "{dtype}" op: "f" attr {{ key: "T" value {{ type: {dtype} }} }} }}'
        for dtype in ("DT_FLOAT", "DT_DOUBLE")
    )
    library = """library { function { signature { name: "f" attr { name: "T" type: "type" } }
        node_def { name: "a" op: "Add" attr { key: "T" value { placeholder: "T" } } } } }"""
    needs = tfnb.header(tfnb.parse(calls + library), default_ops="").needs
    assert list(needs) == [("Add", ADD.replace("float", "double")), ("Add", ADD)]


def test_warnings_are_those_that_apply():
    assert tfnb.header(tfnb.parse(SUM), tf_version="1.15", runtime_ops=True).warnings == ()
    graph = tfnb.parse("y = Add(Const(1, dtype=int64), 1)")
    said = " ".join(tfnb.header([graph, support.RESNET]).warnings)
    for words in ("'_FusedConv2D'", "__ANDROID_TYPES_FULL__", "USE_GEMM_FOR_CONV", "`tf_version=`"):
        assert words in said


@pytest.mark.parametrize("name", VERSIONS)
def test_runtime_ops_cover_what_tensorflow_runs(name, request, tmp_path):
    graph = tfnb.parse("""
        def more(v: float32):
            return Less(Sum(v, [0, 1]), 100)
        def step(v: float32):
            return Exp(v)
        x = Placeholder(dtype=float32, shape=[1, 1, 1, 1])
        c = Relu(BiasAdd(Conv2D(x, [[[[2]]]], strides=[1, 1, 1, 1], padding=SAME), [1]))
        m = Relu(BiasAdd(MatMul(Reshape(c, [1, 1]), [[2]]), [1]))
        y = Identity(While([m], cond=more, body=step))
    """)
    request.getfixturevalue(name).script("as_run", tfnb.save(graph, tmp_path / "a"), tmp_path / "b")
    ran = set(tfnb.header(tmp_path / "b", tf_version=VERSIONS[name]).needs)
    assert {"_Arg", "_FusedConv2D", "_FusedMatMul"} <= {op for op, _ in ran}
    assert ran <= set(tfnb.header(graph, tf_version=VERSIONS[name], runtime_ops=True).needs)


def test_the_command(tmp_path, tfnb_cli):
    text = tfnb.save(tfnb.parse(SUM), tmp_path / "a.pbtxt")
    flags = [
        "--default_ops",
        "Sub:BinaryOp<CPUDevice, functor::sub<float>>,Abs",
        "--tf_version=1.15",
    ]
    status, out, err = tfnb_cli("header", "--graphs", f"{text},{support.RESNET}", *flags)
    assert status == 0
    assert out.startswith("// Generated by tfnb for TensorFlow 1.15.5")
    assert '"BinaryOp<CPUDevice, functor::sub<float>>"' in out and '"Abs"' in out
    assert '"_Recv"' not in out
    assert err.startswith("warning: ")
    (tmp_path / "empty.pb").touch()
    assert tfnb_cli("header", "--graphs", tmp_path / "empty.pb")[:2] == (1, "")
    assert "op-table" in tfnb_cli("header", "--graphs", text, "--tf_version", "2.9")[2]


def test_the_magic_shows_text_as_text(shell):
    shell.user_ns["g"] = tfnb.Graph([tfnb.Node("<b>", "<i>")])
    html = shell.cell("%tfgraph header --graphs g,tfadd")._repr_mimebundle_()["text/html"]
    assert "&lt;i&gt; is not an op" in html and "x_y_sum" in html
    assert "<i>" not in html


@pytest.mark.parametrize("name", VERSIONS)
def test_shipped_tables_are_what_the_generator_writes(name, request, tmp_path):
    path = tfnb.export_op_table(tmp_path / "ops.json.gz", request.getfixturevalue(name).python)
    shipped = support.ROOT / f"tfnb/core/tables/tensorflow-{VERSIONS[name]}.json.gz"
    assert gzip.decompress(path.read_bytes()) == gzip.decompress(shipped.read_bytes())
    ours = tfnb.header(support.RESNET, op_table=path)
    assert ours.text == tfnb.header(support.RESNET, tf_version=VERSIONS[name]).text


def test_a_table_of_format_version_1(tmp_path):
    kernels = [
        {"class": "Slow"},
        {"class": "Fast", "priority": 1, "constraints": {"T": ["float32"]}},
    ]
    add = {"inputs": [], "outputs": [], "attrs": [], "stateful": False, "kernels": kernels}
    table = {
        "format": "tfnb-op-table",
        "format_version": 1,
        "tensorflow": "9\n",
        "ops": {"Add": add},
    }
    path = tmp_path / "t.json.gz"
    path.write_bytes(gzip.compress(json.dumps(table).encode()))
    header = tfnb.header(tfnb.parse(SUM), op_table=path)
    assert ("Add", "Fast") in header.needs
    assert header.text.startswith("// Generated by tfnb for TensorFlow 9\\012.")
    path.write_bytes(gzip.compress(json.dumps(table | {"format_version": 2}).encode()))
    with pytest.raises(tfnb.TfnbError, match="format version 2"):
        tfnb.header(tfnb.parse(SUM), op_table=path)
    with pytest.raises(tfnb.TfnbError, match="is not an op table"):
        tfnb.header(tfnb.parse(SUM), op_table=support.RESNET)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"kernels": [{}]}, "it lacks 'class'"),
        ({"kernels": [{"class": 1}]}, "class is not text"),
        ({"kernels": [{"class": "A"}, {"class": "B", "priority": None}]}, "NoneType"),
        ({"inputs": 0}, "not iterable"),
        ({"attrs": [{"name": "t", "kind": "tensor", "default": "/w=="}]}, "TensorProto"),
    ],
)
def test_a_damaged_entry_of_a_table_is_named(tmp_path, change, reason):
    add = {"inputs": [], "outputs": [], "attrs": [], "stateful": False, "kernels": []} | change
    table = {"format": op_table.FORMAT, "format_version": 1, "tensorflow": "9", "ops": {"Add": add}}
    path = tmp_path / "t.json.gz"
    path.write_bytes(gzip.compress(json.dumps(table).encode()))
    with pytest.raises(tfnb.TfnbError, match=f"entry for Add in .*t.json.gz is damaged.*{reason}"):
        tfnb.header(tfnb.parse(SUM), op_table=path)
    path.write_text(json.dumps(table))  # As a browser that unpacks downloads leaves it.
    with pytest.raises(tfnb.TfnbError, match="which is gzipped JSON"):
        tfnb.header(tfnb.parse(SUM), op_table=path)


def test_lists_as_people_paste_them(tfnb_cli):
    clean = tfnb_cli("header", "--graphs", "tfmatmul,tfadd", "--default_ops", f"Add:{ADD},Abs:A")
    pasted = f"'Add:{ADD}\r\nAbs:A'".replace(" ", "\N{NO-BREAK SPACE}")
    assert clean[0] == 0
    assert tfnb_cli("header", "--graphs", "tfmatmul\r\ntfadd\r\n", "--default_ops", pasted) == clean
    with pytest.raises(tfnb.TfnbError, match="put a comma between two default ops"):
        tfnb.header("tfadd", default_ops="NoOp:NoOp _Recv:RecvOp")


def test_a_python_without_tensorflow(tmp_path):
    script = tmp_path / "python"
    script.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
    script.chmod(0o755)
    with pytest.raises(tfnb.TfnbError, match="has no TensorFlow"):
        tfnb.export_op_table(tmp_path / "t.json.gz", script)
    with pytest.raises(tfnb.TfnbError, match="cannot run"):
        tfnb.export_op_table(tmp_path / "t.json.gz", tmp_path / "nothing")


def test_a_path_may_have_commas(tfnb_cli, shell, tmp_path):
    folder = tmp_path / "lr=0.1, run,2"
    folder.mkdir()
    path = str(tfnb.save(tfnb.load("tfmatmul"), folder / "a,b.pb"))
    archive = shutil.make_archive(str(tmp_path / "x,y"), "zip", folder)
    alone, both = tfnb.header("tfmatmul").text, tfnb.header(["tfmatmul", "tfadd"]).text
    assert alone != both and tfnb.header(path).text == alone
    for name in (path, folder, archive, f"{archive}/a,b.pb"):
        assert tfnb_cli("header", "--graphs", name)[:2] == (0, alone)
    for listed in ("tfmatmul,tfadd", f"{path},tfadd", f"tfadd, {path},{path}"):
        assert tfnb_cli("header", "--graphs", listed)[:2] == (0, both)
    assert shell.cell(f'%tfgraph header --graphs "{path},tfadd"').text == both
    form = tfnb.header_form(path, "tfadd")
    assert form.result.text == both
    assert tfnb_cli(*shlex.split(form.shell)[1:])[0] == 0
    assert (tmp_path / "ops_to_register.h").read_text() == both
    status, _, error = tfnb_cli("header", "--graphs", folder / "absent.pb")
    assert status and f"no such file or folder: {folder / 'absent.pb'}" in error
