"""Writes `tfnb/targets/tflite/table.json` by probing TensorFlow Lite's real converter.

Run it as `python -m scripts.make_tflite_table`, with `TFNB_ORACLE` set. For each op it finds a node
that becomes builtin ops, then changes one thing at a time: a dtype, an attribute, which inputs are
constant, an open batch, the rank. `tfnb/targets/tflite/table.py` describes the result.
"""

import json
import tempfile
from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from scripts.agreement import subjects, tflite_judge
from scripts.agreement import tflite_probes as probes
from scripts.agreement.tflite_probes import Input, Probe
from scripts.agreement.worker import Json, ask
from tfnb.core import traits
from tfnb.core.dtypes import DType
from tfnb.core.graph import Graph
from tfnb.core.node import Node
from tfnb.core.shape import Shape

PATH = Path(__file__).parents[1] / "tfnb/targets/tflite/table.json"
FOLDER = Path(tempfile.gettempdir()) / "tfnb-agreement" / "tflite"
DTYPES = (
    *("float32", "float16", "bfloat16", "float64", "complex64", "complex128", "bool", "string"),
    *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
)
RARE_DTYPES = ("qint8", "quint8", "qint16", "quint16", "qint32", "variant", "resource")
RANKS = range(5, 10)

# Yields some probes, is sent their answers, and at last returns what it has learnt.
Inquiry = Generator[Sequence[Probe], Sequence[Json], Any]


def learn(starts: Sequence[Probe]) -> Inquiry:
    """Returns an op's entry, or None if no probe of it is valid."""
    tried = [*starts, *(p.with_constants(_settings(p)) for p in starts if _settings(p))]
    tried += [replace(probe, reads_every_output=False) for probe in tried]
    answers = yield tried
    valid = [(p, a) for p, a in zip(tried, answers, strict=True) if a["verdict"] != "invalid"]
    if not valid:
        return None
    builtin = [(probe, a["ops"]) for probe, a in valid if a["verdict"] == "builtin"]
    # An op may vanish by luck, as a Roll by 0 does, so that counts only if it always does.
    kept = [pair for pair in builtin if pair[1]] or (builtin if len(builtin) == len(valid) else [])
    if not kept:
        verdicts = {a["verdict"] for _, a in valid}
        return {"verdict": next(v for v in ("select", "custom", "refused") if v in verdicts)}
    start, _ = kept[0]
    constants = sorted({i.arg.name for i in start.inputs if i.is_constant})
    answers = yield [start.with_constants(set(constants) - {name}) for name in constants]
    needed = {
        name: a["verdict"] for name, a in zip(constants, answers, strict=True) if _is_limit(a)
    }
    entry = {"verdict": "builtin", "constants": needed}
    if not start.reads_every_output:
        (whole,) = yield [replace(start, reads_every_output=True)]
        entry["outputs"] = whole["verdict"]
    entry["attrs"] = yield from _attr_limits(start)
    entry |= yield from _shape_limits(start)
    return {key: value for key, value in entry.items() if value}


def _settings(probe: Probe) -> set[str]:
    """Returns the arguments that models mostly give as constants: all but the data."""
    if any(i.value is None for i in probe.inputs) or not probe.inputs:
        return set()
    data = max(probe.inputs, key=lambda i: (i.dtype == "float32", i.arg.name == "out_backprop"))
    return {i.arg.name for i in probe.inputs} - {data.arg.name}


def _is_limit(answer: Json) -> bool:
    return answer["verdict"] not in ("builtin", "invalid")


def _attr_limits(start: Probe) -> Inquiry:
    """Returns the values that give each verdict, for the attributes on which it depends."""
    changes: list[tuple[str, Any]] = []
    for name, spec in probes.TABLE.signature(start.op).attrs.items():
        if spec.kind == "type":
            changes += ((name, DType(t)) for t in DTYPES if not spec.allowed or t in spec.allowed)
        elif spec.kind in ("bool", "string"):
            changes += ((name, v) for v in ((False, True) if spec.kind == "bool" else spec.allowed))
    answers = yield [start.with_attr(name, value) for name, value in changes]
    found: dict[str, dict[str, list[Any]]] = {}
    for (name, value), answer in zip(changes, answers, strict=True):
        if answer["verdict"] != "invalid":
            found.setdefault(name, {}).setdefault(answer["verdict"], []).append(value)
    return {name: groups for name, groups in found.items() if set(groups) != {"builtin"}}


def _shape_limits(start: Probe) -> Inquiry:
    """Returns the verdicts on an open batch, on broadcasting, and on too high a rank."""
    found: Json = {}
    (opened,) = yield [start.with_open_batch()]
    if _is_limit(opened):
        found["open"] = opened["verdict"]
    if probes.of_rank(start, 2):
        low, *high = yield [probes.of_rank(start, rank) for rank in (2, *RANKS)]
        failed = [(r - 1, a["verdict"]) for r, a in zip(RANKS, high, strict=True) if _is_limit(a)]
        if _is_limit(low) and start.op in traits.BROADCASTING_OPS:
            found["broadcast"] = low["verdict"]
        elif failed:
            found["rank"] = failed[0]
    return found


def storable_dtypes() -> Inquiry:
    """Returns the dtypes that a `.tflite` file's tensors can have."""
    (arg,) = probes.TABLE.signature("Identity").inputs
    dtypes = list(map(DType, (*DTYPES, *RARE_DTYPES)))
    answers = yield [Probe("Identity", (Input(arg, t, (2,)),), {"T": t}) for t in dtypes]
    taken = [t for t, a in zip(dtypes, answers, strict=True) if a["verdict"] == "builtin"]
    return {"version": answers[0]["version"], "dtypes": taken}


def graph_input_dtypes(dtypes: Sequence[DType]) -> list[DType]:
    """Returns those of some dtypes that the converter takes for the inputs of a frozen graph."""
    jobs = []
    for dtype in dtypes:
        x = Node("x", "Placeholder", (), {"dtype": dtype, "shape": Shape((2,))})
        graph = Graph([x, Node("op", "Identity", ["x"], {"T": dtype})])
        jobs.append(tflite_judge.job(subjects.written(f"input.{dtype}", graph, FOLDER), FOLDER))
    answers = ask("tflite", jobs, FOLDER)
    return [t for t, a in zip(dtypes, answers, strict=True) if a["verdict"] != "refused"]


def run(inquiries: dict[str, Inquiry]) -> Json:
    """Runs inquiries side by side, so that TensorFlow starts once for each round."""
    results, asked = {}, {name: next(inquiry) for name, inquiry in inquiries.items()}
    while asked:
        jobs = [probe.job() for some in asked.values() for probe in some]
        print(f"{len(jobs):,} probes", flush=True)
        answers = iter(ask("tflite_probe", jobs, FOLDER))
        for name, some in list(asked.items()):
            try:
                asked[name] = inquiries[name].send([next(answers) for _ in some])
            except StopIteration as stop:
                results[name] = stop.value
                del asked[name]
    return results


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    facts = run({"": storable_dtypes()})[""]
    head = json.dumps(facts | {"graph_input_dtypes": graph_input_dtypes(facts["dtypes"])})
    entries = run({op: learn(starts) for op, starts in probes.starts().items()})
    lines = (f"{json.dumps(op)}: {json.dumps(e)}" for op, e in sorted(entries.items()) if e)
    PATH.write_text(f'{head[:-1]}, "ops": {{\n' + ",\n".join(lines) + "\n}}\n")
