"""Running `.tflite` files in LiteRT, and refusing them wherever a TensorFlow graph is needed."""

import os
import signal
import sys

import numpy as np
import pytest
from PIL import Image

import tfnb
from tests.helpers import lite
from tfnb import TfnbError, TfnbWarning
from tfnb.runtime.lite.process import PROCESS

DENSE = bytes(lite.dense())
X = {"x": [[1, 1], [-1, 0]]}
Y = [[3, 1, 11], [0, 3, 0]]


def test_results_are_literts(conversions):
    images = tfnb.example_digits()[0][:7]
    for name in ("digits", "digits_dynamic", "digits_outside"):
        path = conversions / f"{name}.tflite"
        ours = tfnb.run(path, {"image": images})["probabilities"]
        np.testing.assert_array_equal(ours, lite.result(path.read_bytes(), images))


def test_inner_tensors_go_by_either_name(conversions):
    feeds, stored = {"image": tfnb.example_digits()[0][:2]}, "dense/MatMul;dense/BiasAdd"
    found = tfnb.run(conversions / "digits.tflite", feeds, ["conv_2/Relu", stored])
    expected = tfnb.run("digits", feeds, ["conv_2/Relu", "dense/BiasAdd"])
    for ours, theirs in zip(found.values(), expected.values(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_a_quantized_input_takes_codes_floats_or_a_picture(conversions, tmp_path):
    path = conversions / "digits_int8.tflite"
    pixels = np.random.default_rng(0).integers(0, 256, (1, 8, 8, 1))
    codes = np.int8(pixels - 128)
    expected = lite.result(path.read_bytes(), codes).tolist()
    assert tfnb.run(path, {"image": codes})["probabilities"].tolist() == expected
    with pytest.warns(TfnbWarning, match="its floats are quantized with scale 0.0039"):
        assert tfnb.run(path, {"image": pixels / 255})["probabilities"].tolist() == expected
    with pytest.warns(TfnbWarning, match="64 of them are clipped"):
        tfnb.run(path, {"image": pixels + 2.0})
    Image.fromarray(np.uint8(pixels[0, :, :, 0])).save(tmp_path / "a.png")
    with pytest.warns(TfnbWarning):
        assert tfnb.run(path, tmp_path / "a.png")["probabilities"].tolist() == expected
    with pytest.raises(TfnbError, match="feed it one batch at a time"):
        tfnb.run(path, {"image": codes.repeat(2, 0)})


def test_signatures_loops_and_strings(conversions):
    cases = [
        ("two_signatures", {"x": np.ones((3, 4), "f4")}, "encode"),
        ("two_signatures", {"code": np.ones((3, 4), "f4")}, "decode"),
        *(("flow", {"x": np.ones((1, 4), "f4"), "count": n}, None) for n in (1, 4)),
    ]
    for name, feeds, signature in cases:
        ours = tfnb.run(conversions / f"{name}.tflite", feeds, signature=signature)
        theirs = tfnb.run(conversions / name, feeds, signature=signature)
        assert ours.keys() == theirs.keys()
        for key, value in ours.items():
            np.testing.assert_allclose(value, theirs[key], atol=1e-5)
    words = tfnb.run(conversions / "words.tflite", {"i": [2, 0]})["word"]
    assert (words.dtype, words.tolist()) == (object, ["é".encode(), b"no"])


def test_each_run_starts_afresh(conversions):
    counter, rnn = tfnb.load(conversions / "counter.tflite"), tfnb.load(bytes(lite.recurrent()))
    ones = np.ones((1, 5, 2), "f4")
    for _ in range(2):
        assert tfnb.run(counter, {"x": [10, 10]})["total"].tolist() == [11, 12]
        assert tfnb.run(rnn, {"x": ones})["y"][0, 0].tolist() == [0.75] * 3


def test_wrong_requests():
    graph = tfnb.load(DENSE)
    for call, message in [
        (lambda: tfnb.run(graph), "need a feed for 'x'"),
        (lambda: tfnb.run(graph, X | {"w": np.ones((3, 2))}), "fed only at its inputs"),
        (lambda: tfnb.run(graph, X, ops={"y": abs}), "neither kernels nor a checkpoint"),
        (
            lambda: tfnb.run(graph.with_nodes([*graph.nodes[:2], graph["y"].replace(op="ABS")]), X),
            "were changed after it was loaded",
        ),
    ]:
        with pytest.raises(TfnbError, match=message):
            call()


def test_ops_that_litert_lacks(conversions):
    with pytest.raises(TfnbError, match="no kernel for the custom op 'Mine'"):
        tfnb.run(bytes(lite.with_custom("Mine", {})), {"x": [1, 2]})
    with pytest.raises(TfnbError, match="no kernels for the Flex ops 'FlexErf'"):
        tfnb.run(conversions / "flex.tflite", {"x": [1, 2, 3, 4]})


def test_without_litert(monkeypatch):
    monkeypatch.setitem(sys.modules, "ai_edge_litert", None)
    assert tfnb.summary(DENSE).parameters == 6
    with pytest.raises(TfnbError, match=r"pip install 'tfnb\[lite\]'"):
        tfnb.run(DENSE, X)


def test_an_endless_loop_is_ended(monkeypatch):
    endless = bytes(lite.endless())
    assert tfnb.run(endless, {"x": -1})["y"] == -1
    monkeypatch.setenv("TFNB_MAX_LITE_SECONDS", "1")
    with pytest.raises(TfnbError, match="TFNB_MAX_LITE_SECONDS"):
        tfnb.run(endless, {"x": 1})


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
def test_a_crash_is_an_error_and_the_next_run_works(monkeypatch):
    assert tfnb.run(DENSE, X)["y"].tolist() == Y
    child = PROCESS._child
    begin = child.begin_request

    def crash():
        is_ready = begin()
        os.kill(child.process.pid, signal.SIGSEGV)
        child.process.wait()
        return is_ready

    monkeypatch.setattr(child, "begin_request", crash)
    with pytest.raises(TfnbError, match=r"LiteRT crashed .*signal 11"):
        tfnb.run(bytes(lite.endless()), {"x": 1})
    assert tfnb.run(DENSE, X)["y"].tolist() == Y


REFUSED = {
    "check": tfnb.check,
    "dump": tfnb.dump,
    "save": lambda graph: tfnb.save(graph, "out.pb"),
    "saved model": lambda graph: tfnb.save(graph, "out/"),
    "to_proto": lambda graph: graph.to_proto(),
    "freeze": tfnb.freeze,
    "fuse": lambda graph: tfnb.fuse(graph, "x", "y"),
    "transform": lambda graph: tfnb.transform(graph, transforms="fold_constants"),
    "find": lambda graph: tfnb.find(graph, "Relu(x)"),
    "replace": lambda graph: tfnb.replace(graph, "Relu(x)", "Elu(x)"),
    "edit": lambda graph: graph.edit(),
    "join": lambda graph: tfnb.join("digits", graph, {"x": "probabilities"}),
    "hexagon": tfnb.hexagon,
    "header": tfnb.header,
    "trace": tfnb.trace,
    "profile": tfnb.profile,
    "Session": tfnb.Session,
    "tfcompile_config": lambda graph: tfnb.tfcompile_config(graph, "x", "y"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_needs_a_tensorflow_graph_says_to_change_the_source(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TfnbError, match=r"is a TensorFlow Lite model.*change the source"):
        REFUSED[name](tfnb.load(DENSE))
    assert not list(tmp_path.iterdir())
