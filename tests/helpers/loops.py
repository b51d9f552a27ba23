"""Small loops and branches. `LOOP` squares `x` until an element reaches 1000."""

import tfnb

LOOP = tfnb.parse("""\
x = Placeholder(dtype=float32, shape=[2, 4])
start = Enter(x, frame_name='loop')
limit = Enter(1000.0, frame_name='loop', is_constant=True)
axes = Enter([0, 1], frame_name='loop', is_constant=True)
merge = Merge([start, again])
done, body = Switch(merge, LoopCond(Less(Max(merge, axes), limit)), name='switch')
item = Identity(body)
next = Identity(Square(Abs(item)))
again = NextIteration(next)
y = Identity(Exit(done, name='exit'))
""")

# Doubles `start` until it reaches 100, as TensorFlow 1 and 2 would write it.
CYCLE = tfnb.parse("""\
start = Placeholder(dtype=int32, shape=[])
limit = Enter(100, frame_name="loop", is_constant=True)
two = Enter(2, frame_name="loop", is_constant=True)
n = Merge([Enter(start, frame_name="loop", name="enter"), again])
switch = Switch(n, LoopCond(Less(n, limit, name="less"), name="goes_on"))
again = NextIteration(Mul(switch[1], two, name="double"))
end = Exit(switch[0])
""")
DOUBLING = tfnb.parse("""\
def is_small(n: int32):
    return Less(n, 100)

def double(n: int32):
    return Mul(n, 2)

start = Placeholder(dtype=int32, shape=[])
end = While([start], cond=is_small, body=double)
""")

# The magnitude of `x`, likewise.
SWITCHED = tfnb.parse("""\
x = Placeholder(dtype=float32, shape=[])
switch = Switch(x, Less(x, 0.0))
y = Merge([Identity(switch[0], name="keep"), Neg(switch[1], name="negate")])
""")
MAGNITUDE = tfnb.parse("""\
def negate(a: float32):
    return Neg(a)

def keep(a: float32):
    return Mul(a, 1.0)

x = Placeholder(dtype=float32, shape=[])
y = If(Less(x, 0.0), [x], then_branch=negate, else_branch=keep)
""")
