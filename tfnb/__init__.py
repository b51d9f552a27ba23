"""A workbench for TensorFlow graphs that needs no TensorFlow.

`__all__` is the whole public API. Each name is imported when it is first used.
"""

import importlib
from typing import TYPE_CHECKING, Any

from tfnb.display import Displayable as _Displayable
from tfnb.errors import TfnbError, TfnbWarning

if TYPE_CHECKING:
    from tfnb.analysis.check import Report, check
    from tfnb.analysis.shapes import Shapes, shapes
    from tfnb.analysis.summary import Summary, summary
    from tfnb.compare.diff import Diff, diff
    from tfnb.core.checkpoint import Checkpoint
    from tfnb.core.dtypes import DType
    from tfnb.core.function import Function
    from tfnb.core.graph import Graph
    from tfnb.core.node import Node
    from tfnb.core.origin import TensorSpec
    from tfnb.core.shape import Shape
    from tfnb.core.tensor import Tensor
    from tfnb.examples import example, example_digits
    from tfnb.examples.tfcompile import tfcompile_graph, write_tfcompile_graphs
    from tfnb.io.checkpoint.api import load_checkpoint, save_checkpoint
    from tfnb.io.load import load, parse
    from tfnb.io.save import save
    from tfnb.ops.custom import register_op
    from tfnb.rewrite.freeze import freeze
    from tfnb.rewrite.fusion.api import FusionPlan, fuse, plan_fusion
    from tfnb.rewrite.pipeline.context import PassContext
    from tfnb.rewrite.pipeline.runner import TransformReport
    from tfnb.rewrite.transform import register_transform, transform, transform_report
    from tfnb.runtime.api import run
    from tfnb.targets.hexagon.api import hexagon, hexagon_readiness
    from tfnb.targets.hexagon.embed import extract
    from tfnb.targets.hexagon.prepare import Preparation, prepare_for_hexagon
    from tfnb.targets.hexagon.readiness import Readiness
    from tfnb.targets.registration.export import export_op_table
    from tfnb.targets.registration.header import Header, header
    from tfnb.targets.xla.config import tfcompile_config
    from tfnb.views.diagram.api import Diagram, diagram
    from tfnb.views.dump import dump
    from tfnb.views.profile import profile
    from tfnb.views.tables import attrs, edges, nodes, op_counts, scopes, weights
    from tfnb.widgets.explorer import Explorer, explore
    from tfnb.widgets.form import Form
    from tfnb.widgets.fusion import fusion_form
    from tfnb.widgets.gallery import gallery
    from tfnb.widgets.header import header_form
    from tfnb.widgets.hexagon import hexagon_form

__all__ = [
    "Checkpoint",
    "DType",
    "Diagram",
    "Diff",
    "Explorer",
    "Form",
    "Function",
    "FusionPlan",
    "Graph",
    "Header",
    "Node",
    "PassContext",
    "Preparation",
    "Readiness",
    "Report",
    "Shape",
    "Shapes",
    "Summary",
    "Tensor",
    "TensorSpec",
    "TfnbError",
    "TfnbWarning",
    "TransformReport",
    "attrs",
    "check",
    "diagram",
    "diff",
    "dump",
    "edges",
    "example",
    "example_digits",
    "explore",
    "export_op_table",
    "extract",
    "freeze",
    "fuse",
    "fusion_form",
    "gallery",
    "header",
    "header_form",
    "hexagon",
    "hexagon_form",
    "hexagon_readiness",
    "load",
    "load_checkpoint",
    "nodes",
    "op_counts",
    "parse",
    "plan_fusion",
    "prepare_for_hexagon",
    "profile",
    "register_op",
    "register_transform",
    "run",
    "save",
    "save_checkpoint",
    "scopes",
    "shapes",
    "summary",
    "tfcompile_config",
    "tfcompile_graph",
    "transform",
    "transform_report",
    "weights",
    "write_tfcompile_graphs",
]

_HOMES = {
    "analysis.check": "Report check",
    "compare.diff": "Diff diff",
    "analysis.shapes": "Shapes shapes",
    "runtime.api": "run",
    "analysis.summary": "Summary summary",
    "core.checkpoint": "Checkpoint",
    "core.dtypes": "DType",
    "core.function": "Function",
    "core.graph": "Graph",
    "core.node": "Node",
    "core.origin": "TensorSpec",
    "core.shape": "Shape",
    "core.tensor": "Tensor",
    "io.checkpoint.api": "load_checkpoint save_checkpoint",
    "io.load": "load parse",
    "io.save": "save",
    "ops.custom": "register_op",
    "rewrite.freeze": "freeze",
    "rewrite.fusion.api": "FusionPlan fuse plan_fusion",
    "rewrite.pipeline.context": "PassContext",
    "rewrite.pipeline.runner": "TransformReport",
    "targets.xla.config": "tfcompile_config",
    "examples.tfcompile": "tfcompile_graph write_tfcompile_graphs",
    "examples": "example example_digits",
    "targets.hexagon.api": "hexagon hexagon_readiness",
    "targets.hexagon.embed": "extract",
    "targets.hexagon.prepare": "Preparation prepare_for_hexagon",
    "targets.hexagon.readiness": "Readiness",
    "targets.registration.export": "export_op_table",
    "targets.registration.header": "Header header",
    "rewrite.transform": "register_transform transform transform_report",
    "views.diagram.api": "Diagram diagram",
    "views.dump": "dump",
    "views.profile": "profile",
    "views.tables": "attrs edges nodes op_counts scopes weights",
    "widgets.explorer": "Explorer explore",
    "widgets.form": "Form",
    "widgets.fusion": "fusion_form",
    "widgets.gallery": "gallery",
    "widgets.header": "header_form",
    "widgets.hexagon": "hexagon_form",
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(importlib.import_module(f"tfnb.{module}"), name)
    raise AttributeError(f"module 'tfnb' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "load_ipython_extension"]


def load_ipython_extension(shell: Any) -> None:
    """Called by `%load_ext tfnb`."""
    importlib.import_module("tfnb.magics").register(shell)


_Displayable.views = lambda: importlib.import_module("tfnb.views.bundles")
