"""What sets the graph of a TensorFlow Lite model apart from a TensorFlow graph."""
