"""Uses an installed tfnb in the current folder: every command, the widgets and a notebook."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
from nbclient import NotebookClient

import tfnb
from tfnb.commands import COMMANDS

# Each line, and the file that it writes or some text that it prints.
LINES = {
    "convert digits -o digits.pbtxt": "digits.pbtxt",
    "summary digits.pbtxt": "49 nodes",
    "table digits --of weights": "conv_1/kernel",
    "draw digits -o digits.svg": "digits.svg",
    "dump digits": "BEGIN DUMP",
    "check digits": "no problems",
    "shapes digits": "?×10",
    "run digits --feeds in.npz -o out.npz": "out.npz",
    "profile digits": "first_nan",
    "trace digits --feeds in.npz -o trace.png": "class 2",
    "show digits conv_1 -o kernels.svg": "kernels.svg",
    "html digits --feeds in.npz -o page.html": "page.html",
    "test-graphs --out_dir graphs": "graphs",
    "checkpoint graphs/test_graph_tfadd_with_ckpt.ckpt": "y_saved",
    "freeze graphs/test_graph_tfadd_with_ckpt.ckpt.meta --outputs x_y_sum -o sum.pb": "sum.pb",
    "tfcompile-config sum.pb --feeds x_hold --input_shape x_hold=1 --fetches x_y_sum": "fetch",
    "fuse --input_graph digits --output_graph f.pb --inputs pool --outputs probabilities": "f.pb",
    "transform --in_graph digits --out_graph t.pb --transforms fold_old_batch_norms": "t.pb",
    "find digits Relu(x)": "matches",
    "replace digits Relu(x) Relu6(x) -o r.pb": "r.pb",
    "diff digits t.pb --run": "Outputs",
    "hexagon digits --prepare --strict -o dsp.pb": "dsp.pb",
    "extract dsp.pb -o inner.pb": "inner.pb",
    "readiness digits --target tflite": "builtin ops only",
    "header --graphs digits": "SHOULD_REGISTER_OP",
}

assert "site-packages" in tfnb.__file__ and not shutil.which("dot")
assert {line.split()[0] for line in LINES} == set(COMMANDS) - {"op-table"}
images = tfnb.example_digits()[0][:4]
np.savez("in.npz", image=images)
if "--tensorflow" in sys.argv:
    import tensorflow as tf

    LINES["op-table -o table.json.gz"] = "table.json.gz"
    function = tf.function(lambda x: tf.nn.softmax(x * 2)).get_concrete_function(images)
    (ours,) = tfnb.run(function, {"x": images[::-1]}).values()
    np.testing.assert_allclose(ours, function(images[::-1]), rtol=1e-5)
    typed = tfnb.parse("y = Cast(1.5, DstT=t)", {"t": tf.int64})
    assert tfnb.run(typed)["y"].dtype == np.int64
    assert tfnb.Node("x", "Placeholder", attrs={"dtype": tf.float32}).attrs["dtype"] == "float32"
for line, expected in LINES.items():
    printed = subprocess.check_output(["tfnb", *shlex.split(line)], encoding="utf-8")
    assert expected in printed or Path(expected).exists(), line
for widget in (tfnb.explore("digits"), tfnb.fusion_form("detector"), tfnb.gallery()):
    assert "<svg" in widget._repr_mimebundle_()["image/svg+xml"]
NotebookClient(nbformat.read(sys.argv[1], 4), resources={"metadata": {"path": "."}}).execute()
print(f"tfnb works in Python {sys.version.split()[0]} with NumPy {np.__version__}", *sys.argv[2:])
