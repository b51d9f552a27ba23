"""The passes that must keep a graph's values, up to float rounding."""

EXACT = (
    *("strip_unused_nodes", "remove_nodes(op=Identity)", "remove_nodes(op=NoOp)", "fold_constants"),
    *("fold_batch_norms", "fold_old_batch_norms", "add_default_attributes", "backport_concatv2"),
    *("sort_by_execution_order", "merge_duplicate_nodes", "flatten_atrous_conv", "remove_device"),
    *("remove_control_dependencies", "obfuscate_names", "replace_for_hexagon"),
)
