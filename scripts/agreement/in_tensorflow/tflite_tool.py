"""Converts a model for TensorFlow Lite with ever more leeway, and says how much it needed."""

import re

import tensorflow as tf
from tensorflow.lite.python import schema_py_generated as schema

BUILTINS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
SELECT = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]


def converter_for(job: dict) -> tf.lite.TFLiteConverter:
    if not job["outputs"]:
        return tf.lite.TFLiteConverter.from_saved_model(job["path"], tags=job.get("tags"))
    ends = list(job["inputs"]), job["outputs"], job["inputs"]
    return tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(job["path"], *ends)


def ops_in(data: bytes) -> list[str]:
    """Returns a converted model's ops. A Select TF op is `FlexNAME`, a custom one `custom:NAME`."""
    model, found = schema.Model.GetRootAs(data), []
    for code in map(model.OperatorCodes, range(model.OperatorCodesLength())):
        if name := (code.CustomCode() or b"").decode():
            found.append(name if name.startswith("Flex") else f"custom:{name}")
        else:
            found.append(BUILTINS[max(code.BuiltinCode(), code.DeprecatedBuiltinCode())])
    return found


def cause(error: Exception) -> str:
    lines = dict.fromkeys(re.findall(r"error: (.*)", str(error)))
    return " ".join(lines)[:1500] or f"{type(error).__name__}: {error}"[:1500]


def judge(job: dict) -> dict:
    """Gives `builtin` only if the converter's default settings take the model."""
    try:
        return {"verdict": "builtin", "detail": "", "ops": ops_in(converter_for(job).convert())}
    except Exception as error:
        detail = cause(error)
    converter = converter_for(job)
    converter.target_spec.supported_ops, converter.allow_custom_ops = SELECT, True
    converter._experimental_lower_tensor_list_ops = "TensorList" not in detail
    try:
        ops = ops_in(converter.convert())
    except Exception as error:
        return {"verdict": "refused", "detail": cause(error)}
    is_custom = any(op.startswith("custom:") for op in ops)
    return {"verdict": "custom" if is_custom else "select", "detail": detail, "ops": ops}
