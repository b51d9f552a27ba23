"""Computes what the explorer shows, as plain data. It knows nothing of widgets."""
