"""Each op against real TensorFlow, and against a few of its answers that are kept here."""

import os

import pytest

import tfnb
from tests.helpers import judging
from tests.helpers.op_cases import FAMILIES, cases_of
from tfnb.core import ports
from tfnb.core.node import Node
from tfnb.core.shape import Shape

MAX_RECORDED_BYTES = 1500


def check_values(case, expected):
    graph = case.graph()
    count = len(ports.output_ports(graph, graph["op"]))
    names = [f"op:{port}" for port in range(count)]
    if case.fails:
        assert isinstance(expected, str), "TensorFlow accepts it"
        with pytest.raises(tfnb.TfnbError):
            tfnb.run(graph, outputs=names)
        return
    assert not isinstance(expected, str), expected
    for ours, theirs in zip(tfnb.run(graph, outputs=names).values(), expected, strict=True):
        judging.assert_close(ours, theirs, case.steps, case.error)


def check_shapes(name, case, expected, their_shapes):
    for graph, theirs in zip(judging.vaguer(name, case.graph()), their_shapes, strict=True):
        inferred = tfnb.shapes(graph)
        given = [str(inferred[f"{node.name}:0"]) for node in graph if node.name != "op"]
        for port, value in enumerate(expected):
            ours = inferred[f"op:{port}"]
            assert ours.dtype == value.dtype
            assert ours.shape.admits(value.shape), f"{ours} is wrong, from {given}"
            if theirs and not case.unsound and Shape.of(theirs[port]).admits(value.shape):
                precise = judging.is_as_precise(ours.shape.dims, theirs[port])
                assert precise, f"{ours} is vaguer than {theirs[port]}, from {given}"


def each(cases, check):
    """Reports every case that fails, not just the first."""
    failures = []
    for name, case in cases.items():
        try:
            check(name, case)
        except (Exception, pytest.fail.Exception) as error:
            failures.append(f"{name}: {case}\n  {type(error).__name__}: {str(error)[:700]}")
    assert not failures, f"{len(failures)} of {len(cases)} fail\n" + "\n".join(failures[:25])


def record(family, cases, values):
    """Keeps the first small answer for each op, as a graph of constants."""
    nodes, seen = [], set()
    for name, case in cases.items():
        if (
            case.fails
            or case.op in seen
            or sum(t.nbytes for t in values[name]) > MAX_RECORDED_BYTES
        ):
            continue
        seen.add(case.op)
        for port, value in enumerate(values[name]):
            nodes.append(
                Node(f"{name}/{port}", "Const", attrs={"dtype": value.dtype, "value": value})
            )
    tfnb.save(tfnb.Graph(nodes), judging.RECORDED / f"{family}.pb")


@pytest.fixture(scope="module")
def judged(request, tf1, tf2, tmp_path_factory):
    """The answers for all the selected families, since TensorFlow takes seconds to start."""
    tests = [
        test for test in request.session.items if "judged" in getattr(test, "fixturenames", ())
    ]
    families = [test.callspec.params["family"] for test in tests]
    cases = {f"{f}/{name}": case for f in families for name, case in cases_of(f).items()}
    answers = {}
    for judge, tensorflow in (("tf1", tf1), ("tf2", tf2)):
        if chosen := {key: case for key, case in cases.items() if case.judge == judge}:
            answers |= judging.ask(tensorflow, chosen, tmp_path_factory.mktemp(judge))
    return answers


@pytest.mark.parametrize("family", FAMILIES)
def test_against_tensorflow(family, judged):
    cases = cases_of(family)
    answers = {name: judged[f"{family}/{name}"] for name in cases}
    values = {
        name: found if isinstance(found, str) else list(map(judging.tensor, found))
        for name, (found, _) in answers.items()
    }

    def check(name, case):
        check_values(case, values[name])
        if not case.fails:
            check_shapes(name, case, values[name], answers[name][1])

    each(cases, check)
    if os.environ.get("TFNB_RECORD"):
        record(family, cases, values)


@pytest.mark.parametrize("family", FAMILIES)
def test_against_the_record(family):
    recorded = {}
    for node in tfnb.load(judging.RECORDED / f"{family}.pb"):
        recorded.setdefault(node.name.partition("/")[0], []).append(node.attrs["value"])
    cases = {name: cases_of(family)[name] for name in recorded}
    each(cases, lambda name, case: check_values(case, recorded[name]))
