"""Compares `readiness` with TensorFlow Lite's converter.

A verdict is what the model needs: `builtin` ops only, `select` TF ops or `custom` ops. A model
that no setting converts is `refused`.
"""

from pathlib import Path

import tfnb
from scripts.agreement.subjects import Subject
from scripts.agreement.worker import Json
from tfnb.targets.tflite.readiness import level


def job(subject: Subject, folder: Path) -> Json:
    inputs = {name: list(dims) for name, dims in subject.inputs.items()}
    tags = {} if subject.outputs else {"tags": list(tfnb.load(subject.path).tags)}
    return {"path": str(subject.path), "inputs": inputs, "outputs": list(subject.outputs), **tags}


def predict(subject: Subject) -> str:
    ends = list(subject.inputs), subject.outputs, subject.inputs
    return level(tfnb.readiness(subject.path, "tflite", *ends).blockers)
