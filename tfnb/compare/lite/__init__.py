"""Compares a TensorFlow Lite model with its source, or with another conversion."""
