"""Compiles a graph and its config with the real tfcompile."""

import os
import tempfile

# Without this, TensorFlow 2.22 fuses larger layers into a form that its code generator refuses.
os.environ["XLA_FLAGS"] = "--xla_cpu_experimental_ynn_fusion_type="

from tensorflow.python import _pywrap_tfcompile


def judge(job: dict) -> dict:
    """Compiles the job's `graph` and `config`. tfcompile raises, or aborts, if it refuses them."""
    with tempfile.TemporaryDirectory() as folder:
        _pywrap_tfcompile.Compile(
            graph=job["graph"],
            config=job["config"],
            cpp_class="Model",
            out_header=f"{folder}/model.h",
            out_function_object=f"{folder}/model.o",
            out_metadata_object=f"{folder}/metadata.o",
            out_constant_buffers_object=f"{folder}/constants.o",
            gen_name_to_index=True,
        )
    return {"verdict": "compiled", "detail": ""}
