"""Predicts what TensorFlow Lite's converter makes of a model."""
