"""Adds to a graph what a loader needs to restore its variables and to initialize it."""

from collections.abc import Iterable, Mapping

import numpy as np

from tfnb import proto
from tfnb.core import edits
from tfnb.core.dtypes import DType
from tfnb.core.edits import Editor
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor

_STRING = DType("string")
_CPU = "/device:CPU:0"


def add_saver(editor: Editor, values: Mapping[str, Tensor], meta: proto.Message) -> None:
    """Adds ops that save and restore some variables under their nodes' names, and lists them."""
    scope = editor.unique_name("save")
    default = editor.constant(f"{scope}/filename", "model", _STRING)
    path = editor.add(f"{scope}/Const", "PlaceholderWithDefault", default, dtype=_STRING, shape=())
    keys = editor.constant(f"{scope}/tensor_names", np.array(list(values), object), _STRING)
    whole = editor.constant(f"{scope}/shape_and_slices", np.full(len(values), "", object), _STRING)
    dtypes = tuple(value.dtype for value in values.values())
    restore = editor.add(f"{scope}/RestoreV2", "RestoreV2", path, keys, whole, dtypes=dtypes)
    editor.put(editor[restore].replace(device=_CPU))
    described = []
    for port, (name, dtype) in enumerate(zip(values, dtypes, strict=True)):
        value = editor.add(f"{scope}/Identity", "Identity", f"{restore}:{port}", T=dtype)
        described.append(_describe(editor, editor[name], value, scope))
    reads = (variable.snapshot_name for variable in described)
    save = editor.add(f"{scope}/SaveV2", "SaveV2", path, keys, whole, *reads, dtypes=dtypes)
    saved = editor.add(f"{scope}/control_dependency", "Identity", path, T=_STRING)
    editor.wait(saved, [save])
    meta.saver_def.MergeFrom(
        proto.SaverDef(
            filename_tensor_name=f"{path}:0",
            save_tensor_name=f"{saved}:0",
            restore_op_name=group(
                editor, f"{scope}/restore_all", (v.initializer_name for v in described)
            ),
            version="V2",
        )
    )
    meta.collection_def["variables"].bytes_list.value.extend(
        v.SerializeToString() for v in described
    )


def _describe(editor: Editor, variable: Node, value: str, scope: str) -> proto.Message:
    """Adds ops that assign a value to a variable and read it, and returns its VariableDef."""
    dtype, is_resource = variable.attrs["dtype"].base, variable.op == "VarHandleOp"
    ops = ("AssignVariableOp", "ReadVariableOp") if is_resource else ("Assign", "Identity")
    typed = {"dtype" if is_resource else "T": dtype}
    return proto.VariableDef(
        variable_name=f"{variable.name}:0",
        initializer_name=editor.add(f"{scope}/{ops[0]}", ops[0], variable.name, value, **typed),
        snapshot_name=editor.add(f"{scope}/{ops[1]}", ops[1], variable.name, **typed) + ":0",
        is_resource=is_resource,
    )


def group(editor: Editor, name: str, members: Iterable[str]) -> str:
    """Adds a NoOp that waits for some nodes, and returns its name."""
    return editor.put(Node(editor.unique_name(name), "NoOp", control_inputs=members))


def keep_asset_path(editor: Editor, constant: Node) -> tuple[str, str]:
    """Makes a constant with an asset's path read a variable. Returns that variable's assignment.

    A loader feeds the true path only while it initializes the model, and not while it serves. The
    new constant for it to feed is returned too.
    """
    name = editor.unique_name(f"{constant.name}/path")
    typed = {"dtype": _STRING, "shape": Shape(()), "shared_name": name}
    variable = editor.put(Node(name, "VarHandleOp", attrs=typed))
    fed = editor.put(edits.constant(editor.unique_name(f"{name}/fed"), constant.attrs["value"]))
    editor.put(Node(constant.name, "ReadVariableOp", [variable], {"dtype": _STRING}))
    return editor.add(f"{name}/Assign", "AssignVariableOp", variable, fed, dtype=_STRING), fed
