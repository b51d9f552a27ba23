"""A variable and its saver, laid out as TensorFlow's Python API lays them out."""

from typing import Any

from tfnb import proto
from tfnb.core.builder import Builder, BuiltNode

_CPU = "/device:CPU:0"


def add_variable(build: Builder, name: str, initial: BuiltNode) -> tuple[BuiltNode, proto.Message]:
    """Adds a resource variable, and returns its handle and its VariableDef."""
    value = initial.node.attrs["value"]
    typed: dict[str, Any] = {"dtype": value.dtype}
    handle = build.add(
        "VarHandleOp",
        name=name,
        shape=value.shape,
        shared_name=name,
        _class=[f"loc:@{name}"],
        **typed,
    )
    build.add("VarIsInitializedOp", handle, name=f"{name}/IsInitialized/VarIsInitializedOp")
    assign = build.add("AssignVariableOp", handle, initial, name=f"{name}/Assign")
    read = build.add("ReadVariableOp", handle, name=f"{name}/Read/ReadVariableOp", **typed)
    return handle, proto.VariableDef(
        variable_name=f"{name}:0",
        initializer_name=assign.node.name,
        snapshot_name=f"{read.node.name}:0",
        is_resource=True,
        initial_value_name=f"{initial.node.name}:0",
        trainable=True,
    )


def add_saver(
    build: Builder, scope: str, handle: BuiltNode, variable: proto.Message
) -> proto.Message:
    """Adds the ops that save one variable in V1 format and restore it, and returns the SaverDef."""
    name, dtype = handle.node.name, handle.node.attrs["dtype"]
    default = build.add("PlaceholderWithDefault", "model", shape=[], name=f"{scope}/filename")
    path = build.add("PlaceholderWithDefault", default, shape=[], name=f"{scope}/Const")
    snapshot = build.output(variable.snapshot_name)
    save = build.add("SaveSlices", path, [name], [""], [snapshot], name=f"{scope}/save")
    saved = build.add_node(
        "Identity",
        [path],
        {"_class": [f"loc:@{path.node.name}"]},
        name=f"{scope}/control_dependency",
        control_inputs=[save],
    )
    restore = build.add_node(
        "RestoreV2",
        [path, [name], [""]],
        {"dtypes": [dtype]},
        name=f"{scope}/RestoreV2",
        device=_CPU,
    )
    value = build.add("Identity", restore, name=f"{scope}/Identity")
    assign = build.add("AssignVariableOp", handle, value, name=f"{scope}/AssignVariableOp")
    done = build.add_node("NoOp", [], {}, name=f"{scope}/restore_all", control_inputs=[assign])
    return proto.SaverDef(
        filename_tensor_name=f"{path.node.name}:0",
        save_tensor_name=f"{saved.node.name}:0",
        restore_op_name=done.node.name,
        max_to_keep=5,
        keep_checkpoint_every_n_hours=10_000,
        version="V1",
    )
