import json
import pickle
import re

import numpy as np
import pytest
from google.protobuf import text_format

import tfnb
from tests.helpers.support import KNOWN_RESULTS
from tfnb import proto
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


def config_of(*arguments, **options):
    return " ".join(tfnb.tfcompile_config(*arguments, **options).split())


def test_names_in_the_config_of_tfmatmulandadd(folder):
    text = (folder / "test_graph_tfmatmulandadd.config.pbtxt").read_text()
    assert re.findall(r' name: "(.*)"', text) == ["x", "y", "x_y_prod", "x_y_sum"]
    feeds = {"x=x_hold": [2, 2], "y = y_hold": [2, 2]}
    assert text == tfnb.tfcompile_config(
        "tfmatmulandadd", feeds, "x_y_prod=x_y_prod,x_y_sum=x_y_sum"
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("tfadd_with_ckpt", []),
        ("tfvariable", [("x", [1], False)]),
        ("tfvariable_readonly", [("x", [], True), ("y", [], True)]),
        ("tfvariable_sequential_updates", [("x", [], False), ("y", [], True)]),
    ],
)
def test_variables_in_the_configs(name, expected, folder):
    text = (folder / f"test_graph_{name}.config.pbtxt").read_text()
    listed = text_format.Parse(text, proto.Tf2XlaConfig()).variable
    assert [(v.node_name, [d.size for d in v.shape.dim], v.readonly) for v in listed] == expected


def test_a_config_declares_state_and_warns_of_weights():
    assert config_of("tfvariable").endswith(
        'variable { node_name: "x" shape { dim { size: 1 } } type: DT_FLOAT }'
    )
    with pytest.warns(tfnb.TfnbWarning, match="'y_saved': it is neither frozen nor declared"):
        assert "variable" not in config_of("tfadd_with_ckpt", {"x_hold": [1]})


def test_the_default_feeds_are_those_that_the_fetches_need():
    graph = tfnb.parse(GRAPH)
    fed = re.compile(r'feed { id { node_name: "(\w+)"')
    assert fed.findall(config_of(graph, input_shapes={"x": [1, 4]})) == ["x", "scale"]
    assert fed.findall(config_of(graph, None, "split", input_shapes={"x": [1, 4]})) == ["x"]
    assert fed.findall(config_of(graph, input_shapes={"split:1": [1, 2]})) == ["scale", "split"]


@pytest.mark.parametrize(
    ("fetches", "words"),
    [
        ("a/b=x_y_sum", "'a/b' cannot be a name in C\\+\\+; 'a_b' can"),
        ("s=x_y_sum,s=x_const", "'s' would clash"),
        ("s=x_y_sum,s_data=x_const", "'s_data' would clash"),
    ],
)
def test_names_that_cpp_would_refuse(fetches, words):
    with pytest.raises(tfnb.TfnbError, match=words):
        tfnb.tfcompile_config("tfadd", [], fetches)


def splits(x, y):
    x, y = np.float64(x), np.float64(y)
    for _ in range(3):
        product = np.array([x[0] + 1, y[1]]) @ np.array([y[0] + 1, x[1]])
        x, y = product, product + x @ y
    return y


SMALL = [[0.5, -0.25], [0.125, 0.75]]
# For each later test graph: its feeds, and its fetches in a first run.
LATER_RESULTS = {
    "tfassert_eq": ({"x_hold": [2], "y_hold": [5]}, [[-3]]),
    "tfcond": ({"p_hold": False, "x_hold": [23], "y_hold": [42]}, [[42]]),
    "tfmatmul_with_constant": ({"x_hold": [[0.5] * 1024] * 2}, [np.full((2, 256), 512)]),
    "tfscatter": (
        {"indices_0": [[4], [3], [1], [7]], "updates_0": [9, 10, 11, 12]}
        | {"indices_1": [[0], [0], [2], [5]], "updates_1": [1, 2, 3, 4]},
        [[0, 11, 0, 10, 9, 0, 0, 12], [3, 0, 3, 0, 0, 4, 0, 0]],
    ),
    "tfsplits": ({"x": SMALL, "y": SMALL[::-1]}, [splits(SMALL, SMALL[::-1])]),
    "tftop_k": ({"x": [4, 1, 5, 4, 3]}, [[5, 4], [2, 0]]),
    "tfvariable": ({}, [[[1000], [1042]]]),
    "tfvariable_readonly": ({}, [1042]),
    "tfvariable_sequential_updates": ({}, [0.458]),
}


@pytest.mark.parametrize("name", LATER_RESULTS)
def test_the_later_graphs_give_their_results(name):
    feeds, expected = LATER_RESULTS[name]
    values = tfnb.run(name, feeds, EXAMPLES[name].fetches, initialize=True)
    for value, wanted in zip(values.values(), expected, strict=True):
        np.testing.assert_allclose(value, wanted, rtol=1e-5)
        assert value.shape == np.shape(wanted)


def test_tfassert_eq_asserts_and_tfrandom_uniform_draws():
    assert tfnb.run("tfassert_eq", {"x_hold": [2], "y_hold": [2]}, "assert_eq,x_y_diff")
    with pytest.raises(tfnb.TfnbError, match=re.escape("Expected x == y.")):
        tfnb.run("tfassert_eq", {"x_hold": [2], "y_hold": [3]}, "assert_eq")
    draws = np.array([tfnb.run("tfrandom_uniform", seed=seed)["result"] for seed in range(50)])
    assert draws.shape == (50, 1) and 0 <= draws.min() < 1 and 4 < draws.max() < 5


def test_tensorflow_gets_from_the_later_graphs_what_tfnb_gets(tf, folder, tmp_path):
    calls = [
        (str(folder / f"test_graph_{name}.pb"), feeds, EXAMPLES[name].fetches)
        for name, (feeds, _) in LATER_RESULTS.items()
    ]
    calls.append((calls[1][0], calls[1][1] | {"p_hold": True}, ["result"]))
    # Without seeds, no two TensorFlows would draw the same either.
    seeded = tfnb.example("tfrandom_uniform").edit()
    seeded.set_attr("RandomUniform", "seed", 7)
    calls.append((str(tfnb.save(seeded.result(), tmp_path / "seeded.pb")), {}, ["result"]))
    assert {*LATER_RESULTS, "tfrandom_uniform"} == set(LATER)
    (exchange := tmp_path / "calls.pickle").write_bytes(pickle.dumps(calls, protocol=4))
    tf.script("initialized", exchange)
    answers = pickle.loads(exchange.read_bytes())
    for (path, feeds, fetches), runs in zip(calls, answers, strict=True):
        session = tfnb.Session(path, initialize=True)
        for theirs in runs:
            for ours, value in zip(session.run(feeds, fetches).values(), theirs, strict=True):
                np.testing.assert_allclose(ours, value, rtol=1e-5, err_msg=path)


def test_the_gallery_runs_every_graph_and_its_code_repeats_that():
    gallery = tfnb.gallery()
    for name in EXAMPLES:
        gallery._choice.value = name
        assert list(gallery.result) == list(EXAMPLES[name].fetches)
        np.testing.assert_equal(eval(gallery.python), gallery.result)
        assert len(gallery.python) < 300 and len(gallery._values.value) < 10_000
    assert "512×256 values, from 1024 to 1024" in tfnb.gallery(LATER[2])._values.value


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [("tftop_k", "3", "its shape is 5, but"), ("tfcond", "false", "write True or False")],
)
def test_the_gallery_says_what_a_feed_takes(name, text, words):
    gallery = tfnb.gallery(name)
    field, *_ = gallery._feeds.fields.values()
    field.value = text
    gallery._run()
    assert words in field.message.text
