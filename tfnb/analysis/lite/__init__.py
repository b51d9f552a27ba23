"""The shapes, costs and summary of a TensorFlow Lite model."""
