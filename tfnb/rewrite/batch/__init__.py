"""The pass `set_batch_size`, which follows the batch through a graph and proves the result."""
