"""The one layout that every result is shown in."""

import json

import numpy as np

import tfnb
from tfnb.views.view import View


def test_text_has_fields_and_aligned_rows():
    fields = [("Inputs", ["a", "b"]), ("Empty", [])]
    view = View("net", "2 nodes", fields, header=("op", "n"), rows=[("Relu", "1")], label_width=8)
    assert view.as_text() == "net: 2 nodes\n  Inputs  a\n          b\n\nop    n\nRelu  1"


def test_what_is_cut_short_says_how_much_is_left_out():
    rows = [(f"node_{at}",) for at in range(5000)]
    bundle = View("t", "r", [("Note", ["line"] * 150)], header=["name"], rows=rows).as_bundle()
    assert "The first 1,000 of 5,000 rows" in bundle["text/html"]
    assert "and 50 more" in bundle["text/html"]
    assert bundle["text/plain"].endswith("more characters]")


def test_long_cells_cannot_bloat_a_notebook():
    bundle = View(header=["a"] * 4, rows=[['"' * 1000] * 4] * 2000).as_bundle()
    assert len(json.dumps(bundle)) < 950_000 and "of 2,000 rows" in bundle["text/html"]


def test_a_large_checkpoint_says_that_it_is_cut_short():
    checkpoint = tfnb.load_checkpoint({f"v{at}": np.zeros(1) for at in range(1200)})
    assert "of 1,200 rows" in checkpoint._repr_mimebundle_()["text/html"]
