"""Seeded random cuts of real graphs, against `fuse_op` and against a run."""

import random

import numpy as np
import pytest

import tfnb
from tests.helpers import sensitive_runs, whole_graphs
from tests.helpers.fusing import planned
from tests.helpers.support import manifest
from tfnb.core import edits, frames, names, walk
from tfnb.core.effects import constant_nodes
from tfnb.rewrite.fusion.cut import CutError

SMALL = ("float_cnn", "cifar10_cnn", "kws_ds_cnn", "kws_lstm", "espcn_x2", "tf2_frozen_dense")
SMALL += ("quant_mnist_mlp", "squeezenet_customvision")


def cuts(graph, within, count, seed):
    """Walks a few steps back from random outputs. Longer walks would stall `fuse_op`."""
    chance = random.Random(seed)
    constants = constant_nodes(graph)
    nodes = [n for n in graph if n.inputs and n.name in within and n.name not in constants]
    for _ in range(count):
        # `fuse_op` takes only outputs that have one input.
        among = (
            [node for node in nodes if len(node.inputs) == 1] if chance.random() < 0.7 else nodes
        )
        outputs = list(dict.fromkeys(chance.choices(among or nodes, k=chance.choice([1, 1, 1, 2]))))
        inputs = []
        for node in outputs:
            for _ in range(chance.randint(1, 7)):
                sources = [graph[names.node_of(tensor)] for tensor in node.inputs]
                node = chance.choice([n for n in sources if n.name not in constants] or [node])
            inputs.append(node.name)
        yield list(dict.fromkeys(inputs)), [node.name for node in outputs]


def test_equal_to_fuse_op(corpus, tf1, tmp_path):
    jobs = []
    for name in SMALL:
        graph = tfnb.load(corpus / f"{name}.pb")
        shapes = tfnb.shapes(graph)
        for inputs, outputs in cuts(graph, graph, 80, name):
            dtypes = [shapes[graph[output].inputs[0]].dtype.number for output in outputs]
            job = {"inputs": inputs, "outputs": outputs, "dtypes": dtypes}
            jobs.append({"graph": corpus / f"{name}.pb", **job})
    compared = refused = 0
    for job, theirs in zip(jobs, whole_graphs.originals(tf1, tmp_path, jobs), strict=True):
        graph = tfnb.load(job["graph"])
        if theirs is None or has_silent_fault(graph, theirs, job):
            continue
        if splits_a_loop(theirs):
            with pytest.raises(CutError):
                tfnb.plan_fusion(graph, job["inputs"], job["outputs"])
            refused += 1
            continue
        ours = tfnb.plan_fusion(graph, job["inputs"], job["outputs"], op_type="Custom").apply()
        assert [n.to_proto() for n in ours] == [n.to_proto() for n in theirs], job
        assert ours.producer == theirs.producer
        compared += 1
    assert compared > 80 and refused > 0


def splits_a_loop(graph):
    """A node reads across a loop's edge, or a loop has lost its way in or out."""
    try:
        frames.schedule(walk.producers(graph))
    except tfnb.TfnbError:
        return True
    loops = frames.loop_of(graph)
    return any(
        (node.op == "Exit" and source.op != "Switch")
        or (node.op == "NextIteration" and not loops[source])
        or (node.op == "Switch" and loops[node] and source.op == "Custom")
        for node in graph
        for source in (graph[names.node_of(tensor)] for tensor in node.inputs)
    )


def has_silent_fault(graph, fused, job):
    """It lost a Placeholder or a control edge, misread a port, or left a dangling colocation."""
    gone = [node for node in graph if node.name not in fused]
    readers = [*gone, *(graph[name] for name in job["outputs"])]
    read = [names.split(tensor) for node in readers for tensor in node.inputs]
    return (
        any(node.op.startswith(("Placeholder", "Iterator")) or node.control_inputs for node in gone)
        or any(port and name in job["inputs"] for name, port in read)
        or any(name not in fused for node in fused for name in edits.colocated_with(node))
    )


@manifest(lambda entry: entry["path"].removesuffix(".pb") in (*SMALL, "mtcnn", "lstm_unrolled"))
def test_an_accepted_fusion_changes_no_result(entry, corpus):
    """Where a cut is refused, the ends that the error offers are tried."""
    graph, feeds = tfnb.load(corpus / entry["path"]), sensitive_runs.feeds_for(entry)
    fetches = sensitive_runs.outputs_for(entry, graph)
    within = edits.ancestors(graph, fetches, feeds) - set(feeds)
    expected, accepted = tfnb.run(graph, feeds, fetches), 0
    sensitive_runs.assert_informative(list(expected.values()))
    for inputs, outputs in cuts(graph, within, 60, 0):
        plan = planned(graph, inputs, outputs, absorb=bool(accepted % 2))
        if plan is None or not set(plan.removed).isdisjoint([*feeds, *fetches]):
            continue
        fused = plan.apply()
        assert {problem.kind for problem in tfnb.check(fused).problems} == {"unknown op"}
        if accepted < 8 and all(names.node_of(t) in {*within, *feeds} for t in plan.node.inputs):
            again = tfnb.run(fused, feeds, fetches, ops={"fused": plan.kernel})
            np.testing.assert_equal(again, expected)
            accepted += 1
    assert accepted >= 2
