"""Holds the code that the kernels and shape rules of several op families share."""
