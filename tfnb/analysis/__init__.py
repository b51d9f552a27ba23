"""Analyses of a graph, each of which returns plain data."""
