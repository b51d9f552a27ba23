"""Reads a TensorFlow.js model's JSON, and the weights that it lists."""

import json
from pathlib import Path

import tfnb
from scripts.fuzz.mutators import swap_value
from scripts.fuzz.samples import read_all

_FLOAT = {"type": "DT_FLOAT"}
_FUSED = {
    "T": _FLOAT,
    "num_args": {"i": "1"},
    "fused_ops": {"list": {"s": [[*b"BiasAdd"], "UmVsdQ=="]}},
}
_WEIGHTS = [
    {"name": "s", "shape": [2], "dtype": "string"},
    {
        "name": "w",
        "shape": [2, 2],
        "dtype": "float32",
        "quantization": {"dtype": "uint8", "scale": 0.5, "min": -1},
    },
    {"name": "b", "shape": [2], "dtype": "float32"},
]
_SHARDS = {"a.bin": b"\1\0\0\0a\0\0", "b.bin": bytes(2) + bytes(range(12))}


def _constant(name: str, dtype: str) -> dict[str, object]:
    value = {"tensor": {"dtype": dtype, "tensorShape": {"dim": [{"size": "2"}]}}}
    return {"name": name, "op": "Const", "attr": {"dtype": {"type": dtype}, "value": value}}


def read(data: bytes, folder: Path) -> None:
    for name, content in {**_SHARDS, "model.json": data}.items():
        (folder / name).write_bytes(content)
    read_all(tfnb.load(folder / "model.json"))


def seeds(folder: Path) -> list[bytes]:
    source = {"name": "x", "op": "Placeholder", "attr": {"dtype": _FLOAT}}
    layer = {"name": "y", "op": "_FusedMatMul", "input": ["x", "w", "b"], "attr": _FUSED}
    bent = {"name": "z", "op": "Prelu", "input": ["x", "x"]}
    signature = {
        "name": "f",
        "inputArg": [{"name": "x", **_FLOAT}],
        "outputArg": [{"name": "r", **_FLOAT}],
    }
    function = {"signature": signature, "nodeDef": [bent], "ret": {"r": "z:output:0"}}
    plain = {
        "modelTopology": {
            "node": [source, _constant("w", "DT_FLOAT"), _constant("b", "DT_FLOAT"), layer]
        },
        "weightsManifest": [{"paths": list(_SHARDS), "weights": _WEIGHTS}],
        "signature": {"outputs": {"y": {"name": "y:0"}}},
    }
    with_table = plain | {
        "modelTopology": {"node": [source, bent], "library": {"function": [function]}},
        "signature": {"inputs": {"x": {"name": "x:0", "resourceId": 1}}},
        "modelInitializer": {
            "node": [_constant("s", "DT_STRING"), {"name": "z", "op": "HashTableV2"}]
        },
        "initializerSignature": {"outputs": {"z": {"name": "z:0", "resourceId": 1}}},
    }
    return [json.dumps(model).encode() for model in (plain, with_table)]


mutate = swap_value
