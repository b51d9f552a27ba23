"""Writes `tfnb/targets/xla/sizes.json`: `python -m scripts.make_xla_sizes`, with `TFNB_ORACLE` set.

XLA knows only a bound for a size that depends on the data, such as the length of a masked tensor.
Some inputs that must be constant take such a size all the same, and no registry says which. This
asks tfcompile. It takes seeded cases that compile, and computes one element of one such input from
a size, so that its bound is the value that it had. Each input is then listed under one word:

- `refused`: no such case compiled.
- `taken`: all of them did.
- `mixed`: some did.

An argument names the folder in which tfcompile's answers are kept between runs.
"""

import json
import sys
import tempfile
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import tfnb
from scripts.agreement import xla_judge
from scripts.agreement.subjects import Subject, seeded_cases, written
from scripts.agreement.worker import ask
from tfnb.core import ports
from tfnb.targets.xla.table import table

SIZES = Path(__file__).resolve().parent.parent / "tfnb" / "targets" / "xla" / "sizes.json"
_CASES_PER_OP = 4
_ELEMENTS_PER_INPUT = 4
# The element is `chosen` if the whole mask is set, and else less. The others stay constant.
_PROBE = """
mask = Placeholder(dtype=bool, shape=[5])
lack = Sub(Size(Where(mask)), 5)
element = AddV2(chosen, Cast(lack, DstT={dtype}))
probed = Reshape(ConcatV2([before, element, after], 0), dims)
"""
# Ops whose result is a handle have no seeded case that can be fetched. These compute `y`.
_WITH_HANDLES = {
    "TensorArrayV3": """
        handle, flow = TensorArrayV3(5, dtype=float32, element_shape=[2], name="op")
        y = TensorArrayReadV3(handle, 0, TensorArrayWriteV3(handle, 0, x, flow), dtype=float32)""",
    "TensorListReserve": """
        op = TensorListReserve([2], 5, element_dtype=float32)
        y = TensorListStack(TensorListSetItem(op, 0, x), [2], element_dtype=float32)""",
    "EmptyTensorList": """
        op = EmptyTensorList([2], 5, element_dtype=float32)
        y = TensorListStack(TensorListPushBack(op, x), [2], element_dtype=float32)""",
    "TensorListFromTensor": """
        op = TensorListFromTensor(Pack([x, x]), [2])
        y = TensorListStack(op, [2], element_dtype=float32)""",
}


def compiles(subjects: list[Subject], folder: Path) -> list[bool]:
    """Returns whether tfcompile takes each subject."""
    answers = ask("xla", [xla_judge.job(subject, folder) for subject in subjects], folder)
    return [answer["verdict"] == "compiled" for answer in answers]


def controls(folder: Path) -> list[Subject]:
    """Returns a few cases that compile, of each op that has constant inputs."""
    cases = [
        (case.op, xla_judge.embedded(name, case, folder))
        for name, case in seeded_cases()
        if case.op in table().ops and table().ops[case.op].constant_inputs
    ]
    for op, text in _WITH_HANDLES.items():
        graph = tfnb.parse("x = Placeholder(dtype=float32, shape=[2])" + textwrap.dedent(text))
        cases.append((op, written(op, graph, folder)._replace(outputs=["y"])))
    by_op = defaultdict(list)
    for (op, subject), is_taken in zip(cases, compiles([s for _, s in cases], folder), strict=True):
        if is_taken and all(0 not in dims for dims in subject.inputs.values()):
            by_op[op].append(subject)
    return [subject for found in by_op.values() for subject in found[:_CASES_PER_OP]]


def probes(control: Subject, folder: Path) -> Iterator[tuple[str, str, Subject]]:
    """Yields an op, an input's name, and the case with a size in one element of that input."""
    graph = tfnb.load(control.path)
    op = graph["op"]
    for at, port in enumerate(ports.input_ports(graph, op)):
        if port.arg.name not in table().ops[op.op].constant_inputs or not port.dtype.is_integer:
            continue
        value = graph[op.inputs[at]].attrs["value"].numpy()
        for element in range(value.size)[-_ELEMENTS_PER_INPUT:]:
            before, chosen, after = np.split(value.ravel(), [element, element + 1])
            parts = {"before": before, "chosen": chosen, "after": after}
            parts["dims"] = np.array(value.shape, "int32")
            added = tfnb.parse(_PROBE.format(dtype=port.dtype), parts)
            reader = op.replace(inputs=[*op.inputs[:at], "probed", *op.inputs[at + 1 :]])
            nodes = [*added, *(reader if node is op else node for node in graph)]
            subject = written(f"{control.name}.{at}.{element}", graph.with_nodes(nodes), folder)
            yield op.op, port.arg.name, subject._replace(outputs=control.outputs)


def main(folder: Path) -> None:
    """Writes the table, with one input to a line. tfcompile's answers are kept in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    asked = [probe for control in controls(folder) for probe in probes(control, folder)]
    seen = defaultdict(set)
    for (op, name, _), is_taken in zip(asked, compiles([p[2] for p in asked], folder), strict=True):
        seen[f"{op}.{name}"].add(is_taken)
    words = {"refused": {False}, "taken": {True}, "mixed": {False, True}}
    found = {word: sorted(k for k in seen if seen[k] == wanted) for word, wanted in words.items()}
    SIZES.write_text(json.dumps({"tensorflow": table().version, **found}, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else f"{tempfile.gettempdir()}/tfnb-agreement/xla"))
