"""The editor behind `Graph.edit`, and `join`."""
