"""Each op against real TensorFlow, and against a record of all its shapes and some values."""

import os

import pytest

import tfnb
from tests.helpers import judging
from tests.helpers.op_cases import FAMILIES, cases_of
from tfnb.core import ports
from tfnb.core.node import Node
from tfnb.core.shape import Shape
from tfnb.core.tensor import Tensor

MAX_RECORDED_BYTES = 1500


def run_case(case):
    graph = case.graph()
    count = len(ports.output_ports(graph, graph["op"]))
    return tfnb.run(graph, outputs=[f"op:{port}" for port in range(count)]).values()


def check_refused(case):
    case.graph()  # The refusal must come from running it, and not from building it.
    with pytest.raises(tfnb.TfnbError):
        run_case(case)


def zero_unwritten(tensor, case):
    if case.unwritten is None:
        return tensor
    values = tensor.numpy().copy()
    values[case.unwritten] = 0
    return Tensor.from_array(values, tensor.dtype)


def check_values(case, expected):
    if case.fails:
        assert isinstance(expected, str), "TensorFlow accepts it"
        check_refused(case)
        return
    assert not isinstance(expected, str), expected
    for ours, theirs in zip(run_case(case), expected, strict=True):
        judging.assert_close(ours, zero_unwritten(theirs, case), case.steps, case.error)


def output_types(values):
    return [(str(value.dtype), value.shape) for value in values]


def check_shapes(name, case, outputs, their_shapes):
    """`outputs` has the dtype and shape of each value that TensorFlow computed."""
    for graph, theirs in zip(judging.vaguer(name, case.graph()), their_shapes, strict=True):
        inferred = tfnb.shapes(graph)
        given = [str(inferred[f"{node.name}:0"]) for node in graph if node.name != "op"]
        for port, (dtype, shape) in enumerate(outputs):
            ours = inferred[f"op:{port}"]
            assert ours.dtype == dtype
            assert ours.shape.admits(shape), f"{ours} is wrong, from {given}"
            if theirs and not case.unsound and Shape.of(theirs[port]).admits(shape):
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


def record(family, cases, values, answers):
    """Keeps the shapes of every case, and as a graph of constants each op's first small answer."""
    running = [name for name, case in cases.items() if not case.fails]
    judging.save_shapes(
        family, {name: (output_types(values[name]), answers[name][1]) for name in running}
    )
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
    own = (test for test in request.session.items if test.path == request.path)
    tests = [test for test in own if "judged" in getattr(test, "fixturenames", ())]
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
            check_shapes(name, case, output_types(values[name]), answers[name][1])

    each(cases, check)
    if os.environ.get("TFNB_RECORD"):
        record(family, cases, values, answers)


@pytest.mark.parametrize("family", FAMILIES)
def test_against_the_record(family):
    recorded = {}
    for node in tfnb.load(judging.RECORDED / f"{family}.pb"):
        recorded.setdefault(node.name.partition("/")[0], []).append(node.attrs["value"])
    cases, shapes = cases_of(family), judging.load_shapes(family)
    running = {name for name, case in cases.items() if not case.fails}
    assert set(recorded) <= set(shapes) == running, (
        "the cases changed; set TFNB_RECORD=1 and TFNB_ORACLE"
    )

    def check(name, case):
        if case.fails:
            check_refused(case)
            return
        if name in recorded:
            check_values(case, recorded[name])
        check_shapes(name, case, *shapes[name])

    each(cases, check)
