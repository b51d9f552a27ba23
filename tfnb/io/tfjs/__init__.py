"""The parts of a TensorFlow.js graph model, and how each becomes plain TensorFlow."""
