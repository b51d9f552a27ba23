"""Converts one op between the custom ops `Source` and `Sink`, and says what became of it."""

import base64

import tensorflow as tf
from tensorflow.lite.python import convert
from tflite_tool import SELECT, cause, ops_in

convert.register_custom_opdefs(
    [
        """name: "Source" is_stateful: true input_arg { name: "x" type: DT_FLOAT }
        output_arg { name: "y" type_attr: "T" } attr { name: "T" type: "type" }""",
        """name: "Sink" is_stateful: true input_arg { name: "x" type_list_attr: "T" }
        output_arg { name: "y" type: DT_FLOAT }
        attr { name: "T" type: "list(type)" has_minimum: true }""",
    ]
)


def judge(job: dict) -> dict:
    """Gives `invalid` for a node that TensorFlow itself would not import."""
    graph = tf.compat.v1.GraphDef.FromString(base64.b64decode(job["graph"]))
    try:
        with tf.Graph().as_default():
            tf.import_graph_def(graph)
    except (ValueError, tf.errors.OpError) as error:
        return {"verdict": "invalid", "detail": str(error)[:300], "version": tf.__version__}
    try:
        data = convert.convert_graphdef_with_arrays(
            graph, [("x", [1])], ["y"], None, allow_custom_ops=True, target_ops=set(SELECT)
        )
    except convert.ConverterError as error:
        return {"verdict": "refused", "detail": cause(error), "version": tf.__version__}
    ops = [op for op in ops_in(data) if op not in ("custom:Source", "custom:Sink")]
    kinds = {"custom" if ":" in op else "select" for op in ops if not op.isupper()}
    verdict = min(kinds, default="builtin")
    return {"verdict": verdict, "detail": "", "ops": ops, "version": tf.__version__}
