"""Extreme inputs end in a result, or in an error that names a limit."""

import os
import re
import sys
import zipfile

import numpy as np
import pytest

import tfnb
from tests.helpers import extremes
from tests.helpers.command_lines import COMMANDS
from tests.helpers.support import ROOT, TEXT
from tfnb import TfnbError, cli
from tfnb.core import limits, ports
from tfnb.io.arrays import load_arrays
from tfnb.io.checkpoint import table

# Large enough that recursing over them would fail.
GRAPHS = {
    "repeated constant": lambda: extremes.huge_constant(1),
    "listed constant": lambda: extremes.huge_constant(1, 2),
    "nested": lambda: extremes.nested_text(33),
    "chain": lambda: extremes.chain(1500),
    "scopes": lambda: extremes.deep_scope(1500),
    "inputs": lambda: extremes.many_inputs(1500),
    "outputs": lambda: extremes.many_outputs(1500),
    "dense": lambda: extremes.dense(80),
    "recursive": extremes.recursive,
    "doubling": lambda: extremes.doubling_calls(40),
    "embedded": lambda: extremes.embedded(300),
    "While": extremes.endless_while,
    "frame": extremes.endless_frame,
}


def run(data):
    return tfnb.run(data, {"x": 1.0}, "y")


@pytest.mark.filterwarnings("ignore::tfnb.TfnbWarning")
@pytest.mark.parametrize("name", GRAPHS)
def test_every_command_and_display_copes(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(limits.ITERATIONS.variable, "50")
    (tmp_path / "M").write_bytes(GRAPHS[name]())
    np.savez("in.npz", x=np.float32(1))
    for line in COMMANDS:
        assert cli.main(line.split()) in (0, 1), line
    assert "text/html" in tfnb.load("M")._repr_mimebundle_()
    assert tfnb.explore("M")._viewer.view["items"]


@pytest.mark.parametrize("values", [(), (1,), (1, 2)])
def test_a_640_gb_constant_lists_and_will_not_run(values):
    data = extremes.huge_constant(*values)
    assert tfnb.summary(data).parameters == 160_000_000_000
    with pytest.raises(TfnbError, match=limits.TENSOR_BYTES.variable):
        run(data)


@pytest.mark.parametrize("depth", [34, 60, 5000])
@pytest.mark.parametrize("nested", [extremes.nested_text, extremes.nested_binary])
def test_deep_nesting_is_not_called_damage(nested, depth):
    with pytest.raises(TfnbError, match="protobuf's limit is 100 levels"):
        tfnb.load(nested(depth))


@pytest.mark.parametrize(
    ("start", "limit"),
    [(extremes.chain(2), limits.FILE_BYTES), (TEXT.encode() * 20, limits.TEXT_BYTES)],
    ids=["binary", "text"],
)
def test_a_huge_file_is_refused_unread(start, limit, tmp_path):
    (path := tmp_path / "sparse").write_bytes(start)
    os.truncate(path, limit.default + 1)
    with pytest.raises(TfnbError, match=limit.variable):
        tfnb.load(path)


def test_a_stream_without_end(monkeypatch):
    monkeypatch.setenv(limits.FILE_BYTES.variable, "3000000")
    with pytest.raises(TfnbError, match=limits.FILE_BYTES.variable):
        tfnb.load("/dev/zero")


def test_a_file_too_large_to_load_is_not_written(tmp_path, monkeypatch):
    graph = tfnb.load(extremes.chain(100))
    monkeypatch.setenv(limits.FILE_BYTES.variable, "1000")
    with pytest.raises(TfnbError, match=limits.FILE_BYTES.variable):
        tfnb.save(graph, tmp_path / "out.pb")
    assert not list(tmp_path.iterdir())


def test_node_count(monkeypatch):
    data = extremes.chain(10)
    monkeypatch.setenv(limits.NODES.variable, "11")
    assert len(tfnb.load(data)) == 11
    monkeypatch.setenv(limits.NODES.variable, "10")
    with pytest.raises(TfnbError, match=limits.NODES.variable):
        tfnb.load(data)


def test_a_compressed_feed_is_measured_before_it_is_expanded(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "in.npz", x=np.zeros(100_000))
    monkeypatch.setenv(limits.TENSOR_BYTES.variable, "10000")
    with pytest.raises(TfnbError, match=limits.TENSOR_BYTES.variable):
        load_arrays(tmp_path / "in.npz")


def test_a_zip_of_other_files_is_no_feed(tmp_path):
    with zipfile.ZipFile(tmp_path / "in.npz", "w") as archive:
        archive.writestr("x", "not an array")
    with pytest.raises(TfnbError, match="cannot read the arrays"):
        load_arrays(tmp_path / "in.npz")


@pytest.mark.parametrize(
    ("data", "limit"),
    [
        (extremes.endless_while, limits.ITERATIONS),
        (extremes.endless_frame, limits.ITERATIONS),
        (extremes.endless_frame, limits.REPEATS),
        (lambda: extremes.nested_loops(4), limits.REPEATS),
    ],
)
def test_loops_end(data, limit, monkeypatch):
    monkeypatch.setenv(limit.variable, "2000")
    with pytest.raises(TfnbError, match=f"2,000 .*{limit.variable}"):
        run(data())


def test_recursion_ends(monkeypatch):
    for data in (extremes.recursive(), extremes.embedded(70)):
        with pytest.raises(TfnbError, match=limits.CALL_DEPTH.variable):
            run(data)
    monkeypatch.setenv(limits.CALL_DEPTH.variable, str(sys.getrecursionlimit()))
    with pytest.raises(TfnbError, match="recursion"):
        run(extremes.recursive())


def test_doubling_calls_are_counted_not_made():
    assert run(extremes.doubling_calls(5))["y"] == 1
    with pytest.raises(TfnbError, match=limits.NODES.variable):
        run(extremes.doubling_calls(40))
    with pytest.raises(TfnbError, match=f"2,097,151 calls .*{limits.REPEATS.variable}"):
        run(extremes.doubling_calls(20))


def test_only_further_copies_of_a_function_count(monkeypatch):
    data = extremes.doubling_calls(3)  # 7 more of one node, and 3 and 1 more of two.
    monkeypatch.setenv(limits.COPIED_NODES.variable, "15")
    assert [node.op for node in tfnb.freeze(data, outputs="y")].count("Neg") == 8
    monkeypatch.setenv(limits.COPIED_NODES.variable, "14")
    with pytest.raises(TfnbError, match=limits.COPIED_NODES.variable):
        tfnb.freeze(data, outputs="y")


def test_inference_does_not_follow_every_value():
    graph = tfnb.load(extremes.doubling_values(23))
    assert tfnb.check(graph).ok
    assert [box.title for box in tfnb.diagram(graph)._picture.boxes] == ["Placeholder", "If", "Add"]


def test_a_layout_that_would_stall(monkeypatch):
    monkeypatch.setenv(limits.LAYOUT_SECONDS.variable, "1")
    with pytest.raises(TfnbError, match=limits.LAYOUT_SECONDS.variable):
        _ = tfnb.diagram(extremes.dense(150), max_nodes=1000, everything=True).svg


def test_a_long_list_of_ports_is_made_once():
    graph = tfnb.load(extremes.many_outputs(100))
    assert ports.output_ports(graph, graph["parts"]) is ports.output_ports(graph, graph["parts"])
    assert ports.dtype_of(graph, "parts:99") == "float32"
    with pytest.raises(TfnbError, match="has 100 outputs"):
        ports.find(graph, "parts:100")


@pytest.mark.parametrize("line", ["a = [a, a]\n", "a = [*a, *a]\n"])
def test_a_list_that_doubles(line, monkeypatch):
    monkeypatch.setenv(limits.LIST_ITEMS.variable, "1000")
    with pytest.raises(TfnbError, match=limits.LIST_ITEMS.variable):
        tfnb.parse("a = [1, 1]\n" + line * 40)


@pytest.mark.parametrize(
    "text",
    ["y = BIG + 1j", "LeakyRelu(1.0, alpha=BIG)", "Neg(1)[BIG + 1j]"]
    + [rf"Neg(1, {key}='\ud800')" for key in ("device", "_note")],
)
def test_values_that_no_file_can_hold(text):
    with pytest.raises(TfnbError):
        tfnb.parse(text.replace("BIG", str(10**400)))


def test_a_compressed_block_is_not_believed_about_its_size(monkeypatch):
    monkeypatch.setitem(sys.modules, "cramjam", object())
    with pytest.raises(ValueError):
        table._unsnappy(b"\xff\xff\xff\xff\x0f\0a")


def test_the_manual_states_every_limit():
    page = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    stated = re.findall(r"\| ([\d,]+)[^|]*\| `(TFNB_MAX_\w+)`", page)
    real = [limit for limit in vars(limits).values() if isinstance(limit, limits.Limit)]
    fixed = [limit for limit in real if limit is not limits.RUN_BYTES]
    assert sorted(stated) == sorted((f"{limit.default:,}", limit.variable) for limit in fixed)
    assert f"| `{limits.RUN_BYTES.variable}` |" in page
