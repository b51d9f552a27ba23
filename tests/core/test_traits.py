"""The lists of ops by trait, held against TensorFlow's own list of ops."""

import re

import pytest

from tfnb.core import op_table, traits
from tfnb.io.tflite.schema import built_in_ops

TRAITS = {name: ops for name, ops in vars(traits).items() if name.endswith("_OPS")}


@pytest.mark.parametrize("name", TRAITS)
def test_every_listed_op_exists(name):
    assert TRAITS[name] and TRAITS[name] <= {*op_table.known_ops(), *built_in_ops()}


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("INPUT_OPS", r"Placeholder.*|QueueDequeue.*|IteratorGetNext.*"),
        ("VARIABLE_UPDATE_OPS", r"Assign.*|ResourceScatter.*|(Resource)?(Sparse)?Apply.*"),
        ("TABLE_FILLING_OPS", r"InitializeTable.*|LookupTableImport.*"),
        ("BATCH_NORM_OPS", r"FusedBatchNorm(V\d+)?"),
        ("LIST_OPS", r"TensorArray.*|.*TensorList.*"),
        ("SIZED_BY_FLOATS_OPS", r"(NonMaxSuppression|Unique(?!Dataset)|Where).*|CTC.*Decoder"),
        ("LAYER_OPS", r".*MatMul.*|.*Conv[23]D(V\d+)?"),
    ],
)
def test_no_new_variant_is_missed(name, pattern):
    """A table for a newer TensorFlow may bring ops that belong in a list."""
    assert {op for op in op_table.known_ops() if re.fullmatch(pattern, op)} <= TRAITS[name]
