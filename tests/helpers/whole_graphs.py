"""Holds whole graphs' values and shapes against real TensorFlow's."""

import json
import os
import pickle
import warnings

import numpy as np

import tfnb
from tests.helpers import judging
from tfnb.analysis.inference import infer
from tfnb.core import names
from tfnb.core.shape import Shape
from tfnb.model.resolver import Resolver
from tfnb.runtime import api
from tfnb.runtime.api import resolve_fetches
from tfnb.runtime.feeds import resolve_feeds
from tfnb.runtime.runner import Runner

ERROR = 1e-4


def feeds_for(entry, seed=0):
    """Random values for a corpus entry's inputs."""
    random = np.random.default_rng(seed)
    return {
        spec["name"]: np.broadcast_to(
            spec["fill"] if "fill" in spec else random.random(spec["shape"]), spec["shape"]
        ).astype(spec["dtype"])
        for spec in entry["inputs"]
    }


def full(tensor):
    return "{}:{}".format(*names.split(tensor))


def ask(tensorflow, folder, *questions):
    """Takes (graph, feeds, fetches). Returns for each: all static shapes, and the values."""
    asked, paths = [], {}
    for at, (graph, feeds, fetches) in enumerate(questions):
        if id(graph) not in paths:
            with warnings.catch_warnings():  # The questions name tensors, and no signature.
                warnings.filterwarnings("ignore", "of the model's signatures", tfnb.TfnbWarning)
                paths[id(graph)] = tfnb.save(tfnb.load(graph), folder / f"asked_{at}.pb")
        fed = {
            full(name): tfnb.Tensor.from_array(value).to_proto().SerializeToString()
            for name, value in feeds.items()
        }
        asked.append((str(paths[id(graph)]), fed, [full(name) for name in fetches]))
    (folder / "questions").write_bytes(pickle.dumps(asked, protocol=4))
    tensorflow.script("judge", folder / "questions", folder / "answers")
    answers = pickle.loads((folder / "answers").read_bytes())
    return [(shapes, list(map(judging.tensor, values))) for shapes, values in answers]


def values_for_each(tensorflow, folder, graph, sets, fetches):
    """Runs one graph on each set of feeds. Returns a list of each tensor's values."""
    answers = ask(tensorflow, folder, *((graph, feeds, fetches) for feeds in sets))
    return {name: [values[at].numpy() for _, values in answers] for at, name in enumerate(fetches)}


def run_checking_shapes(graph, feeds, outputs):
    """Runs it, and fails if a value contradicts what is inferred with or without input shapes."""
    shapes = Resolver(graph).shapes({name: np.shape(value) for name, value in feeds.items()})
    inferences = [infer(graph), infer(graph, shapes)]
    wrong = []

    def check(function, node, values, seconds):
        for inference in inferences:
            infos = inference.of(function or None).outputs[node.name]
            for info, value in zip(infos, values, strict=True):
                if isinstance(value, np.ndarray) and not Shape(info.dims).admits(value.shape):
                    wrong.append((function, node.name, info.dims, value.shape))

    runner = Runner(graph, observers=[check])
    fetches = resolve_fetches(graph, outputs)
    values = api.evaluate(runner, resolve_feeds(graph, feeds), fetches, progress=False)
    assert not wrong
    return list(values.values())


def assert_warm_runs_agree(graph, outputs, *sets):
    """Holds a session's optimized runs to a plain run's values, for each set of feeds."""
    session = tfnb.Session(graph)
    expected = [tfnb.run(graph, feeds, outputs) for feeds in sets]
    for _ in range(3):
        np.testing.assert_equal([session.run(feeds, outputs) for feeds in sets], expected)


def vaguer_than(their_shapes, graph):
    """Returns the tensors of which TensorFlow knows more."""
    ours = tfnb.shapes(graph)
    return {
        name: (ours[name].shape.dims, dims)
        for name, dims in their_shapes.items()
        if not judging.is_as_precise(ours[name].shape.dims, dims)
    }


def assert_matches(graph, feeds, outputs, answer, error=ERROR):
    their_shapes, expected = answer
    for ours, theirs in zip(run_checking_shapes(graph, feeds, outputs), expected, strict=True):
        judging.assert_close(ours, theirs, error=error)
    vaguer = vaguer_than(their_shapes, graph)
    assert len(vaguer) <= len(their_shapes) / 100, vaguer


def originals(tf1, folder, jobs):
    """Returns what TensorFlow's own tool makes of each job, or None where it fails."""
    for at, job in enumerate(jobs):
        job["out"] = str(folder / f"original_{at}.pb")
    (folder / "jobs.json").write_text(json.dumps(jobs, default=str))
    tf1.script("originals", folder / "jobs.json")
    return [tfnb.load(job["out"]) if os.path.exists(job["out"]) else None for job in jobs]
