"""Turns what a user names into a model: its graph, its inputs and outputs, and its variables."""
