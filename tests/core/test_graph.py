"""Graphs never change, and what is derived from them is no burden."""

import copy
import gc
import pickle
import subprocess
import sys
import tracemalloc
import weakref

import numpy as np
import pytest

import tfnb
from tests.helpers.support import manifest
from tfnb import proto


def use(graph):
    """Makes the graph derive all that it can."""
    tfnb.summary(graph), tfnb.check(graph), tfnb.nodes(graph), tfnb.diagram(graph)
    return graph


@pytest.fixture
def objects():
    graph = tfnb.load("tffunction")
    constant = graph["x_const"]
    return {
        "nodes": graph,
        "functions": graph,
        "origin": graph,
        "op": constant,
        "name": graph.functions["test_func"],
        "shape": constant.attrs["value"],
    }


def test_attributes_cannot_be_set_or_deleted(objects):
    for name, value in objects.items():
        before = getattr(value, name)
        with pytest.raises(AttributeError, match="immutable"):
            setattr(value, name, ())
        with pytest.raises(AttributeError, match="immutable"):
            delattr(value, name)
        assert getattr(value, name) is before


def test_what_a_graph_hands_out_cannot_change_it():
    served = proto.SavedModel()
    meta = served.meta_graphs.add(graph_def=tfnb.load("tffunction").to_proto())
    meta.signature_def["s"].outputs["sum"].name = "func_call:0"
    graph = tfnb.load(served.SerializeToString(), checkpoint={"v": 1})
    signature, tensors = graph.signatures["s"], graph.origin.checkpoint.tensors
    for mapping in (graph.functions, graph.signatures, graph.by_name, signature.outputs, tensors):
        with pytest.raises(TypeError):
            mapping["other"] = None
        with pytest.raises(TypeError):
            mapping.clear()
    with pytest.raises(ValueError, match="read-only"):
        graph["x_const"].attrs["value"].numpy()[0] = 5
    assert tfnb.run(graph)["sum"] == [3]


def test_a_node_copies_the_lists_that_it_is_given():
    axes = [0]
    node = tfnb.Node("a", "Squeeze", ["x"], {"squeeze_dims": axes})
    axes.append(1)
    assert node.attrs["squeeze_dims"] == (0,)


@manifest()
def test_a_used_graph_pickles_and_copies(entry, corpus):
    graph = use(tfnb.load(corpus / entry["path"]))
    again = pickle.loads(pickle.dumps(graph))
    assert again.to_proto() == copy.deepcopy(graph).to_proto() == graph.to_proto()
    assert tfnb.summary(again) == tfnb.summary(graph)


def test_a_pickle_runs_in_another_process(tmp_path):
    """Its variable's value was read lazily from a checkpoint, which is gone by then."""
    checkpoint = tfnb.save_checkpoint({"y_saved": np.int32([7])}, tmp_path / "a.ckpt")
    graph = use(tfnb.load("tfadd_with_ckpt", checkpoint=checkpoint))
    assert tfnb.run(graph, {"x_hold": [1]}, "x_y_sum")["x_y_sum"] == [8]
    data = pickle.dumps(graph)
    checkpoint.unlink()
    code = (
        "import pickle, sys, tfnb; graph = pickle.load(sys.stdin.buffer)\n"
        "print(tfnb.run(graph, {'x_hold': [2]}, 'x_y_sum')['x_y_sum'])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], input=data).strip() == b"[9]"


def test_results_pickle():
    report = tfnb.transform_report("digits", transforms="fold_old_batch_norms", verify=True)
    for result in (report, tfnb.diff("digits", report.graph), tfnb.summary("digits")):
        shown = str(result)
        assert str(pickle.loads(pickle.dumps(result))) == shown


def test_derived_data_goes_with_its_graph():
    graph = use(tfnb.load("digits"))
    tfnb.profile(graph)
    alive = weakref.ref(graph)
    del graph
    gc.collect()
    assert alive() is None


def many_functions(count):
    message = tfnb.parse("def f(a: float32):\n  return Neg(a)\nf(1.0)").to_proto()
    for number in range(count):
        message.library.function.append(message.library.function[0])
        message.library.function[-1].signature.name = f"f{number}"
        message.node.add(name=f"call{number}", op=f"f{number}", input=[message.node[0].name])
    return message.SerializeToString()


@pytest.mark.parametrize("work", [tfnb.check, tfnb.shapes, tfnb.run])
def test_memory_is_linear_in_the_number_of_functions(work):
    def peak(count):
        data = many_functions(count)
        tracemalloc.start()
        try:
            work(data)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(1000) < 5 * peak(250)


def test_a_node_keeps_no_array_of_the_callers():
    values = np.ones(3, np.float32)
    node = tfnb.Node("c", "Const", attrs={"dtype": "float32", "value": values})
    values[:] = 7
    assert tfnb.run(tfnb.load("tfadd").with_nodes([node]))["c"].tolist() == [1, 1, 1]


def test_a_nodes_attributes_take_the_form_that_its_op_needs():
    source = tfnb.Node("x", "Placeholder", attrs={"dtype": np.float32, "shape": [None, 1, 3]})
    node = tfnb.Node("y", "Squeeze", ["x"], {"T": "float32", "squeeze_dims": np.array([1])})
    graph = tfnb.load("tfadd").with_nodes([source, node])
    assert tfnb.check(graph).ok and tfnb.shapes(graph)["y"].shape.dims == (None, 3)


def test_a_string_of_inputs_is_a_name_for_each_letter_and_says_so():
    with pytest.warns(tfnb.TfnbWarning, match=r"write \['xy'\]"):
        assert tfnb.Node("z", "Add", "xy").inputs == ("x", "y")


def test_a_fusion_plan_pickles():
    plan = tfnb.plan_fusion("digits", "pool", "probabilities")
    assert pickle.loads(pickle.dumps(plan)).apply().to_proto() == plan.apply().to_proto()
