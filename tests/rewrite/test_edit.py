"""`graph.edit()`: what each verb does, and what it says of a mistake."""

import numpy as np
import pytest

import tfnb
from tests.helpers.loops import LOOP
from tfnb import Node, TfnbError, TfnbWarning

DIGITS = tfnb.load("digits")
IMAGES = tfnb.example_digits()[0][:5]
NESTED = """
x = Placeholder(dtype=float32, shape=[2])
gain = Const([2.0, 3.0])

def going(i: int32, v: float32):
    return Less(i, 3)

def step(i: int32, v: float32):
    scaled = Mul(v, gain)
    flipped = Neg(scaled)
    return AddV2(i, 1), flipped

i, y = While([0, x], cond=going, body=step, name="loop")
"""
FLATTENING = """
x = Placeholder(dtype=float32, shape=[None, 4, 4, 1])
pool = MaxPool(x, ksize=[1, 1, 1, 1], strides=[1, 1, 1, 1], padding=VALID)
flat = Reshape(pool, Pack([StridedSlice(Shape(pool), [0], [1], [1], shrink_axis_mask=1), 16]))
"""
GATED = """
x = Placeholder(dtype=float32, shape=[2, 3])
scores = Sigmoid(Neg(x))
size = Shape(x)
gated = Mul(x, scores, name="gate/Mul")
filled = Mul(Fill(size, 2.0, name="noise/Fill"), gated, name="noise/Mul")
rows = Reshape(filled, [2, 3])
"""


def scores(graph, output="probabilities", images=IMAGES):
    return tfnb.run(graph, {"image": images}, output)[output]


def looped(edit):
    return tfnb.run(edit.result(), {"x": [1, -1]}, "y")["y"].tolist()


def test_the_original_stays_as_it_was():
    before = DIGITS.to_proto()
    assert "conv_1/Relu" not in DIGITS.edit().bypass("conv_1/Relu").result()
    assert DIGITS.to_proto() == before


def test_added_ops_get_their_types_counts_and_constants():
    edit = DIGITS.edit()
    both = edit.op("ConcatV2", ["pool", "probabilities"], 1)
    best = edit.add("values, places = TopKV2(Mul(t, 100), 2)", t=both)
    graph = edit.result()
    assert dict(graph[both].attrs) == {"N": 2, "T": "float32", "Tidx": "int32"}
    np.testing.assert_allclose(scores(graph, best), 100 * -np.sort(-scores(graph, both))[:, :2])


def test_new_names_never_take_those_of_the_graph():
    edit = DIGITS.edit()
    assert [edit.add("pool = Neg(pool)"), edit.op("Neg", "pool"), edit.op("Neg", "pool")] == [
        *("pool_1", "Neg", "Neg_1")
    ]
    assert edit.result()["pool_1"].inputs == ("pool",)


def test_a_text_may_define_functions():
    edit = DIGITS.edit().insert_after(
        "pool",
        """
        def same(v: float32):
            return Identity(v)
        def none(v: float32):
            return ZerosLike(v)
        If(Const(False), [x], then_branch=same, else_branch=none)
        """,
    )
    assert np.ptp(scores(edit.result()), axis=0).max() == 0


def test_preprocessing_goes_in_front_of_a_new_input():
    edit = DIGITS.edit()
    edit.add("pixels = Placeholder(dtype=uint8, shape=[None, 8, 8, 1])")
    graph = edit.replace("image", "RealDiv(Cast(pixels, DstT=float32), 16)").result()
    pixels = np.rint(IMAGES * 16).astype("uint8")
    found = tfnb.run(graph, {"pixels": pixels})["probabilities"]
    np.testing.assert_allclose(found, scores(DIGITS, images=pixels / np.float32(16)), rtol=1e-5)


def test_a_replacement_can_name_the_nodes_inputs_and_attributes():
    text = "Conv2D(input, Neg(Neg(filter)), strides=strides, padding=padding)"
    graph = DIGITS.edit().replace("conv_2/Conv2D", text).result()
    np.testing.assert_array_equal(scores(graph), scores(DIGITS))


def test_what_only_a_replaced_node_read_goes_with_it():
    graph = DIGITS.edit().replace("conv_1/norm", "Tanh(x)").result()
    assert {node.name for node in DIGITS} - {node.name for node in graph} == {
        f"conv_1/{name}{read}"
        for name in ("gamma", "beta", "mean", "variance")
        for read in ("", "/read")
    }


def test_a_scope_is_replaced_as_a_layer():
    kernel = np.ones((tfnb.shapes(DIGITS)["pool"].shape.dims[1], 3), "float32")
    graph = DIGITS.edit().replace("dense", "MatMul(x, w)", w=kernel).result()
    assert "dense/kernel" not in graph
    np.testing.assert_allclose(scores(graph), np.full((5, 3), 1 / 3), rtol=1e-6)
    assert DIGITS.edit().bypass("dense").result()["probabilities"].inputs == ("pool",)


def test_the_input_to_pass_may_be_named():
    graph = tfnb.parse("a = Neg(1.0)\nb = Neg(2.0)\nsum = AddV2(a, b)\ny = Abs(sum)")
    assert graph.edit().bypass("sum", input="b:0").result()["y"].inputs == ("b",)
    with pytest.raises(tfnb.TfnbError, match="none at 'y'; give input=0 for 'a', input=1 for 'b'"):
        graph.edit().bypass("sum", input="y")


def test_a_keras_layer_goes_by_its_own_name():
    graph = tfnb.load("keras_digits")
    for change in (lambda e, name: e.bypass(name), lambda e, name: e.replace(name, "Tanh(x)")):
        short, full = (change(graph.edit(), name).result() for name in ("relu_2", "net/relu_2"))
        assert short.to_proto() == full.to_proto() != graph.edit().result().to_proto()


def test_a_layers_inputs_are_in_its_ops_order_with_other_dtypes_last():
    graph = tfnb.parse(GATED)
    assert graph.edit().replace("gate", "Neg(x)").result()["gate/Mul"].inputs == ("x",)
    assert graph.edit().bypass("noise").result()["rows"].inputs[0] == "gate/Mul"


def test_each_name_that_an_added_line_assigns_is_a_node():
    edit = DIGITS.edit()
    edit.add("best, places = TopKV2(probabilities, 1)")
    assert scores(edit.result(), "places")[:, 0].tolist() == scores(DIGITS).argmax(1).tolist()


def test_bypassing_the_output_leaves_its_input_as_the_output():
    assert list(tfnb.run(DIGITS.edit().bypass("probabilities").result(), {"image": IMAGES})) == [
        "dense/BiasAdd"
    ]


def test_control_edges_devices_and_colocations_follow():
    graph = tfnb.parse("""
        x = Placeholder(dtype=float32)
        check = Assert(All(Less(x, 9), 0), [x])
        a = Neg(x, control_inputs=[check], device="/cpu:0", _class=["loc:@x"])
        b = Abs(a, _class=["loc:@a"])
        c = Tanh(x, control_inputs=[a])
    """)
    new = graph.edit().replace("a", "Relu(Mul(x, 2))").result()["a"]
    assert (new.control_inputs, new.device, new.attrs["_class"]) == (
        ("check",),
        "/cpu:0",
        ("loc:@x",),
    )
    without = graph.edit().bypass("a").result()
    assert "_class" not in without["b"].attrs
    assert "check" in without["b"].control_inputs and "check" in without["c"].control_inputs
    renamed = graph.edit().rename("a", "z").result()
    assert (renamed["b"].attrs["_class"], renamed["c"].control_inputs) == (("loc:@z",), ("z",))


def test_rewiring_spares_the_way_to_the_new_tensor_and_can_pick_readers():
    graph = tfnb.parse("x = Placeholder(dtype=float32)\na = Neg(x)\nb = Abs(x)\nc = Tanh(x)")
    everyone = graph.edit().rewire("x", "a").result()
    assert [everyone[name].inputs for name in "abc"] == [("x",), ("a",), ("a",)]
    one = graph.edit().rewire("x", "a", readers="c").result()
    assert [one[name].inputs for name in "abc"] == [("x",), ("x",), ("a",)]


def test_an_input_that_nothing_reads_goes_with_a_warning():
    edit = DIGITS.edit()
    edit.add("other = Placeholder(dtype=float32, shape=[1, 8, 8, 1])")
    with pytest.warns(TfnbWarning, match="no longer has the input 'image'"):
        assert "image" not in edit.rewire("image", "other").result()


def test_a_scope_is_renamed_with_all_that_is_in_it():
    graph = DIGITS.edit().rename("conv_1", "stem/first").result()
    assert graph["conv_2/Conv2D"].inputs[0] == "stem/first/Relu"
    assert not any(node.name.startswith("conv_1") for node in graph)


def test_attributes_take_arrays_lists_and_dtype_names():
    edit = DIGITS.edit().set_attr("conv_1/Conv2D", "strides", np.array([1, 2, 2, 1]))
    edit.set_attr("image", "shape", [4, 16, 16, 1]).set_attr("pool", "_note", "mine")
    edit.add("half = Cast(probabilities, DstT=float64)")
    graph = edit.set_attr("half", "DstT", "float16").result()
    assert str(tfnb.shapes(graph)["half"]) == "half:0 (float16 4×10)"


def test_nodes_take_arrays_and_dtype_names(tmp_path):
    made = Node("k", "Const", attrs={"value": np.ones(2, "float32"), "dtype": "float32"})
    changed = made.replace(attrs={"value": np.arange(3, dtype="int64"), "dtype": np.int64})
    graph = tfnb.load(tfnb.save(DIGITS.with_nodes([changed]), tmp_path / "k.pb"))
    assert tfnb.check(graph).ok and tfnb.run(graph, {}, "k")["k"].tolist() == [0, 1, 2]


def test_edits_that_fit_only_together():
    width = DIGITS["dense/kernel"].attrs["value"].shape[0]
    edit = DIGITS.edit()
    with pytest.raises(TfnbError, match=r"(?s)'dense/BiasAdd'.*edit\.together"):
        edit.set_weight("dense/kernel", np.ones((width, 4)))
    with pytest.raises(TfnbError, match="'dense/BiasAdd'"), edit.together():
        edit.set_weight("dense/kernel", np.ones((width, 4))).rename("pool", "mean")
    assert edit.result() is DIGITS
    with edit.together():
        edit.set_weight("dense/kernel", np.ones((width, 4))).rename("pool", "mean")
        edit.set_weight("dense/bias/read", [0, 0, 0, 0])
    np.testing.assert_allclose(scores(edit.result()), np.full((5, 4), 0.25))


def test_recorded_shapes_go_only_where_they_may_be_stale():
    shapes = tfnb.shapes(DIGITS)
    noted = DIGITS.with_nodes(
        node.replace(attrs={"_output_shapes": [shapes[node.name].shape]})
        if "norm" not in node.name
        else node
        for node in DIGITS
    )
    same = noted.edit().replace("conv_1/Relu", "Relu6(x)").result()
    assert "_output_shapes" in same["conv_2/Relu"].attrs
    smaller = noted.edit().set_attr("conv_2/Conv2D", "strides", [1, 4, 4, 1]).result()
    assert "_output_shapes" in smaller["conv_1/Relu"].attrs
    assert "_output_shapes" not in smaller["conv_3/Relu"].attrs


def test_cut_keeps_the_middle():
    graph = DIGITS.edit().cut(inputs="conv_1", outputs="pool").result()
    assert graph["conv_1/Relu"].op == "Placeholder" and "probabilities" not in graph
    found = tfnb.run(graph, {"conv_1/Relu": scores(DIGITS, "conv_1/Relu")})
    np.testing.assert_array_equal(found["pool"], scores(DIGITS, "pool"))


def test_every_verb_reaches_into_a_functional_loop():
    graph = tfnb.parse(NESTED)
    assert looped(graph.edit()) == [-8, 27]
    assert looped(graph.edit().bypass("loop/flipped")) == [8, -27]
    assert looped(graph.edit().replace("loop/flipped", "Abs(x)")) == [8, 27]
    assert looped(graph.edit().insert_after("loop/scaled", "Mul(x, -1)")) == [8, -27]
    assert looped(graph.edit().rewire("loop/flipped", "loop/scaled")) == [8, -27]
    edit = graph.edit().rename("loop/scaled", "product")
    edit.rewire("product", edit.op("Square", "product"))
    assert edit.result()["product"].op == "Mul" and looped(edit)[0] == -16384


def test_a_fault_that_the_graph_had_does_not_stop_an_edit():
    odd = DIGITS.with_nodes([*DIGITS, Node("mine", "MyOwnOp", ["pool"])])
    assert odd.edit().insert_after("pool", "Neg(x)").result()["mine"].inputs == ("pool/Neg",)


MISTAKES = [
    (DIGITS, "bypass('conv_1/Rleu')", "no node or scope 'conv_1/Rleu'.*'conv_1/Relu'"),
    (DIGITS, "bypass('image')", "it has 0 inputs"),
    (DIGITS, "bypass('pool')", "then 'dense/MatMul'"),
    (DIGITS, "bypass('pool', input=1)", "'dense/MatMul' takes float32"),
    (DIGITS, "replace('pool', 'Rleu(x)')", "no op 'Rleu'.*'Relu'"),
    (DIGITS, "replace('pool', 'Neg(probabilities)')", "depends on itself"),
    (DIGITS, "replace('pool', 'Neg(pool)')", "nodes that read it"),
    (DIGITS, "replace('pool', '')", "nothing to add"),
    (DIGITS, "insert_after('pool', 'Cast(x, DstT=int32)')", "'dense/MatMul' takes float32"),
    (DIGITS, "insert_after('pool', 'Mul(x, [1, 2, 3])')", "then 'pool/Mul'"),
    (DIGITS, "insert_after('pool:1', 'Neg(x)')", "'pool' has 1 output"),
    (DIGITS, "insert_after('pool', 'x * 2')", "write Mul"),
    (DIGITS, "add('Neg(conv_1/Relu)')", "pass t='conv_1/Relu'"),
    (DIGITS, """add('Mul("pool", 2)')""", "pass t='pool'"),
    (DIGITS, "add('Neg(t)', t='pol')", "no node 'pol'.*'pool'"),
    (DIGITS, "op('Neg', 'pool', name='image')", "already a node named 'image'"),
    (DIGITS, "op('Neg(image), Abs', 'pool')", "no op"),
    (DIGITS, "rewire('pool', 'probabilities')", "nothing reads 'pool'"),
    (DIGITS, "rewire('pool', 'image', readers='conv_1/Relu')", "not among the nodes that read"),
    (DIGITS, "rename('conv_1', 'conv_2')", "already a node named 'conv_2/"),
    (DIGITS, "rename('pool', 'a pool')", "cannot name a node"),
    (DIGITS, "rename('pool', 3)", "a name is a string"),
    (DIGITS, "set_attr('pool', 'keepdims', True)", "no attribute 'keepdims'.*'keep_dims'"),
    (DIGITS, "set_attr('conv_1/Conv2D', 'padding', 'same')", "'same' is not one of"),
    (DIGITS, "set_attr('conv_1', 'padding', 'SAME')", "is a scope; name one of its nodes"),
    (DIGITS, "set_attr('pool', '_class', 'nobody')", "no node 'nobody'"),
    (DIGITS, "delete_attr('conv_1/Conv2D', 'strides')", "lacks 'strides'"),
    (DIGITS, "set_weight('pool', 1)", "'pool' is a Mean, and no constant"),
    (DIGITS, "set_weight('pool/reduction_indices', [1.5, 2])", "int32 is needed"),
    (DIGITS, "cut(inputs='pool', outputs='conv_1')", "do not depend on 'pool'"),
    (DIGITS, "cut(outputs={'features': 'pool'})", "not a dict"),
    (DIGITS, "cut()", "give `inputs=` or"),
    (FLATTENING, "set_attr('pool', 'strides', [1, 2, 2, 1])", "'flat'.*batch of 3.*together"),
    (FLATTENING, "replace('pool', 'Reshape(x, [5, -1, -1])')", "'pool' [^\n]*$"),
    (GATED, "bypass('gate')", "input=0 for 'x', input=1 for 'scores'"),
    (GATED, "set_attr('x', 'shape', [None, 3])", "'rows'.*set_batch_size"),
    (GATED, "set_attr('x', 'shape', [8, 3])", "'rows'.*set_batch_size"),
    (LOOP, "bypass('merge')", "holds a loop or a branch together"),
    (LOOP, "insert_after('item', 'Mul(x, outer)', outer='x')", "'x' needs an Enter"),
    (LOOP, "insert_after('again', 'Neg(x)')", "needs its NextIteration"),
    (LOOP, "rewire('y', 'item')", "only in a branch or a loop"),
    (LOOP, "cut(outputs='item')", "inside a loop"),
    (NESTED, "rewire('loop/scaled', 'x')", "'x' is outside any loop or branch"),
    (NESTED, "replace('loop/flipped', 'Cast(x, DstT=int32)')", "takes float32"),
    (NESTED, "insert_after('loop/scaled', 'Mul(x, [1, 2, 3])')", "loop/scaled/Mul"),
    (NESTED, "cut(outputs='loop/scaled')", "inside the loop 'loop'"),
]


@pytest.mark.parametrize(("graph", "call", "message"), MISTAKES, ids=[m[1] for m in MISTAKES])
def test_a_mistake_is_named_at_once_and_changes_nothing(graph, call, message):
    edit = (tfnb.parse(graph) if isinstance(graph, str) else graph).edit()
    before = edit.result()
    with pytest.raises(TfnbError, match=f"(?s)^cannot .*{message}"):
        eval(f"edit.{call}")
    assert edit.result() is before


def test_join_puts_clashing_names_under_a_scope():
    middle = tfnb.parse(
        "p = Placeholder(dtype=float32)\n"
        "image = Reshape(Tile(Pad(p, [[0, 0], [0, 6]]), [1, 4]), [-1, 8, 8, 1])"
    )
    first = tfnb.join(DIGITS, middle, scope="again")
    with pytest.warns(TfnbWarning, match="under 'second'"):
        joined = tfnb.join(first, DIGITS)
    expected = scores(DIGITS, images=scores(first, "again/image"))
    np.testing.assert_array_equal(scores(joined, "second/probabilities"), expected)


def test_join_keeps_loops_and_functions_apart():
    other = tfnb.parse(NESTED.replace("Neg(", "Abs(")).edit().cut(outputs="y").result()
    joined = tfnb.join(tfnb.parse(NESTED), other, {"x": "y"}, scope="b")
    assert tfnb.run(joined, {"x": [1, -1]}, "b/y")["b/y"].tolist() == [64, 729]
    twice = tfnb.join(LOOP, LOOP, scope="b")
    assert {node.attrs["frame_name"] for node in twice if node.op == "Enter"} == {"loop", "loop_1"}
    assert tfnb.check(twice).ok


@pytest.mark.parametrize(
    ("second", "wiring", "message"),
    [
        (DIGITS, None, r"'probabilities' is float32 \?×10, but 'image' takes float32 \?×8×8×1"),
        ("a = Placeholder(dtype=int32)\nb = Neg(a)", None, "but 'a' takes int32"),
        ("b = AddV2(Placeholder(dtype=float32), Placeholder(dtype=float32))", None, "say which"),
        (DIGITS, {"imag": "image"}, "no node 'imag'"),
        (DIGITS, ["image"], "is a dict"),
        ("a = Placeholder(dtype=float32)\nb = Mul(a, [1, 2, 3])", None, "'b'.*do not broadcast"),
    ],
)
def test_join_names_what_does_not_fit(second, wiring, message):
    with pytest.raises(TfnbError, match=message):
        tfnb.join(DIGITS, tfnb.parse(second) if isinstance(second, str) else second, wiring)


def test_an_attribute_that_falls_back_to_its_default_is_named():
    graph = tfnb.parse("""
x = Placeholder(dtype=float32, shape=[1, 2])
y = MatMul(x, [[1.0, 2.0], [3.0, 4.0]], transpose_b=True)
""")
    with pytest.warns(TfnbWarning, match="'y' had transpose_b=True, which the new MatMul lacks"):
        graph.edit().replace("y", "Relu(MatMul(x, b))")
    for stated, expected in (("transpose_b", [[3, 7]]), ("False", [[4, 6]])):
        edited = graph.edit().replace("y", f"MatMul(x, b, transpose_b={stated})").result()
        assert tfnb.run(edited, {"x": [[1, 1]]})["y"].tolist() == expected


@pytest.mark.parametrize("text", [abs, ["Neg(x)"], None])
def test_new_nodes_are_a_string(text):
    with pytest.raises(TfnbError, match="new nodes are a string such as"):
        DIGITS.edit().insert_after("image", text)


def test_a_layer_given_for_a_weight_lists_its_weights():
    with pytest.raises(TfnbError, match=r"one of its nodes: 'dense/bias', 'dense/kernel'$"):
        DIGITS.edit().set_weight("dense", 0)


def test_a_key_of_a_tensor_outside_a_loop_is_explained_inside_it(tmp_path):
    folder = tfnb.save(tfnb.parse(NESTED), f"{tmp_path}/m/", inputs={"start": "x"}, outputs="y")
    graph = tfnb.load(folder, signature="serving_default")
    inner = tfnb.find(graph, "Neg(v)")[0].node.name
    with pytest.raises(TfnbError, match="is outside any loop or branch, but"):
        graph.edit().insert_after(inner, "Add(x, start)")
