"""Runs scripts that convert a model, and prints the custom ops in each `.tflite` file as JSON.

Each argument is such a script, or a `.tflite` file.
"""

import json
import runpy
import sys

from tensorflow.lite.tools import flatbuffer_utils

for script in (path for path in sys.argv[1:] if path.endswith(".py")):
    runpy.run_path(script)
found = {}
for path in (path for path in sys.argv[1:] if path.endswith(".tflite")):
    model, found[path] = flatbuffer_utils.read_model(path), []
    for graph in model.subgraphs:
        for op in graph.operators:
            if name := model.operatorCodes[op.opcodeIndex].customCode:
                dims = graph.tensors[op.outputs[0]].shapeSignature
                found[path].append([name.decode(), None if dims is None else dims.tolist()])
print(json.dumps(found))
