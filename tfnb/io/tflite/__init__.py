"""The parts of the reader of `.tflite` files."""
