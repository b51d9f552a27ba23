"""DepthwiseConv2dNative with `dilations`, on which TensorFlow's own kernels disagree."""

import json

import numpy as np

import tfnb
from tests.helpers import whole_graphs

RANDOM = np.random.default_rng(0)
FEEDS = {"image": RANDOM.normal(size=(1, 9, 9, 2)).astype("float32")}
KERNEL = RANDOM.normal(size=(3, 3, 2, 2)).astype("float32")


def depthwise(rate):
    text = f"""\
x = Placeholder(dtype=float32, shape=[])
choice = Placeholder(dtype=int32, shape=[])
image = Mul(x, values)
y = DepthwiseConv2dNative(image, kernel, strides=[1, 1, 1, 1], padding='SAME',
    dilations=[1, {rate}, {rate}, 1])
"""
    return tfnb.parse(text, {"values": FEEDS["image"], "kernel": KERNEL})


def in_tensorflow(tensorflow, folder, graph):
    return whole_graphs.values_for_each(tensorflow, folder, graph, [FEEDS], ["y"])["y"][0]


def test_the_flattened_graph_gives_tfnbs_result_in_every_tensorflow(tf, tmp_path):
    flat = tfnb.transform(depthwise(2), "image", "y", "flatten_atrous_conv")
    ours = tfnb.run(depthwise(2), FEEDS, "y")["y"]
    np.testing.assert_allclose(ours, in_tensorflow(tf, tmp_path, flat), atol=1e-5)
    assert np.abs(ours - tfnb.run(depthwise(1), FEEDS, "y")["y"]).max() > 1


def test_tensorflow_1_ignores_the_dilations(tf1, tmp_path):
    plain = tfnb.run(depthwise(1), FEEDS, "y")["y"]
    np.testing.assert_allclose(plain, in_tensorflow(tf1, tmp_path, depthwise(2)), atol=1e-5)


def test_tensorflow_2_refuses_them_without_onednn(tf2, tmp_path):
    (said,) = json.loads(tf2.script("refusals", tfnb.save(depthwise(2), tmp_path / "dilated.pb")))
    assert "does not support dilations" in said
