"""Judges control flow, tensor lists, lookup tables and variables, which the converter rewrites."""

from collections.abc import Iterator

from tfnb import spelling
from tfnb.core import names, traits
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.model import initializers, signatures
from tfnb.model.variables import variables
from tfnb.ops.dims import Dims
from tfnb.targets.cures import FREEZE
from tfnb.targets.survey import Site, Survey
from tfnb.targets.tflite.faults import Fault, open_shape
from tfnb.targets.tflite.table import CUSTOM, REFUSED, SELECT

_NEW_LISTS = ("TensorListReserve", "EmptyTensorList")
_LIST_WRITES = ("TensorListSetItem", "TensorListPushBack")
_LIST_DTYPES = ("float32", "int8", "int32", "int64", "bool")
_TABLE_DTYPES = (("string", "int64"), ("int64", "string"))
_VARIABLE_DTYPES = (
    *("float32", "float64", "complex64", "complex128"),
    *("int8", "int32", "int64", "uint8", "bool"),
)
# The converter leaves these unfolded even if all their inputs are constant.
UNFOLDED_OPS = frozenset({*_NEW_LISTS, "TensorListFromTensor"})
# The converter rewrites these together with their neighbours, so a probe of one alone says little.
REWRITTEN_OPS = frozenset(
    {
        *(*traits.CALL_OPS, *traits.LOOP_OPS, *traits.BRANCH_OPS, *traits.CONTROL_FLOW_OPS),
        *(*_NEW_LISTS, *_LIST_WRITES, "TensorListFromTensor", "TensorListGetItem"),
        *("TensorListStack", "TensorListConcatV2", "TensorListLength", "TensorListResize"),
        *("HashTableV2", "LookupTableFindV2", "LookupTableSizeV2", "LookupTableImportV2"),
        *("InitializeTableV2", "InitializeTableFromTextFileV2"),
        *(*traits.VARIABLE_OPS, "ReadVariableOp", "AssignVariableOp"),
    }
)


def state_faults(found: Survey, site: Site) -> Iterator[Fault]:
    """Yields what is wrong with a node whose op is in `REWRITTEN_OPS`."""
    node = site.node
    if "branches" in node.attrs and not site.constant_inputs[0]:
        yield Fault(CUSTOM, f"no builtin does {node.op}", "write it as nested tf.cond")
    elif node.op in (*_NEW_LISTS, "TensorListFromTensor"):
        yield from _list_faults(found, site)
    elif node.attrs.get("resize_if_index_out_of_bounds"):
        cure = "make the TensorArray with its full size, and without dynamic_size"
        yield Fault(SELECT, "a tensor list that grows cannot become a plain tensor", cure)
    elif node.op in traits.TABLE_OPS:
        key, value = node.attrs.get("key_dtype"), node.attrs.get("value_dtype")
        if (key, value) not in _TABLE_DTYPES:
            reason = f"a builtin table maps string to int64 or back, not {key} to {value}"
            yield Fault(SELECT, reason, "look it up with Gather, or in such a table")
    elif node.op == "VarHandleOp" and (dtype := node.attrs.get("dtype")) not in _VARIABLE_DTYPES:
        is_asset_path = node.name in initializers.assigned_at_load(found.graph)
        reason = f"a builtin variable cannot hold {dtype}"
        yield from [] if is_asset_path else [Fault(SELECT, reason, "keep the state in float32")]


def _list_faults(found: Survey, site: Site) -> Iterator[Fault]:
    """Yields why a new tensor list cannot become a plain tensor."""
    if (dtype := site.node.attrs.get("element_dtype")) not in _LIST_DTYPES:
        reason = f"a tensor list becomes builtin ops for {', '.join(_LIST_DTYPES)}, but not {dtype}"
        yield Fault(SELECT, reason, "keep its elements in one of those dtypes")
    elif site.node.op in _NEW_LISTS and site.constant_inputs[0]:
        dims = _element_dims(site)
        if dims is None or None in dims:
            reason = f"a tensor list needs a fixed shape for its elements, not {Shape(dims)}"
            yield open_shape(found, SELECT, reason, dims)


def _element_dims(site: Site) -> Dims | None:
    """Returns the shape that a list declares for its elements, or else that of those written."""
    declared = site.outputs[0].handle_data
    if declared and declared.dims is not None:
        return declared.dims
    for reader in site.readers(site.node):
        if site.node.name in map(names.plain, reader.inputs):
            if reader.op in _LIST_WRITES:
                return ()  # Outside a loop, the converter takes the shape from that element.
            if reader.op in traits.LOOP_OPS:
                port = list(map(names.plain, reader.inputs)).index(site.node.name)
                held = site.inferred[names.join(reader.name, port)].handle_data
                return held.written if held else None
    return None


def stored_faults(stored: Graph) -> Iterator[tuple[Node, Fault]]:
    """Yields the faults of a SavedModel that its flat model does not show."""
    if stored.origin.saved_model is None:
        return
    passes = ("strip_unused_nodes",)
    for node in map(stored.__getitem__, initializers.assigned_at_load(stored)):
        if node.op in traits.REFERENCE_VARIABLE_OPS:
            reason = "the converter cannot take a TF1 variable that is assigned on loading"
            yield node, Fault(REFUSED, reason, f"{passes[0]} writes the model without that", passes)
    for node in stored:
        if node.op == "AnonymousHashTable":
            cure = f"{passes[0]} writes the model with a named table"
            yield node, Fault(CUSTOM, f"no builtin does {node.op}", cure, passes)
    for name, message in signatures.messages(stored).items():
        for key, info in (*message.inputs.items(), *message.outputs.items()):
            if info.WhichOneof("encoding") not in ("name", None):
                specs = {**stored.signatures[name].inputs, **stored.signatures[name].outputs}
                part = next(spec for k, spec in specs.items() if k.startswith(f"{key}."))
                reason = f"the converter takes no sparse or ragged tensor, such as {key!r}"
                cure = "export a signature that has its parts as plain tensors"
                yield stored[names.node_of(part.name)], Fault(REFUSED, reason, cure)


def variable_faults(stored: Graph, found: Survey) -> Iterator[tuple[Node, Fault]]:
    """Yields the variables that keep the converter from reading the model at all."""
    needed = [site.node for site in found.sites if site.node.op in traits.VARIABLE_OPS]
    freeze = f"{spelling.function('freeze')} makes it a constant"
    if stored.origin.saved_model is None:
        for node in needed:
            reason = "the converter takes variables only in a SavedModel"
            if found.is_changed(node):
                yield node, Fault(REFUSED, reason, "save the model as a SavedModel")
            elif node.name in variables(found.graph).values:
                yield node, Fault(REFUSED, reason, freeze, (FREEZE,))
            else:
                give = spelling.parameter("checkpoint", of="load")
                yield node, Fault(REFUSED, reason, f"{freeze}, once {give} gives it a value")
        return
    reason = "the converter cannot take a TF1 variable that is assigned"
    for node in needed:
        if node.op in traits.REFERENCE_VARIABLE_OPS and found.is_changed(node):
            yield node, Fault(REFUSED, reason, "build the model with resource variables")
