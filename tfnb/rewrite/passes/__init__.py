"""The built-in passes. `docs/transforms.md` describes them."""

# Each pass's name, and the module that has the function of that name. A module is imported only
# when one of its passes is asked for, which is also how a target in the layer above adds its own.
BUILT_IN = {
    "add_default_attributes": "tfnb.rewrite.passes.attributes",
    "backport_concatv2": "tfnb.rewrite.passes.wiring",
    "flatten_atrous_conv": "tfnb.rewrite.passes.atrous",
    "fold_batch_norms": "tfnb.rewrite.passes.batch_norms",
    "fold_constants": "tfnb.rewrite.passes.constants",
    "fold_old_batch_norms": "tfnb.rewrite.passes.batch_norms",
    "freeze_requantization_ranges": "tfnb.rewrite.passes.requantization_ranges",
    "merge_duplicate_nodes": "tfnb.rewrite.passes.wiring",
    "obfuscate_names": "tfnb.rewrite.passes.attributes",
    "quantize_nodes": "tfnb.rewrite.passes.quantize_nodes",
    "quantize_weights": "tfnb.rewrite.passes.weights",
    "remove_attribute": "tfnb.rewrite.passes.attributes",
    "remove_control_dependencies": "tfnb.rewrite.passes.wiring",
    "remove_device": "tfnb.rewrite.passes.attributes",
    "remove_nodes": "tfnb.rewrite.passes.wiring",
    "rename_attribute": "tfnb.rewrite.passes.attributes",
    "rename_node": "tfnb.rewrite.passes.renaming",
    "rename_op": "tfnb.rewrite.passes.attributes",
    "round_weights": "tfnb.rewrite.passes.weights",
    "set_batch_size": "tfnb.rewrite.batch.api",
    "set_device": "tfnb.rewrite.passes.attributes",
    "set_input_shapes": "tfnb.rewrite.passes.stripping",
    "sort_by_execution_order": "tfnb.rewrite.passes.wiring",
    "strip_unused_nodes": "tfnb.rewrite.passes.stripping",
    # The targets' passes.
    "replace_for_hexagon": "tfnb.targets.hexagon.equivalents",
    "rewrite_quantized_stripped_model_for_hexagon": "tfnb.targets.hexagon.embed",
}

# These concern the graph's own ends or names. Every other is also applied in loops and branches.
TOP_LEVEL_ONLY = frozenset(
    {
        *("freeze_requantization_ranges", "obfuscate_names", "set_input_shapes"),
        *("strip_unused_nodes", "replace_for_hexagon", "rename_node", "set_batch_size"),
        "rewrite_quantized_stripped_model_for_hexagon",
    }
)
# These need the values of the weights that a loop or a branch is given.
FOLDING_WEIGHTS = frozenset(
    {
        "flatten_atrous_conv",
        "fold_batch_norms",
        "fold_constants",
        "fold_old_batch_norms",
        "quantize_nodes",
    }
)
