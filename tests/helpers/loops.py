"""A TensorFlow 1 while loop that squares `x` until an element reaches 1000."""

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
