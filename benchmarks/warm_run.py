"""Times warm runs in one session: `warm_run.py tfnb|tensorflow GRAPH FEEDS RESULTS OUTPUT...`.

It prints the median seconds of a run, and saves the last run's outputs. It also runs in
TensorFlow 1.15, so it keeps to Python 3.7.
"""

import statistics
import sys
import time

import numpy as np

engine, path, feeds_path, results_path, *outputs = sys.argv[1:]
feeds = dict(np.load(feeds_path))
if engine == "tfnb":
    import tfnb

    session = tfnb.Session(path)

    def run() -> dict:
        return session.run(feeds, outputs)
else:
    import tensorflow.compat.v1 as tf

    with open(path, "rb") as file, tf.Graph().as_default():
        tf.import_graph_def(tf.GraphDef.FromString(file.read()), name="")
        session = tf.Session()
    fetches = {name: f"{name}:0" for name in outputs}
    feed_dict = {f"{name}:0": array for name, array in feeds.items()}

    def run() -> dict:
        return session.run(fetches, feed_dict)


def median_seconds(min_runs: int, min_seconds: float) -> float:
    times, began = [], time.perf_counter()
    while len(times) < min_runs or time.perf_counter() - began < min_seconds:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


median_seconds(min_runs=3, min_seconds=0.3)  # These only warm the session.
print(median_seconds(min_runs=9, min_seconds=1))
np.savez(results_path, **run())
