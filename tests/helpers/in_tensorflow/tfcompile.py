"""Runs the tfcompile test graphs in a folder, as their configs say, and prints the results."""

import json
import os
import sys

import numpy as np
import tensorflow.compat.v1 as tf
from google.protobuf import text_format
from tensorflow.core.protobuf.saver_pb2 import SaverDef

tf.disable_eager_execution()
folder, calls = sys.argv[1], json.loads(sys.argv[2])


def content(name):
    with open(os.path.join(folder, name), "rb") as file:
        return file.read()


results = []
for name, feeds, fetches in calls:
    stem = "test_graph_" + name
    checkpoint = os.path.join(folder, stem + ".ckpt")
    with tf.Graph().as_default(), tf.Session() as session:
        tf.import_graph_def(tf.GraphDef.FromString(content(stem + ".pb")), name="")
        if name.endswith("saver"):
            saver = tf.train.Saver(saver_def=SaverDef.FromString(content(stem + ".saver")))
            saver.restore(session, tf.train.latest_checkpoint(folder))
        elif name.endswith("ckpt"):
            session.run("save/restore_all", {"save/Const:0": checkpoint})
        feeds = {key + ":0": value for key, value in feeds.items()}
        values = session.run([fetch + ":0" for fetch in fetches], feeds)
    if "ckpt" in name:
        with tf.Graph().as_default(), tf.Session() as session:
            saver = tf.train.import_meta_graph(checkpoint + ".meta")
            session.run("init")
            assert session.run(tf.trainable_variables()) == [0]
            saver.restore(session, checkpoint)
            assert session.run(tf.global_variables()) == [42]
    results.append([np.ravel(value).tolist() for value in values])

if tf.__version__.startswith("2"):
    from tensorflow.compiler.tf2xla.tf2xla_pb2 import Config

    for name, _, fetches in calls:
        config = text_format.Parse(content(f"test_graph_{name}.config.pbtxt"), Config())
        assert [fetch.id.node_name for fetch in config.fetch] == fetches
print(json.dumps(results))
