"""Writes small programs into FOLDER as NAME.pb, and those with control flow also as NAME_v1.pb.

Each computes `y` from the floats `x`, of 4 by 3, and the integer `n`.
"""

import os
import sys

import tensorflow as tf

v1 = tf.compat.v1


def after(op, x):
    with tf.control_dependencies(tf.nest.flatten(op)):
        return tf.identity(x)


def thrice(step, first, **options):
    loop = tf.while_loop(
        lambda i, _: i < 3, lambda i, a: (i + 1, step(i, a)), [0, first], **options
    )
    return loop[1]


def reshaped_in_loop(x, shape):
    return thrice(lambda _, total: total + tf.reduce_sum(tf.reshape(x, shape)), 0.0)


def in_branch(n, function, *arguments):
    return tf.cond(n > 0, lambda: function(*arguments), lambda: 0.0)


def filled(x, **options):
    return thrice(lambda i, rows: rows.write(i, x[i]), tf.TensorArray("float32", **options)).stack()


def variables_in_loop(x, n):
    total, scale = v1.Variable(tf.ones([4, 3]), name="total"), v1.Variable(2.0, name="scale")
    done = thrice(lambda _, count: after(total.assign_add(x * scale), count), n)
    with tf.control_dependencies([done]):
        return total.read_value()


def variables_in_branch(x, n):
    total, scale = v1.Variable(tf.ones([4, 3]), name="total"), v1.Variable(2.0, name="scale")
    return tf.cond(n > 0, lambda: total.assign(x * scale) + 0, lambda: total + scale)


def asserting(n, text):
    return after(tf.raw_ops.Assert(condition=n > 1, data=[text]), 1.0)


def growing(x, n):
    shapes = [tf.TensorShape([]), tf.TensorShape([None, 3])]
    return thrice(lambda _, rows: tf.concat([rows, x], 0), x, shape_invariants=shapes)


def spectrum(signal):
    return tf.reduce_sum(tf.abs(tf.signal.rfft(signal, [2])))


def kept(x):
    return tf.boolean_mask(x, x[:, 0] > 0)


def count(x):
    return tf.shape(kept(x))[0]


def hot(depth):
    return tf.reduce_sum(tf.one_hot([0, 1], depth))


STRAIGHT = {
    "shape": lambda x, n: tf.raw_ops.Shape(input=x),
    "mask": lambda x, n: tf.boolean_mask(x, x > 0),
    "count_as_depth": lambda x, n: hot(count(x)),
    "count_as_side": lambda x, n: tf.image.resize(
        x[None, :, :, None], count(x) * tf.ones(2, "int32")
    ),
    "count_as_padding": lambda x, n: tf.pad(kept(x), [[0, 4 - count(x)], [0, 0]]),
    "count_as_shape": lambda x, n: tf.zeros([count(x)]),
    "count_passed_on": lambda x, n: hot(tf.size(tf.range(count(x)) + 1)),
    "width_of_masked": lambda x, n: hot(tf.raw_ops.Shape(input=kept(x))[1]),
    "count_of_unique": lambda x, n: hot(tf.size(tf.unique(x[0])[0])),
    "count_of_part": lambda x, n: hot(tf.size(tf.dynamic_partition(x[0], [n, 0, 1], 2)[0])),
    "count_of_boxes": lambda x, n: hot(
        tf.size(tf.image.non_max_suppression(tf.transpose(x), x[0], 2))
    ),
    "count_of_top": lambda x, n: hot(tf.size(tf.math.top_k(x, n)[0])),
    "count_of_head": lambda x, n: hot(tf.size(x[:n])),
    "count_of_slice": lambda x, n: hot(tf.size(tf.slice(x, [0, 0], [n, 3]))),
    "count_of_moved_slice": lambda x, n: hot(tf.raw_ops.Size(input=tf.slice(x, [n, 0], [1, 3]))),
    "index": lambda x, n: x[n],
    "window": lambda x, n: x[n : n + 2],
    "every_other": lambda x, n: x[n::2],
    "fed_stride": lambda x, n: x[::n],
    "slice": lambda x, n: tf.slice(x, [n, 0], [1, -1]),
    "long_slice": lambda x, n: tf.slice(x, tf.cast([n, 0], "int64"), tf.constant([1, -1], "int64")),
    "top_k": lambda x, n: tf.math.top_k(x, n)[0],
    "range": lambda x, n: tf.range(n),
    "pad": lambda x, n: tf.pad(x, [[0, n], [0, 0]]),
    "known_element": lambda x, n: tf.reshape(x, [tf.stack([n, 12])[1]]),
    "waits_for_feed": lambda x, n: after(n.op, x),
    "print": lambda x, n: after(tf.print(x), x),
    "old_print": lambda x, n: v1.Print(x, [x, n]),
    "constant_text": lambda x, n: x + tf.strings.to_number("1.5"),
    "text_in_branch": lambda x, n: in_branch(n, lambda: x[0, 0] + tf.strings.to_number("1.5")),
    "text_in_loop": lambda x, n: thrice(lambda _, a: a + tf.strings.to_number("1.5"), x),
    "branch_given_literal": lambda x, n: in_branch(n, spectrum, tf.constant([1.0, 2.0])),
    "branch_given_feed": lambda x, n: in_branch(n, spectrum, x[0]),
    "half_inside": lambda x, n: tf.cast(tf.cast(x, "float16") * 2, "float32"),
    "call": lambda x, n: tf.function(tf.reshape, autograph=False)(x, tf.constant([12])),
    "call_with_fed_shape": lambda x, n: tf.function(tf.reshape, autograph=False)(x, [n]),
    "reference_variable": lambda x, n: x + v1.Variable(1.0, use_resource=False),
    "wide_condition": lambda x, n: tf.raw_ops.If(
        cond=x[0] > 0,
        input=[],
        Tout=["float32"],
        then_branch=tf.function(lambda: tf.constant(1.0), autograph=False).get_concrete_function(),
        else_branch=tf.function(lambda: tf.constant(2.0), autograph=False).get_concrete_function(),
    )[0],
}
FLOWING = {
    "assert": lambda x, n: after(tf.debugging.assert_positive(x), x),
    "branch": lambda x, n: tf.cond(n > 0, lambda: x[:2], lambda: x),
    "branch_of_two_ranks": lambda x, n: tf.cond(n > 0, lambda: x[0], lambda: x),
    "branch_given_text": lambda x, n: in_branch(n, asserting, n, tf.constant("small")),
    "dead_branch": lambda x, n: tf.cond(
        v1.placeholder_with_default(True, []),
        lambda: x + 1,
        lambda: tf.strings.to_number(tf.as_string(x)),
    ),
    "loop_index": lambda x, n: thrice(lambda i, total: total + x[i], x[0]),
    "loop_range": lambda x, n: thrice(lambda i, total: total + tf.reduce_sum(tf.range(i)), 0),
    "loop_result": lambda x, n: tf.fill([thrice(lambda _, count: count + 1, 0)], 1.0),
    "loop_given_const": lambda x, n: in_branch(n, reshaped_in_loop, x, tf.constant([12])),
    "loop_given_computed": lambda x, n: reshaped_in_loop(x, tf.raw_ops.Shape(input=x) * 1),
    "map_of_masked": lambda x, n: tf.map_fn(lambda row: row * 2, kept(x)),
    "count_in_branch": lambda x, n: in_branch(n, lambda rows: hot(tf.size(rows)), kept(x)),
    "branch_given_count": lambda x, n: in_branch(
        n, lambda k: tf.reduce_sum(tf.ones([k])), count(x)
    ),
    "loop_given_count": lambda x, n: reshaped_in_loop(kept(x), [count(x) * 3]),
    "growing": growing,
    "array": lambda x, n: filled(x, size=3),
    "array_of_fed_size": lambda x, n: filled(x, size=n),
    "array_that_grows": lambda x, n: filled(x, size=0, dynamic_size=True),
    "gradient": lambda x, n: tf.gradients(thrice(lambda _, a: a * a, x), x)[0],
    "variables_in_loop": variables_in_loop,
    "variables_in_branch": variables_in_branch,
}


def write(name, program):
    with tf.Graph().as_default() as graph:
        x, n = v1.placeholder("float32", [4, 3], "x"), v1.placeholder("int32", [], "n")
        tf.identity(program(x, n), name="y")
    with open(os.path.join(sys.argv[1], f"{name}.pb"), "wb") as file:
        file.write(graph.as_graph_def().SerializeToString())


v1.disable_eager_execution()
v1.enable_control_flow_v2()
for name, program in (STRAIGHT | FLOWING).items():
    write(name, program)
v1.disable_control_flow_v2()
for name, program in FLOWING.items():
    write(f"{name}_v1", program)
