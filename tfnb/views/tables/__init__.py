"""Lists a graph's contents as tidy pandas tables. `docs/tables.md` describes the columns."""

from tfnb.views.tables.contents import attrs, edges, nodes, op_counts, scopes
from tfnb.views.tables.weight_statistics import weights

__all__ = ["attrs", "edges", "nodes", "op_counts", "scopes", "weights"]
