"""Measures whole commands beside the TensorFlow programs that do the same work."""

import sys

from benchmarks import report
from benchmarks.bench import Bench
from benchmarks.environments import Unavailable
from benchmarks.measure import IN_TENSORFLOW, TFNB, Usage, side_by_side

_TOOLS = IN_TENSORFLOW / "tools.py"
_HEXAGON = (
    'rewrite_quantized_stripped_model_for_hexagon(input_shape0="1,299,299,3" input_type0=float)'
)
_PARSE = (
    "import sys; from tfnb import proto; proto.GraphDef.FromString(open(sys.argv[1], 'rb').read())"
)
_DRAWING_MEMORY = report.Target(200, "200 MB")


def measure(bench: Bench) -> None:
    report.comparison_heading("Whole process")
    for work in (_check_and_shapes, _header, _hexagon, _draw):
        work(bench)


def _compare(label: str, ours: Usage, peer: str, theirs: Usage, target: report.Target) -> None:
    report.comparison(label, ours, f"{peer}: {theirs}", ours.seconds / theirs.seconds, target)


def _check_and_shapes(bench: Bench) -> None:
    graph, names = bench.graphs.path("training_50k"), ("check", "shapes")
    *ours, theirs = side_by_side(
        bench.rounds,
        *([*TFNB, name, graph] for name in names),
        [bench.environments.tensorflow2(), _TOOLS, "import", graph],
    )
    for name, usage in zip(names, ours, strict=True):
        peer = "Importing it in TensorFlow 2.22"
        _compare(f"`{name}`, `training_50k`", usage, peer, theirs, report.faster(5))


def _header(bench: Bench) -> None:
    graph = bench.graphs.path("inception_v3")
    ours, theirs = side_by_side(
        bench.rounds,
        [*TFNB, "header", "--graphs", graph],
        [bench.environments.tensorflow2(), _TOOLS, "header", graph],
    )
    _compare("`header`, `inception_v3`", ours, "TensorFlow 2.22", theirs, report.faster(10))


def _hexagon(bench: Bench) -> None:
    label, target = "Hexagon transform, `inception_v3_quantized`", report.faster(5)
    try:
        python = bench.environments.tensorflow1()
    except Unavailable as reason:
        report.not_measured(label, reason, target)
        return
    graph, out = bench.graphs.path("inception_v3_quantized"), bench.scratch / "out.pb"
    flags = ["--in_graph", graph, "--out_graph", out, "--inputs=Mul", "--outputs=softmax"]
    ours, theirs = side_by_side(
        bench.rounds,
        [*TFNB, "transform", *flags, "--transforms", _HEXAGON],
        [python, _TOOLS, "transform", graph, out, _HEXAGON],
    )
    _compare(label, ours, "TensorFlow 1.15", theirs, target)


def _draw(bench: Bench) -> None:
    graph = bench.graphs.path("vgg16")
    ours, theirs = side_by_side(
        bench.rounds,
        [*TFNB, "draw", graph, "-o", bench.scratch / "out.svg"],
        [sys.executable, "-c", _PARSE, graph],
    )
    report.row(
        "`draw`, 553 MB `vgg16`",
        ours,
        f"Parsing it with protobuf: {theirs}",
        f"{theirs.megabytes / ours.megabytes:.0f}× less memory",
        *_DRAWING_MEMORY.cells(ours.megabytes),
    )
