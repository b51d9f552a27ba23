"""Targets: what it takes to ship a graph to a device."""

# Each target's name, with its title. Its module is `tfnb.targets.NAME.readiness`.
TARGETS = {"hexagon": "Hexagon", "tflite": "TensorFlow Lite", "xla": "XLA"}
