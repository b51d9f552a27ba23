"""Calls, branches and loops that work, and edits that each break one of them."""

import tfnb
from tfnb.core.attrs import FunctionRef

_START = """
x = Placeholder(dtype=float32, shape=[])
choice = Placeholder(dtype=int32, shape=[])
def double(a: float32): return Add(a, a)
def negate(a: float32): return Neg(a)
def small(a: float32): return Less(a, 5.0)
def rounded(a: float32): return Cast(a, DstT=int32)
def widened(a: int32): return Cast(a, DstT=float32)
def double_int(a: int32): return Add(a, a)
def small_int(a: int32): return Less(a, 5)
def total(a: float32, b: float32): return Add(a, b)
def pair(a: float32): return Neg(a), Abs(a)
def two_tests(a: float32): return Less(a, 5.0), Less(a, 6.0)
def left(a: float32): return Sub(a, 4.0)
def step(i: int32, a: float32): return Add(a, a)
"""
_LOOP = """
start = Enter(x, frame_name='loop')
limit = Enter(Const(5.0, name='five'), frame_name='loop', is_constant=True)
gain = Enter(Const(2.0, name='two'), frame_name='loop', is_constant=True)
merge = Merge([start, again])
test = Less(merge, limit)
go = LoopCond(test)
done, body = Switch(merge, go, name='switch')
item = Identity(body)
one = Const(1.0, control_inputs=[item])
scaled = Mul(item, gain)
next = Add(scaled, one)
again = NextIteration(next)
exit = Exit(done)
op = Add(exit, x)
"""
MODELS = {
    "call": "op = PartitionedCall([x], f=double, Tout=[float32])",
    "if": "op = If(choice, [x], then_branch=double, else_branch=negate, Tout=[float32])",
    "case": "op = Case(choice, [x], branches=[double, negate], Tout=[float32])",
    "while": "op = While([x], cond=small, body=double)",
    "for": "op = For(0, 3, 1, [x], body=step)",
    "loop": _LOOP,
}


def working(model, more=""):
    """Returns one of the models, with more lines in the notation."""
    return tfnb.parse(f"{_START}{MODELS[model]}\n{more}\ny = Identity(op)")


def edited(model, more="", **changes):
    """Returns a model in which each named node is given these arguments of `Node.replace`."""
    graph = working(model, more)
    return graph.with_nodes(n.replace(**changes[n.name]) if n.name in changes else n for n in graph)


def calling(model, **functions):
    """Returns a model whose `op` names other functions."""
    attrs = {
        key: tuple(map(FunctionRef, name)) if isinstance(name, list) else FunctionRef(name)
        for key, name in functions.items()
    }
    return edited(model, op={"attrs": attrs})
