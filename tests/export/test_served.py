"""SavedModels that are opened, rewritten and written back, with real TensorFlow as the judge."""

import re
from contextlib import nullcontext

import numpy as np
import pytest

import tfnb
from tests.helpers import saved_models
from tests.helpers.saved_models import assert_same, each, quietly
from tfnb.core import ports
from tfnb.model import layer_outputs, nested
from tfnb.views.diagram.compose import compose
from tfnb.views.diagram.drawn_graph import select_graph
from tfnb.views.diagram.labels import name_of
from tfnb.views.diagram.options import Options
from tfnb.views.diagram.units import Kind

FOLD = "strip_unused_nodes fold_constants fold_batch_norms fold_old_batch_norms"
REWRITES = {
    "copied": lambda graph: graph,
    "flat": lambda graph: tfnb.load(graph, signature=next(iter(graph.signatures))),
    "folded": lambda graph: tfnb.transform(graph, transforms=FOLD),
    "frozen": tfnb.freeze,
}
NAMED = (Kind.OP, Kind.LAYER, Kind.SCOPE)
# `flow` counts its calls, and so cannot be frozen.
TRIED = [
    (n, way) for n in saved_models.SERVED for way in REWRITES if (n, way) != ("flow", "frozen")
]


@pytest.fixture(scope="module")
def models(exports, corpus):
    return {n: tfnb.load(saved_models.path_of(n, exports, corpus)) for n in saved_models.SERVED}


@pytest.fixture(scope="module")
def written(models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    with quietly():
        return {
            (name, way): tfnb.save(REWRITES[way](models[name]), f"{folder}/{way}/{name}/")
            for name, way in TRIED
        }


@pytest.fixture(scope="module")
def answers(models, written, tf2, tmp_path_factory):
    paths = {(name, "original"): graph.origin.path.parent for name, graph in models.items()}
    questions = {
        (name, way): (
            path,
            next(iter(models[name].signatures)),
            saved_models.feeds_for(name, models[name]),
            way in ("original", "folded"),
        )
        for (name, way), path in (paths | written).items()
    }
    return saved_models.serve(tf2, tmp_path_factory.mktemp("asked"), questions)


@each
def test_it_runs_as_in_tensorflow(name, models, answers):
    feeds = saved_models.feeds_for(name, models[name])
    assert_same(tfnb.run(models[name], feeds), answers[name, "original"][0])


@pytest.mark.parametrize(("name", "way"), TRIED)
def test_what_is_written_serves_the_same(name, way, models, written, answers):
    expected, feeds = answers[name, "original"][0], saved_models.feeds_for(name, models[name])
    assert_same(answers[name, way][0], expected)
    assert_same(tfnb.run(written[name, way], feeds), expected)
    assert tfnb.check(written[name, way]).ok


@each
def test_it_converts_if_the_original_does(name, answers):
    if (keys := answers[name, "original"][1]) is None:
        assert name not in ("keras_cnn", "cnn", "transformer", "table_from_asset")
    else:
        assert answers[name, "folded"][1] == keys


@pytest.mark.parametrize("name", [n for n in saved_models.SERVED if "table" in n or "more" in n])
@pytest.mark.parametrize("passes", ["strip_unused_nodes", "fold_constants", "freeze"])
def test_a_bare_file_keeps_its_tables_and_weights(name, passes, models, answers, tmp_path):
    graph = models[name]
    with quietly():
        result = (
            tfnb.freeze(graph) if passes == "freeze" else tfnb.transform(graph, None, None, passes)
        )
    loses_some = graph.signatures.keys() - result.signatures.keys()
    with pytest.warns(tfnb.TfnbWarning, match="but no longer") if loses_some else nullcontext():
        bare = tfnb.save(result, tmp_path / "bare.pb")
    signature = next(iter(result.signatures.values()))
    feeds = {signature.inputs[k].name: v for k, v in saved_models.feeds_for(name, graph).items()}
    values = tfnb.run(bare, feeds, [spec.name for spec in signature.outputs.values()])
    by_key = {key: values[spec.name] for key, spec in signature.outputs.items()}
    assert_same(by_key, answers[name, "original"][0])
    assert tfnb.check(bare).ok


@each
def test_every_drawn_name_can_be_fetched(name, models):
    graph, feeds = models[name], saved_models.feeds_for(name, models[name])
    drawn = select_graph(graph, Options(depth=9))
    flat = tfnb.load(graph, signature=next(iter(graph.signatures)))
    boxes = [
        *compose(graph, Options()).boxes,
        *compose(graph, Options(depth=9, max_nodes=9999)).boxes,
    ]
    shown = {name_of(box.unit) for box in boxes if box.copies == 1 and box.unit.kind in NAMED}
    shown |= {box.nodes[0].name for box in boxes}
    fetched = []
    for tensor in sorted(drawn.stands_for.get(n, n) for n in shown):
        node = tensor if tensor in flat else [*layer_outputs.in_functions(flat, tensor), tensor][0]
        if any(label == "cond" for _, label in nested.holders(flat, node)):
            with pytest.raises(tfnb.TfnbError, match="inside the condition"):
                tfnb.run(graph, feeds, tensor)
            continue
        given = ports.output_ports(flat, flat[tensor]) if tensor in flat else None
        is_handle = given is not None and (not given or given[0].dtype in ("resource", "variant"))
        # A handle has no value, and the records are not fed where the signature starts after them.
        if not (is_handle or re.match("tf_example|Parse", tensor)):
            fetched.append(tensor)
    with quietly():
        for tensor in fetched if len(fetched) < 40 else [fetched]:
            assert all(isinstance(v, np.ndarray) for v in tfnb.run(graph, feeds, tensor).values())
    assert len(fetched) > 1
