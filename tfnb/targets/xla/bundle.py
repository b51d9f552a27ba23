"""Writes a folder that Bazel builds into a C++ class: a graph, its config and a BUILD file."""

import os
from pathlib import Path

from tfnb.errors import TfnbError, listing, warn
from tfnb.io import atomic
from tfnb.io.formats import writers
from tfnb.targets.xla import cpp_names
from tfnb.targets.xla.compilation import Compilation
from tfnb.targets.xla.table import table

_GRAPH, _CONFIG, _BUILD = "graph.pb", "config.pbtxt", "BUILD"
_MARK = "# Written by tfnb."
_RULE = f"""\
{_MARK} Put this folder in TensorFlow's source tree, and build it with Bazel.
# TensorFlow {{version}} needs {{environment}} in tfcompile's environment.
load("//tensorflow/compiler/aot:tfcompile.bzl", "tf_library")

tf_library(
    name = "{{name}}",
    config = "{_CONFIG}",
    cpp_class = "{{cpp_class}}",
    graph = "{_GRAPH}",
    visibility = ["//visibility:public"],
)
"""


def write_bundle(compilation: Compilation, folder: Path, source: Path | None) -> None:
    """Writes all three files or none, and warns of those that it replaces.

    It never replaces the model's own file, `source`, nor a BUILD file that it did not write.
    """
    graph, config, build = (folder / name for name in (_GRAPH, _CONFIG, _BUILD))
    present = [path for path in (graph, config, build) if os.path.isfile(path)]
    if source and os.path.realpath(source) in map(os.path.realpath, present):
        raise TfnbError(f"the bundle would replace the model itself, {source}; pick another folder")
    if build in present and not _is_ours(build):
        raise TfnbError(f"{build} exists, and tfnb did not write it; pick another folder")
    files = {
        graph: writers.encode(compilation.graph, "GraphDef", graph, False),
        config: [compilation.config().encode()],
        build: [build_file(Path(os.path.abspath(folder)).name).encode()],
    }
    atomic.write_all(files)
    if present:
        warn(f"replaced {listing([path.name for path in present])} in {folder}")


def build_file(folder_name: str) -> str:
    """Returns a BUILD file whose rule and class are named after their folder.

    >>> print(*build_file("tiny-resnet").splitlines()[5:8:2], sep="\\n")
        name = "tiny_resnet",
        cpp_class = "TinyResnet",
    """
    name = cpp_names.identifier(folder_name).strip("_")
    if not name[:1].isalpha():
        name = f"model_{name}".rstrip("_")
    cpp_class = "".join(word[:1].upper() + word[1:] for word in name.split("_"))
    needs = {"version": table().version, "environment": table().environment}
    return _RULE.format(name=name, cpp_class=cpp_class, **needs)


def _is_ours(build: Path) -> bool:
    try:
        with build.open("rb") as file:
            return file.read(len(_MARK)) == _MARK.encode()
    except OSError as error:
        raise TfnbError(f"cannot read {build}: {error.strerror}") from None
