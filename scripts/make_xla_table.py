"""Writes `tfnb/targets/xla/table.json`, which says what tfcompile can compile.

Run it with a Python that has TensorFlow, on x86-64 Linux. All of the table comes from that
TensorFlow, and no test case has a part in it:

- `kernels`: the type constraints of each kernel that is registered for XLA_CPU_JIT.
- `constant_inputs`: the inputs that XLA's op registry wants to know at compile time.
- `cpp_dtypes`: the dtypes for which tfcompile compiles an Identity from a feed to a fetch.

It also notes the `environment` for which the table holds.
"""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.python import _pywrap_tfcompile
from tensorflow.python.framework import kernels

TABLE = Path(__file__).resolve().parent.parent / "tfnb" / "targets" / "xla" / "table.json"
# Without this, TensorFlow 2.22 fuses larger layers into a form that its code generator refuses.
XLA_FLAGS = "--xla_cpu_experimental_ynn_fusion_type="
# XlaOpRegistry::CompileTimeConstantInputArgNames(const std::string&), which Python does not wrap.
_CONSTANT_INPUTS = (
    "_ZN10tensorflow13XlaOpRegistry32CompileTimeConstantInputArgNames"
    "ERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
)


class _String(ctypes.Structure):
    """A `std::string`, as libstdc++ lays it out."""

    _fields_ = (("text", ctypes.c_char_p), ("size", ctypes.c_size_t), ("room", ctypes.c_char * 16))


class _Item(ctypes.Structure):
    """One item of a `std::unordered_set<std::string>`."""

    _fields_ = (("next", ctypes.c_void_p), ("value", _String))


class _Set(ctypes.Structure):
    """The start of a `std::unordered_set<std::string>`."""

    _fields_ = (
        ("buckets", ctypes.c_void_p),
        ("bucket_count", ctypes.c_size_t),
        ("first", ctypes.c_void_p),
    )


def registered_kernels() -> dict[str, list[dict[str, list[str]]]]:
    """Returns the dtypes that each kernel of each op allows, by attribute."""
    # XLA registers its kernels when it first compiles.
    tf.function(lambda x: -x, jit_compile=True)(tf.constant(1.0))
    found: dict[str, list[dict[str, list[str]]]] = {}
    for kernel in kernels.get_all_registered_kernels().kernel:
        if kernel.device_type == "XLA_CPU_JIT":
            allowed = {
                constraint.name: sorted(
                    tf.as_dtype(number).name for number in constraint.allowed_values.list.type
                )
                for constraint in kernel.constraint
            }
            found.setdefault(kernel.op, []).append(dict(sorted(allowed.items())))
    return {op: sorted(found[op], key=repr) for op in sorted(found)}


def constant_inputs(op: str) -> Iterator[str]:
    """Yields the names of an op's inputs that must be constant at compile time."""
    library = ctypes.CDLL(str(Path(tf.sysconfig.get_lib(), "libtensorflow_cc.so.2")))
    ask = library[_CONSTANT_INPUTS]
    ask.restype = ctypes.POINTER(_Set)
    address = ask(ctypes.byref(_String(op.encode(), len(op)))).contents.first
    while address:
        item = _Item.from_address(address)
        yield item.value.text.decode()
        address = item.next


def compile_identity(dtype: str) -> None:
    """Compiles a graph that passes one tensor of a dtype through, or fails."""
    with tf.Graph().as_default() as graph:
        tf.identity(tf.compat.v1.placeholder(dtype, name="x"), name="y")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
        Path(folder, "config.pbtxt").write_text(
            'feed { id { node_name: "x" } shape { dim { size: 2 } } }'
            'fetch { id { node_name: "y" } }'
        )
        _pywrap_tfcompile.Compile(
            graph=f"{folder}/graph.pb",
            config=f"{folder}/config.pbtxt",
            cpp_class="Model",
            out_header=f"{folder}/model.h",
            out_function_object=f"{folder}/model.o",
            out_metadata_object=f"{folder}/metadata.o",
            out_constant_buffers_object=f"{folder}/constants.o",
        )


def has_cpp_type(dtype: str) -> bool:
    """Returns whether a feed can have a dtype. tfcompile may abort, so it gets its own process."""
    return not subprocess.run([sys.executable, __file__, dtype], capture_output=True).returncode


def main() -> None:
    """Writes the table, with one op to a line and each set of dtypes spelt out once."""
    os.environ["XLA_FLAGS"] = XLA_FLAGS
    found = registered_kernels()
    dtypes = sorted({d for kernel in found["Identity"] for d in kernel["T"]})
    sets = sorted({" ".join(d) for ks in found.values() for kernel in ks for d in kernel.values()})
    ops: dict[str, Any] = {}
    for op, listed in found.items():
        numbered = [{attr: sets.index(" ".join(d)) for attr, d in k.items()} for k in listed]
        ops[op] = {"kernels": numbered, "constant_inputs": sorted(constant_inputs(op))}
    lines = ",\n".join(f"  {json.dumps(op)}: {json.dumps(entry)}" for op, entry in ops.items())
    TABLE.write_text(
        f'{{\n"tensorflow": {json.dumps(tf.__version__)},\n'
        f'"environment": "XLA_FLAGS={XLA_FLAGS}",\n'
        f'"cpp_dtypes": {json.dumps(list(filter(has_cpp_type, dtypes)))},\n'
        f'"dtype_sets": {json.dumps(sets, indent=2)},\n'
        f'"ops": {{\n{lines}\n}}\n}}\n'
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        compile_identity(sys.argv[1])
    else:
        main()
