"""What a session keeps from one call to the next. `test_training.py` has TensorFlow's word."""

import numpy as np
import pytest

import tfnb

SUMS = """
x = Placeholder(dtype=float32, shape=[2])
total = VariableV2(shape=[2], dtype=float32)
count = VarHandleOp(shape=[], dtype=int32, shared_name="count")
add = AssignAdd(total, x)
put = Assign(total, x)
tick = AssignAddVariableOp(count, 1)
doubled = Mul(total, 2)
"""


def start():
    return {"total": np.zeros(2, "float32"), "count": np.int32(0)}


@pytest.fixture
def session():
    """A session that has added [1, 2] and counted to one."""
    session = tfnb.Session(tfnb.parse(SUMS), checkpoint=start())
    session.run({"x": [1, 2]}, ["add", "tick"])
    return session


def state(session):
    return {name: value.tolist() for name, value in session.variables.items()}


def test_state_lasts_whatever_is_fetched(session):
    assert session.run({}, "doubled")["doubled"].tolist() == [2, 4]
    assert session.run({}, "tick") == {}
    assert session.run({"x:0": [1, 1]}, iter(["add"]))["add"].tolist() == [2, 3]
    assert state(session) == {"total": [2, 3], "count": 2}


def test_sessions_and_runs_of_one_graph_share_nothing():
    graph = tfnb.load(tfnb.parse(SUMS), checkpoint=start())
    tfnb.Session(graph).run({"x": [1, 2]}, "add")
    assert state(tfnb.Session(graph))["total"] == [0, 0]
    assert tfnb.run(graph, outputs="doubled")["doubled"].tolist() == [0, 0]


def test_variables_are_a_live_mapping(session):
    variables = session.variables
    session.run({}, "tick")
    assert (variables["count"], variables["count:0"], len(variables)) == (2, 2, 2)
    assert "total" in variables and "add" not in variables and 3 not in variables
    assert variables.get("add") is variables.get(3) is None
    assert repr(variables) == "<variables: 'total', 'count'>"
    assert repr(session).endswith("with 2 variables>")


def test_no_array_is_shared_with_the_caller():
    given, fed = start(), np.array([1, 2], "float32")
    session = tfnb.Session(tfnb.parse(SUMS), checkpoint=given)
    given["total"][:] = 9
    assert state(session)["total"] == [0, 0]
    result = session.run({"x": fed}, "put")["put"]
    for array in (fed, result, session.variables["total"], session.run({}, "total")["total"]):
        array[:] = 9
        assert state(session)["total"] == [1, 2]
    before = session.variables["total"]
    session.run({"x": [1, 1]}, "add")
    assert before.tolist() == [1, 2]


def test_reset(session):
    session.reset("total:0")
    assert state(session) == {"total": [0, 0], "count": 1}
    session.run({"x": [3, 4]}, "add")
    session.reset([])
    with pytest.raises(KeyError, match=r"no variable 'totl' in .*did you mean 'total'"):
        session.reset(["count", "totl"])
    assert state(session) == {"total": [3, 4], "count": 1}
    session.reset()
    assert state(session) == {"total": [0, 0], "count": 0}


def test_what_the_loader_assigns_outlasts_a_reset_and_is_not_saved(tmp_path):
    session = tfnb.Session("keras_digits")
    session.reset("Variable")
    assert session.variables["Variable"] == b"assets/names.txt"
    assert "Variable" not in tfnb.load_checkpoint(session.save_checkpoint(tmp_path / "digits"))
    feeds, saved = (
        {"image": tfnb.example_digits()[0][:2]},
        tfnb.save(session.graph, f"{tmp_path}/m/"),
    )
    np.testing.assert_equal(tfnb.run(saved, feeds), session.run(feeds))


def test_random_numbers_go_on_until_a_reset():
    graph = tfnb.parse("noise = RandomUniform([4], dtype=float32)")
    session = tfnb.Session(graph, seed=5)
    first, second = (session.run()["noise"].tolist() for _ in range(2))
    session.reset()
    assert second != first == session.run()["noise"].tolist()
    assert first == tfnb.run(graph, seed=5)["noise"].tolist() != tfnb.run(graph)["noise"].tolist()


def test_a_table_lasts_until_a_reset():
    session = tfnb.Session(
        tfnb.parse("""
table = MutableHashTableV2(key_dtype=int32, value_dtype=int32)
insert = LookupTableInsertV2(table, [1], [7])
found = LookupTableFindV2(table, 1, -1)
""")
    )
    session.run({}, "insert")
    assert session.run({}, "found")["found"] == 7
    session.reset()
    assert session.run({}, "found")["found"] == -1


def test_variables_without_a_checkpoint():
    graph = tfnb.parse("w = VariableV2(shape=[], dtype=int32)\ninit = Assign(w, 5)")
    session = tfnb.Session(graph)
    assert state(session) == {} and session.variables.get("w") is None
    with pytest.raises(KeyError, match=r"'w' has no value.*`initialize=True`"):
        session.variables["w"]
    session.run({}, "init")
    assert state(session) == state(tfnb.Session(graph, initialize=True)) == {"w": 5}


def test_the_graph_is_a_snapshot(session):
    graph = session.graph
    session.run({"x": [5, 5]}, "add")
    for model in (graph, tfnb.freeze(graph, "doubled")):
        assert tfnb.run(model, outputs="doubled")["doubled"].tolist() == [2, 4]


@pytest.mark.parametrize("version", [1, 2])
def test_a_new_session_starts_from_the_checkpoint(session, tmp_path, version):
    path = session.save_checkpoint(tmp_path / "sums", version=version)
    assert tfnb.load_checkpoint(path).version == version
    assert state(tfnb.Session(tfnb.parse(SUMS), checkpoint=path)) == state(session)


def test_custom_kernels():
    session = tfnb.Session(tfnb.parse("y = Neg(2.0)"), ops={"Neg": lambda x: x + 1})
    assert session.run()["y"] == 3


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda s: s.run({}, ["tick", "add"]), "need a feed for 'x'"),
        (lambda s: s.run({"x": [1]}, ["tick", "add"]), "cannot feed 'x'"),
        (lambda s: s.run({}, ["tick", "dobled"]), "did you mean 'doubled'"),
        (lambda s: s.run({}, "tick", signature="train"), "it has no signatures"),
        (lambda s: s.reset(3), "names are a string or a list of strings, not an int"),
        (lambda s: s.reset([3]), "name is a string, not an int"),
        (lambda s: s.save_checkpoint("nowhere/sums"), "there is no folder"),
        (lambda s: tfnb.Session("digits").save_checkpoint("digits"), "no variable with a value"),
        (lambda s: tfnb.Session("keras_digits", signature="train"), "no signature 'train'"),
    ],
)
def test_a_mistake_changes_nothing(session, call, reason):
    with pytest.raises(tfnb.TfnbError, match=reason):
        call(session)
    assert state(session) == {"total": [1, 2], "count": 1}


def test_a_real_graph_trains(corpus):
    session, x = tfnb.Session(corpus / "regression_train.pb"), np.linspace(0, 1, 9)
    session.run({}, "init")
    for _ in range(200):
        session.run({"x": x, "y": 3 * x + 1}, "train")
    np.testing.assert_allclose([session.variables[name] for name in "wb"], [[3], [1]], atol=1e-3)
