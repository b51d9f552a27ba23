"""Graphs that ask for far more than any real one, as the bytes of their files."""

import tfnb
from tfnb import proto
from tfnb.core import remote, varint

_FLOAT = {"type": 1}
_INPUT = "x = Placeholder(dtype=float32, shape=[])\n"


def _written(text):
    return tfnb.parse(text).to_proto()


def _with(nodes):
    graph = _written(_INPUT)
    for name, op, inputs in nodes:
        count = {"N": {"i": len(inputs)}} if op == "AddN" else {}
        graph.node.add(name=name, op=op, input=inputs, attr={"T": _FLOAT, **count})
    graph.node[-1].name = "y"
    return graph.SerializeToString()


def huge_constant(*values):
    graph = _written(_INPUT + "w = Const(0.0)\ny = Mul(x, Neg(w))")
    shape = {"dim": [{"size": 400_000}] * 2}
    tensor = proto.TensorProto(dtype=1, tensor_shape=shape, float_val=values)
    graph.node[1].attr["value"].tensor.CopyFrom(tensor)
    return graph.SerializeToString()


def nested_text(depth):
    inner = 'attr { key: "f" value { func { name: "f" ' * depth + "} } }" * depth
    return f'node {{ name: "y" op: "NoOp" {inner} }}'.encode()


def nested_binary(depth):
    field, value = varint.delimited, b""
    for _ in range(depth):
        value = field(10, field(1, b"f") + field(2, field(1, b"f") + field(2, value)))
    return field(1, field(1, b"y") + field(2, b"NoOp") + field(5, field(1, b"f") + field(2, value)))


def chain(length):
    return _with((f"n{i}", "Neg", [f"n{i - 1}" if i else "x"]) for i in range(length))


def deep_scope(depth):
    name = "s/" * depth
    return _with(
        [(name + "a", "Neg", ["x"]), (name + "b", "Neg", [name + "a"]), ("y", "Neg", [name + "b"])]
    )


def many_inputs(count):
    sources = [(f"n{i}", "Neg", ["x"]) for i in range(count)]
    return _with([*sources, ("y", "AddN", [name for name, _, _ in sources])])


def many_outputs(count):
    graph = _written(
        f"x = Placeholder(dtype=float32, shape=[{count}])\nparts = Unpack(x, num={count})"
    )
    inputs = [f"parts:{i}" for i in range(count)]
    graph.node.add(name="y", op="AddN", input=inputs, attr={"T": _FLOAT, "N": {"i": count}})
    return graph.SerializeToString()


def dense(count):
    return _with((f"n{i}", "AddN", ["x", *(f"n{j}" for j in range(i))]) for i in range(count))


def recursive():
    graph = _written(
        "def g(a: float32): return Neg(a)\ndef f(a: float32): return g(a)\n" + _INPUT + "y = f(x)"
    )
    (caller,) = (f for f in graph.library.function if f.signature.name == "f")
    caller.node_def[0].op = "f"
    return graph.SerializeToString()


def doubling_calls(depth):
    lines = ["def f0(a: float32): return Neg(a)"]
    lines += [f"def f{i + 1}(a: float32): return f{i}(f{i}(a))" for i in range(depth)]
    return _written("\n".join([*lines, f"{_INPUT}y = f{depth}(x)"])).SerializeToString()


def doubling_values(depth):
    """No two calls get the same value, and the first is a branch that hides the rest."""
    lines = ["def f0(a: float32): return Neg(a)"]
    lines += [
        f"def f{i + 1}(a: float32): return Add(f{i}(Mul(a, 2)), f{i}(Add(Mul(a, 2), 1)))"
        for i in range(depth)
    ]
    branch = f"If(True, [1.0], then_branch=f{depth}, else_branch=f0)"
    return _written("\n".join([*lines, f"{_INPUT}y = Add(x, {branch})"])).SerializeToString()


def embedded(depth):
    """Each graph is inside a node of the next."""
    graph = _written(_INPUT + "y = Neg(x)")
    floats, scalar = {"list": {"type": [1]}}, [{"dtype": 1, "shape": {}}]
    for _ in range(depth):
        info = proto.RemoteFusedGraphExecuteInfo(
            remote_graph=graph,
            graph_input_node_name=["x"],
            graph_output_node_name=["y"],
            default_graph_input_tensor_shape=scalar,
            default_graph_output_tensor_shape=scalar,
        )
        attrs = {
            "Tinputs": floats,
            "Toutputs": floats,
            remote.INFO: {"s": info.SerializeToString()},
        }
        node = {"name": "y", "op": remote.OP, "input": ["x"], "attr": attrs}
        graph = proto.GraphDef(node=[graph.node[0], node])
    return graph.SerializeToString()


def endless_while():
    return _written(
        "def more(a: float32): return Equal(a, a)\ndef step(a: float32): return Neg(a)\n"
        f"{_INPUT}y = While([x], cond=more, body=step)"
    ).SerializeToString()


def endless_frame():
    return _written(
        f"{_INPUT}i = Merge([Enter(x, frame_name='loop'), later])\n"
        "done, going = Switch(i[0], LoopCond(Equal(i[0], i[0])))\n"
        "later = NextIteration(Neg(going))\ny = Exit(done)"
    ).SerializeToString()


def nested_loops(depth):
    """Each loop alone is short."""
    lines = ["def more(a: float32): return Less(a, 1000)", "def f0(a: float32): return AddV2(a, 1)"]
    lines += [
        f"def f{i + 1}(a: float32): return Add(a, Sign(While([0.0], cond=more, body=f{i})))"
        for i in range(depth)
    ]
    return _written("\n".join([*lines, f"{_INPUT}y = f{depth}(x)"])).SerializeToString()


def doubling_branches(depth):
    """Both arms of each branch hold the next, so a run is short and a flat model is huge."""
    lines = ["def f0(a: float32): return Neg(a)"]
    lines += [
        f"def f{i + 1}(a: float32): return If(Less(a, 0), [a], then_branch=f{i}, else_branch=f{i})"
        for i in range(depth)
    ]
    return _written("\n".join([*lines, f"{_INPUT}y = f{depth}(x)"])).SerializeToString()


def doubling_strings(count):
    joins = "s = StringJoin([s, s])\n" * count
    ending = "y = Add(x, Cast(StringLength(s), DstT=float32))"
    return _written(f"{_INPUT}s = Const('ab')\n{joins}{ending}").SerializeToString()


def constant_convolution(side):
    """Its result is small, and takes `side` to the fourth power of multiply-adds."""
    image, kernel = f"Fill([1, {side}, {side}, 1], 1.0)", f"Fill([{side}, {side}, 1, 1], 1.0)"
    convolved = f"Conv2D({image}, {kernel}, strides=[1, 1, 1, 1], padding=SAME)"
    return _written(f"{_INPUT}y = Add(x, {convolved})").SerializeToString()


def many_tensors(count, elements):
    """They are all held at once, to be added up."""
    terms = ", ".join(f"Add(big, {at}.0)" for at in range(count))
    return _written(
        f"{_INPUT}big = BroadcastTo(x, [{elements}])\ny = Max(AddN([{terms}]), 0)"
    ).SerializeToString()
