"""Runs a TensorFlow Lite model with LiteRT's interpreter, in a child process."""
