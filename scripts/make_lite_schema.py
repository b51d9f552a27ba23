"""Writes `tfnb/io/tflite/schema.json`: the layout of a `.tflite` file, as plain data.

    pip install ai-edge-litert
    python scripts/make_lite_schema.py

The facts come from LiteRT's own accessors, by watching what each asks of FlatBuffers.
"""

import inspect
import json
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ai_edge_litert import schema_py_generated as schema

TARGET = Path(__file__).parents[1] / "tfnb/io/tflite/schema.json"
CLASSES = dict(inspect.getmembers(schema, inspect.isclass))
# An accessor gives a bare number, so which enum that belongs to is stated here.
ENUM_OF = {
    "Tensor.type": "TensorType",
    "VariantSubType.type": "TensorType",
    "LSHProjectionOptions.type": "LSHProjectionType",
    "DimensionMetadata.format": "DimensionType",
    "MirrorPadOptions.mode": "MirrorPadMode",
    "algorithm": "RngAlgorithm",
    "combiner": "CombinerType",
    "compare_type": "StablehloComparisonType",
    "comparison_direction": "StablehloComparisonDirection",
    "composite_attributes_format": "CustomOptionsFormat",
    "custom_options_format": "CustomOptionsFormat",
    "fused_activation_function": "ActivationFunctionType",
    "kernel_type": "LSTMKernelType",
    "padding": "Padding",
    "reduce_function": "ReduceWindowFunction",
    "weights_format": "FullyConnectedOptionsWeightsFormat",
} | dict.fromkeys(
    [
        "idx_out_type",
        "in_data_type",
        "key_dtype",
        "out_data_type",
        "out_type",
        "output_type",
        "quantized_bias_type",
        "value_dtype",
    ],
    "TensorType",
)
UNION_OF = {
    "array_indices": "SparseIndexVector",
    "array_segments": "SparseIndexVector",
    "builtin_options": "BuiltinOptions",
    "builtin_options_2": "BuiltinOptions2",
    "details": "QuantizationDetails",
}


class Spy:
    """Stands in for a FlatBuffers table, and notes the calls that an accessor makes."""

    Pos, Bytes = 0, b""

    def __init__(self, is_present: bool) -> None:
        self.calls: dict[str, tuple[Any, ...]] = {}
        self._is_present = is_present

    def __getattr__(self, name: str) -> Any:
        def note(*arguments: Any) -> int:
            self.calls[name] = arguments
            return 4 * self._is_present

        return note


def watch(table: str, accessor: str, is_present: bool) -> tuple[Any, dict[str, tuple[Any, ...]]]:
    """Returns what an accessor gives, and the calls that it makes."""
    instance = CLASSES[table]()
    instance._tab = spy = Spy(is_present)
    method = getattr(instance, accessor)
    return method(*[0] * len(inspect.signature(method).parameters)), spy.calls


def describe(table: str, attribute: str) -> tuple[str, dict[str, Any]]:
    """Returns a field's name, and its slot, type and default."""
    accessor = attribute[0].upper() + attribute[1:]
    name = re.sub(r"(?<=.)([A-Z]|\d+)", r"_\1", attribute).lower()
    result, calls = watch(table, accessor, True)
    field: dict[str, Any] = {"slot": calls["Offset"][0]}
    if "Union" in calls:
        field["union"] = UNION_OF[name]
    elif "Indirect" in calls:
        field["table"] = type(result).__name__
    else:
        field["type"] = "string" if "String" in calls else calls["Get"][0].name
    if "Vector" in calls:
        field["is_vector"] = True
    elif "Get" in calls:
        field["default"] = watch(table, accessor, False)[0]
        if enum := ENUM_OF.get(f"{table}.{name}") or ENUM_OF.get(name):
            field["enum"] = enum
        elif field["type"] == "int8" and name != "deprecated_builtin_code":
            raise SystemExit(f"add {table}.{name} to ENUM_OF")
    return name, field


def facts() -> dict[str, Any]:
    """Returns each table's fields, and each enum's and union's names by number."""
    tables = {
        name: dict(describe(name, attribute) for attribute in vars(CLASSES[f"{name}T"]()))
        for name, found in CLASSES.items()
        if hasattr(found, "GetRootAs")
    }
    enums = {
        name: {str(number): member for member, number in vars(found).items() if member[0] != "_"}
        for name, found in CLASSES.items()
        if not hasattr(found, "GetRootAs") and not hasattr(found, "InitFromObj")
    }
    return {"litert": version("ai-edge-litert"), "enums": enums, "tables": tables}


def as_text(found: dict[str, Any]) -> str:
    """Returns JSON with a line for each enum and table, so that a new version diffs well."""
    parts = [f'"litert": {json.dumps(found["litert"])}']
    for key in ("enums", "tables"):
        lines = (f"  {json.dumps(name)}: {json.dumps(item)}" for name, item in found[key].items())
        parts.append(f'"{key}": {{\n' + ",\n".join(lines) + "\n}")
    return "{\n" + ",\n".join(parts) + "\n}\n"


if __name__ == "__main__":
    TARGET.write_text(as_text(facts()))
