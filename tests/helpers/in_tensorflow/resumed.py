"""Carries on from tfnb's checkpoints of what `training_graphs` or `training_models` wrote.

For each PATH it restores `PATH_ours`, takes two steps on the first feeds, and writes their losses
to `PATH_resumed.npy`.
"""

import os
import pickle
import sys

import numpy as np
import tensorflow as tf


def in_session(path, feed):
    feed = {name + ":0": value for name, value in feed.items()}
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        tf.compat.v1.train.import_meta_graph(path + ".meta").restore(session, path + "_ours")
        return [session.run(["loss:0", "train"], feed)[0] for _ in range(2)]


def eagerly(path, feed):
    module = tf.saved_model.load(path)
    tf.train.Checkpoint(module).read(path + "_ours").assert_existing_objects_matched()
    return [module.train(*feed.values())["loss"].numpy() for _ in range(2)]


for path in sys.argv[1:]:
    with open(path + ".pickle", "rb") as file:
        feeds = pickle.load(file)[0]
    resume = eagerly if os.path.isdir(path) else in_session
    np.save(path + "_resumed.npy", resume(path, feeds[0]))
