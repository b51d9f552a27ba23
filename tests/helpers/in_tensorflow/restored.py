"""Restores the model in a folder, and runs it on OUT/feeds.npz into OUT/result.npy."""

import glob
import os
import sys

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
model, out, fetch = sys.argv[1:]
with tf.Session() as session:
    if os.path.exists(f"{model}/saved_model.pb"):
        tf.saved_model.load(session, ["serve"], model)
    else:
        (meta,) = glob.glob(f"{model}/*.meta")
        tf.train.import_meta_graph(meta, clear_devices=True).restore(session, meta[: -len(".meta")])
    np.save(f"{out}/result.npy", session.run(fetch, dict(np.load(f"{out}/feeds.npz"))))
