"""Asks the TensorFlow in this Python for its ops and CPU kernels, and writes them as JSON.

This file is run as a script by another Python, as old as 3.7, in which tfnb is not installed. It
takes facts only: none of TensorFlow's documentation text.
"""

from __future__ import annotations

import base64
import importlib
import json
import math
import sys
from typing import Any

_VALUE_FIELDS = {"string": "s", "int": "i", "float": "f", "bool": "b"}


def _item_kind(kind: str) -> str:
    return kind[5:-1] if kind.startswith("list(") else kind


def _field(kind: str) -> str:
    return _VALUE_FIELDS.get(_item_kind(kind), _item_kind(kind))


def _plain(field: str, value: Any) -> Any:
    """Returns one attribute value as JSON can hold it."""
    import tensorflow as tf

    if field == "s":
        return value.decode()
    if field == "f":
        return value if math.isfinite(value) else str(value)
    if field == "type":
        return tf.as_dtype(value).name if value else "invalid"
    if field == "shape":
        return None if value.unknown_rank else [d.size if d.size >= 0 else None for d in value.dim]
    if field == "func":
        return value.name
    if field == "tensor":
        return base64.b64encode(value.SerializeToString()).decode()
    return value


def _plain_list(values: Any) -> list[Any]:
    return [_plain(field.name, item) for field, items in values.ListFields() for item in items]


def _non_empty(**fields: Any) -> dict[str, Any]:
    """Returns the fields that are not empty."""
    return {name: value for name, value in fields.items() if value}


def _arg(arg: Any) -> dict[str, Any]:
    return _non_empty(
        name=arg.name,
        dtype=arg.type and _plain("type", arg.type),
        type_attr=arg.type_attr,
        number_attr=arg.number_attr,
        type_list_attr=arg.type_list_attr,
        ref=arg.is_ref,
    )


def _attr(attr: Any) -> dict[str, Any]:
    entry = _non_empty(
        name=attr.name, kind=attr.type, allowed=_plain_list(attr.allowed_values.list)
    )
    if attr.has_minimum:
        entry["minimum"] = attr.minimum
    if attr.HasField("default_value"):
        field, default = _field(attr.type), attr.default_value
        if attr.type.startswith("list("):
            entry["default"] = _plain_list(default.list)
        else:
            entry["default"] = _plain(field, getattr(default, field))
    return entry


def _class_finder() -> Any:
    """Returns TensorFlow's function that finds a kernel's class, wherever this version has it."""
    try:
        module = importlib.import_module("tensorflow.python.util._pywrap_kernel_registry")
    except ImportError:
        module = importlib.import_module("tensorflow.python.pywrap_tensorflow")
    return module.TryFindKernelClass


def _matching_nodes(op: Any, kernel: Any) -> list[bytes]:
    """Makes up nodes that meet a kernel's constraints, since TensorFlow tells classes only so."""
    from tensorflow.core.framework.node_def_pb2 import NodeDef

    kinds = {attr.name: attr.type for attr in op.attr}
    choices = [
        (constraint.name, field.name, items)
        for constraint in kernel.constraint
        for field, items in constraint.allowed_values.list.ListFields()
    ]
    nodes = []
    for pick in range(max([len(items) for _, _, items in choices] + [1])):
        # A fallback kernel answers for a device that has no kernel of its own.
        device = "/device:CPU:0" if kernel.device_type == "CPU" else "/device:NONE:0"
        node = NodeDef(name="probe", op=op.name, device=device)
        if kernel.label:
            node.attr["_kernel"].s = kernel.label.encode()
        for name, field, items in choices:
            item = items[pick % len(items)]
            if kinds.get(name, "").startswith("list("):
                getattr(node.attr[name].list, field).append(item)
            else:
                setattr(node.attr[name], field, item)
        nodes.append(node.SerializeToString())
    return nodes


def _kernel(op: Any, kernel: Any, find_class: Any) -> dict[str, Any]:
    """Returns the table's entry for one kernel."""
    classes = (find_class(node).decode() for node in _matching_nodes(op, kernel))
    constraints: dict[str, list[Any]] = {}
    for constraint in kernel.constraint:
        # Two constraints on one attribute must both hold.
        values = _plain_list(constraint.allowed_values.list)
        earlier = constraints.get(constraint.name, values)
        constraints[constraint.name] = [value for value in values if value in earlier]
    return {
        "class": next(filter(None, classes), ""),
        **_non_empty(
            constraints=constraints,
            label=kernel.label,
            priority=kernel.priority,
            fallback=kernel.device_type == "DEFAULT",
        ),
    }


def describe() -> dict[str, Any]:
    """Returns the table of this TensorFlow's ops and CPU kernels, ready for JSON."""
    import tensorflow as tf
    from tensorflow.python.framework import c_api_util, kernels

    registry = c_api_util.ApiDefMap()
    ops = {name: registry.get_op_def(name) for name in registry.op_names()}
    find_class = _class_finder()
    by_op: dict[str, list[Any]] = {name: [] for name in ops}
    for kernel in kernels.get_all_registered_kernels().kernel:
        if kernel.device_type in ("CPU", "DEFAULT") and kernel.op in ops:
            by_op[kernel.op].append(_kernel(ops[kernel.op], kernel, find_class))
    return {
        "tensorflow": tf.__version__,
        "ops": {
            name: {
                "inputs": [_arg(arg) for arg in op.input_arg],
                "outputs": [_arg(arg) for arg in op.output_arg],
                "attrs": [_attr(attr) for attr in op.attr],
                "stateful": op.is_stateful,
                "kernels": sorted(by_op[name], key=lambda k: json.dumps(k, sort_keys=True)),
            }
            for name, op in ops.items()
        },
    }


if __name__ == "__main__":
    with open(sys.argv[1], "w", encoding="utf-8") as file:
        json.dump(describe(), file)
