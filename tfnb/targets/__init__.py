"""Targets: what it takes to ship a graph to a device."""
