"""What must hold of every graph, tried on generated ones."""

import random
import string

import numpy as np
import pytest
from hypothesis import HealthCheck, assume, given, reject, settings
from hypothesis import strategies as st

import tfnb
from tests.helpers.exact_passes import EXACT
from tests.helpers.fusing import planned
from tests.helpers.random_graphs import FEEDS, sample
from tfnb.rewrite.pipeline import syntax

SEEDS = st.integers(0, 2**32)

pytestmark = pytest.mark.filterwarnings("ignore::tfnb.TfnbWarning")


def examples(count):
    slow = [HealthCheck.too_slow]
    return settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=slow,
    )


def results(graph, outputs, **options):
    return [list(tfnb.run(graph, feeds, outputs, **options).values()) for feeds in FEEDS]


def assert_valid(graph):
    assert not tfnb.check(graph).problems
    # TensorFlow's optimizer can hang on a control edge from a Switch.
    assert "Switch" not in {graph[name].op for node in graph for name in node.control_inputs}


def assert_preserves(recipe, made):
    result = tfnb.transform(made.graph, "x", made.outputs, recipe)
    assert_valid(result)
    pairs = zip(results(made.graph, made.outputs), results(result, made.outputs), strict=True)
    for expected, actual in pairs:
        peak = max(np.abs(expected).max(), 1)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-4 * peak)


def sample_changed_by(name, seed, after=None):
    """Returns the first sample from `seed` on that a pass changes, even `after` some others."""
    for later in range(seed, seed + 200):
        made = sample(later)
        if name == "remove_device":
            placed = (node.replace(device="/cpu:0") for node in made.graph)
            made = made._replace(graph=made.graph.with_nodes(placed))
        graph = tfnb.transform(made.graph, "x", made.outputs, after) if after else made.graph
        if tfnb.transform(graph, "x", made.outputs, name).to_proto() != graph.to_proto():
            return made
    return pytest.fail(f"{name} changed none of 200 graphs")


@pytest.mark.parametrize("name", EXACT)
@examples(12)
@given(SEEDS)
def test_each_pass_preserves_values(name, seed):
    assert_preserves(name, sample_changed_by(name, seed))


@examples(80)
@given(SEEDS, st.lists(st.sampled_from(EXACT), min_size=2, max_size=8))
def test_passes_preserve_values_in_any_order(seed, recipe):
    assert_preserves(recipe, sample(seed))


@examples(30)
@given(SEEDS, st.permutations([*EXACT[:6], "quantize_weights(minimum_size=2)", "quantize_nodes"]))
def test_an_eight_bit_graph_is_valid_and_runs(seed, recipe):
    made = sample_changed_by("quantize_nodes", seed, after="strip_unused_nodes fold_constants")
    result = tfnb.transform(made.graph, "x", made.outputs, recipe)
    assert_valid(result)
    assert np.shape(results(result, made.outputs)) == np.shape(results(made.graph, made.outputs))
    # An example counts only if something was quantized, and Hypothesis fails if few do.
    assume(any(node.op.startswith("Quantized") for node in result))


def check_fusion(made, plan):
    """Checks the fused graph and its values, and returns whether they came through the new op."""
    fused, calls = plan.apply(), []

    def kernel(*inputs):
        calls.append(inputs)
        return plan.kernel(*inputs)

    assert {problem.kind for problem in tfnb.check(fused).problems} == {"unknown op"}
    assert not tfnb.check(plan.subgraph).problems
    outputs = [name for name in made.outputs if name in fused]
    again = results(fused, outputs, ops={plan.node.name: kernel})
    np.testing.assert_equal(again, results(made.graph, outputs))
    return bool(calls)


@examples(50)
@given(SEEDS, st.booleans())
def test_an_accepted_fusion_is_valid_and_changes_nothing(seed, absorb):
    """Tries cuts until one is accepted and runs, since most random cuts are refused."""
    made, choice = sample(seed), random.Random(seed)
    for _ in range(20):
        ends = (choice.sample(made.tensors, choice.randint(1, 2)) for _ in range(2))
        if (plan := planned(made.graph, *ends, absorb)) and check_fusion(made, plan):
            return
    # This example does not count, and Hypothesis fails if few do.
    reject()


@pytest.mark.parametrize("suffix", [".pb", ".pbtxt"])
@examples(15)
@given(SEEDS)
def test_a_saved_graph_loads_as_it_was(tmp_path_factory, suffix, seed):
    graph = sample(seed).graph
    again = tfnb.load(tfnb.save(graph, tmp_path_factory.mktemp("saved") / f"graph{suffix}"))
    assert again.to_proto() == graph.to_proto() and not tfnb.diff(graph, again).changes


@examples(30)
@given(SEEDS)
def test_extract_undoes_hexagon(seed):
    made = sample(seed)
    fused = tfnb.hexagon(made.graph, "x", made.outputs)
    assert tfnb.extract(fused).to_proto() == made.graph.to_proto()
    assert tfnb.diff(made.graph, fused, outputs=made.outputs).comparison.is_same


WORDS = st.text(string.ascii_letters + string.digits + "_", min_size=1, max_size=8)
# A value cannot hold both kinds of quote, since there is no escape for either.
VALUES = st.one_of(st.text(string.printable.replace(quote, ""), max_size=8) for quote in "'\"")
PARAMETERS = st.dictionaries(WORDS, st.lists(VALUES, min_size=1, max_size=3), max_size=3)


@examples(150)
@given(st.lists(st.builds(syntax.Call, WORDS, PARAMETERS), max_size=4))
def test_printed_transforms_parse_back(calls):
    assert syntax.parse(" ".join(map(str, calls))) == calls
