"""Runs a graph in NumPy: plans, the executor and sessions."""
