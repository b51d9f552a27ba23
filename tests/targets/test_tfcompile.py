import json

import pytest

import tfnb
from tests.helpers.support import KNOWN_RESULTS
from tfnb.examples.tfcompile import EXAMPLES

LATER = list(EXAMPLES)[7:]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aot") / "new" / "folder"
    tfnb.write_tfcompile_graphs(folder)
    return folder


def test_tensorflow_gets_the_known_results(tf, folder):
    calls = [(name, feeds, EXAMPLES[name].fetches) for name, feeds, _ in KNOWN_RESULTS]
    results = json.loads(tf.script("tfcompile", folder, json.dumps(calls)))
    assert results == [expected for _, _, expected in KNOWN_RESULTS]


def test_files_are_the_originals(reference, folder):
    originals = sorted((reference / "test_graphs").iterdir())
    added = [f"test_graph_{name}.config.pbtxt" for name in EXAMPLES]
    added += [f"test_graph_{name}.pb" for name in LATER]
    assert {path.name for path in folder.iterdir()} == {*(p.name for p in originals), *added}
    for original in originals:
        ours = folder / original.name
        if original.suffix not in (".pb", ".meta"):
            assert ours.read_bytes() == original.read_bytes()
        elif "function" not in original.name:  # The original's function has a hash in its name.
            # The original .meta adds shapes to the same graph.
            same = original.with_name(original.name.replace(".ckpt.meta", ".pb"))
            assert tfnb.load(ours).to_proto() == tfnb.load(same).to_proto()


def test_output_is_repeatable(folder, tmp_path, tfnb_cli):
    assert tfnb_cli("test-graphs", "--out_dir", tmp_path) == (0, "", "")
    for path in folder.iterdir():
        assert (tmp_path / path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("name", EXAMPLES)
def test_graphs_by_name(name, shell, tmp_path):
    graph = shell.cell(f"%tfgraph {name}")
    assert graph.to_proto() == tfnb.tfcompile_graph(name).to_proto()
    assert tfnb.check(graph).ok
    assert tfnb.summary(graph).restored == ("ckpt" in name)
    assert [path.name for path in tmp_path.iterdir()] in ([], [".ipython"])


def test_config(folder):
    assert " ".join((folder / "test_graph_tfgather.config.pbtxt").read_text().split()) == (
        'feed { id { node_name: "params" } shape { dim { size: 4 } } } '
        'feed { id { node_name: "indices" } shape { dim { size: 2 } } } '
        'fetch { id { node_name: "gather_output" } }'
    )


GRAPH = """
x = Placeholder(dtype=float32, shape=[None, 4])
scale = Placeholder(dtype=float32, shape=[])
a, b = Split(1, x, name="split")
y = Mul(b, scale)
"""


def test_config_of_any_graph(tfnb_cli, tmp_path):
    path = tfnb.save(tfnb.parse(GRAPH), tmp_path / "g.pb")
    flags = ["--feeds", "scale", "--input_shape", "split:1=3,2", "--fetches", "y"]
    assert " ".join(tfnb_cli("tfcompile-config", path, *flags)[1].split()) == (
        'feed { id { node_name: "scale" } shape { } } '
        'feed { id { node_name: "split" output_index: 1 } '
        "shape { dim { size: 3 } dim { size: 2 } } } "
        'fetch { id { node_name: "y" } }'
    )


@pytest.mark.parametrize(
    ("feeds", "fetches", "words"),
    [
        ("x,scale", "y", r"dimension 0 of feed 'x' \(\?×4\) is unknown"),
        ({"x": [1, 4]}, "y", "need Placeholder 'scale', which is not fed"),
        ({"x": [1, 5]}, "split", r"is \?×4 in the graph, so it cannot be 1×5"),
        ({"x": [1, 4]}, "split:2", "'split' has 2 outputs"),
        ("x", "splt", "did you mean 'split'"),
    ],
)
def test_config_mistakes(feeds, fetches, words):
    with pytest.raises(tfnb.TfnbError, match=words):
        tfnb.tfcompile_config(tfnb.parse(GRAPH), feeds, fetches)
