"""Gives models other batch sizes, and has real TensorFlow judge each row.

`python -m tests.helpers.batch_sweep` does so for every model that we have, and prints the table.
"""

import json
import pickle
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

import tfnb
from tests.helpers import saved_models, support

ROWS = 8
SIZES = (1, 8, -1)
# What `fixed_batches.py` can write with either TensorFlow.
BAKED = (
    *("dense", "recurrent", "unrolled", "image", "video", "heads"),
    *("flow", "sliced", "mapped", "last_step"),
)
EXPORTED = ("encoder", "decoder", "lstm", "masked", "dense", "recurrent", "image", "video")


class Case(NamedTuple):
    """A model, `ROWS` rows for each input that has the batch, and the other feeds."""

    name: str
    path: Path
    rows: dict
    outputs: list
    settings: dict = {}  # noqa: RUF012
    base: int = 1

    def batches(self, size):
        starts = range(0, ROWS, size)
        return [
            {k: v[at : at + size] for k, v in self.rows.items()} | self.settings for at in starts
        ]


def random_rows(dims, dtype="float32"):
    """Returns rows that differ in brightness too, since plain noise looks alike after pooling."""
    gains = np.linspace(1, 0.1, ROWS).reshape(-1, *[1] * len(dims))
    peak = {"uint8": 255, "int32": 20}.get(dtype, 1)
    return (np.random.default_rng(1).random((ROWS, *dims)) * gains * peak).astype(dtype)


def baked(tensorflow, folder, labels):
    """Returns a case for each of the models that `fixed_batches.py` writes under these names."""
    if missing := [label for label in labels if not (folder / label).exists()]:
        folder.mkdir(exist_ok=True)
        tensorflow.script("fixed_batches", folder, *missing)
    for label in labels:
        if (path := folder / label).is_dir():
            yield served(label, path)
        else:
            base, *dims = tfnb.load(path)["x"].attrs["shape"].dims
            yield Case(label, path, {"x:0": random_rows(dims)}, ["y:0"], base=base)


def listed(path, entry):
    """Returns the case for a GraphDef that a manifest describes."""
    rows, settings = {}, {}
    for at, spec in enumerate(entry["inputs"]):
        name, shape = spec["name"] + ":0", spec["shape"]
        if at == 0 and shape:
            rows[name] = random_rows(shape[1:], spec["dtype"])
        else:
            settings[name] = np.full(shape, spec.get("fill", 0.04), spec["dtype"])
    return Case(entry["path"], path, rows, [f"{name}:0" for name in entry["outputs"]], settings)


def served(name, path):
    """Returns the case for a SavedModel's default signature."""
    graph = tfnb.load(path)
    signature, rows, settings = next(iter(graph.signatures.values())), {}, {}
    for key, value in saved_models.feeds_for(name, graph).items():
        if not value.ndim:
            settings[key] = value
        elif value.dtype == object or "." in key:
            rows[key] = value.take([0, 1, 1, 0, 0, 0, 1, 1], 0, mode="wrap")
        else:
            rows[key] = random_rows(value.shape[1:], value.dtype.name)
    base = (signature.inputs[next(iter(rows))].shape.dims or [1])[0] or 1
    return Case(name, path, rows, list(signature.outputs), settings, base)


def judged(tensorflow, folder, cases, sizes=SIZES):
    """Returns the verdict for each case's name and size, with the warnings or the refusal.

    A verdict is "same" if each row is within 1e-4 of the peak of the original's, and "whole" if
    that holds only against the original on the same batch. Otherwise it says what went wrong.
    """
    questions, verdicts = {}, {}
    for at, case in enumerate(cases):
        for size in (case.base, ROWS):
            questions[case.name, "original", size] = case.path, case.batches(size), case.outputs
        for size in sizes:
            with warnings.catch_warnings(record=True, action="always") as warned:
                try:
                    names = [*case.rows, *case.settings], case.outputs
                    graph = tfnb.transform(case.path, *names, f"set_batch_size(size={size})")
                except tfnb.TfnbError as error:
                    verdicts[case.name, size] = "refused", str(error)
                    continue
            path = f"{folder}/{at}_{size}" + ("/" if case.path.is_dir() else ".pb")
            with saved_models.quietly():
                tfnb.save(graph, path)
            verdicts[case.name, size] = None, "; ".join(str(w.message) for w in warned)
            questions[case.name, "new", size] = (
                path,
                case.batches(max(size, 0) or ROWS),
                case.outputs,
            )
    answers = dict(zip(questions, _ask(tensorflow, folder, questions.values()), strict=True))
    for case in cases:
        alone, whole = (answers[case.name, "original", size] for size in (case.base, ROWS))
        for size in sizes:
            if (new := answers.get((case.name, "new", size))) is not None:
                verdict = "same" if _agree(new, alone) else "whole" if _agree(new, whole) else None
                failure = next((a for a in (new, alone) if isinstance(a, str)), "differs")
                verdicts[case.name, size] = verdict or failure, verdicts[case.name, size][1]
    return verdicts


def _ask(tensorflow, folder, questions):
    def plain(feeds):
        return {name: value.tolist() for name, value in feeds.items()}

    file = folder / "questions"
    asked = [(str(path), list(map(plain, batches)), names) for path, batches, names in questions]
    file.write_bytes(pickle.dumps(asked, protocol=4))
    tensorflow.script("batches", file)
    return pickle.loads(file.read_bytes())


def _agree(new, old):
    """Whether two lists of batches have the same rows. A batch is the first axis of each output."""
    if isinstance(new, str) or isinstance(old, str):
        return False
    for ours, theirs in zip(zip(*new, strict=True), zip(*old, strict=True), strict=True):
        actual, expected = (np.concatenate([flat for _, flat in side]) for side in (ours, theirs))
        shape, wanted = ours[0][0], theirs[0][0]
        if actual.shape != expected.shape or tuple(shape[1:]) not in (wanted[1:], wanted):
            return False
        if expected.dtype.kind != "f":
            # A pixel's class may flip where two scores are equal up to rounding.
            if np.mean(actual != expected) > 1e-4:
                return False
        elif not np.abs(actual - expected).max() <= 1e-4 * np.abs(expected).max():
            return False
    return True


def graphs(folder, only=()):
    """Yields a case for each runnable GraphDef of the corpus that has inputs."""
    corpus = support.outside("TFNB_CORPUS")
    described = (e.get("frozen", e) for e in json.loads((corpus / "manifest.json").read_text()))
    entries = [entry for entry in described if entry.get("inputs")]
    image = [{"name": "ImageTensor", "dtype": "uint8", "shape": [1, 200, 260, 3]}]
    outputs = ["SemanticPredictions", "SemanticProbabilities"]
    entries.append({"path": "more/deeplab_mnv2.pb", "inputs": image, "outputs": outputs})
    for at, entry in enumerate(entries):
        if not only or entry["path"] in only:
            tfnb.save(tfnb.load(corpus / entry["path"]), path := folder / f"{at}.pb")
            yield listed(path, entry)


def _saved_models(folder):
    corpus = support.outside("TFNB_CORPUS")
    yield from (served(name, corpus / name) for name in saved_models.CORPUS)
    for name in ("tfjs_selfie", "tfjs_faceboxes"):
        if not (folder / name).exists():
            tfnb.save(tfnb.load(corpus / "more" / name), f"{folder}/{name}/")
        case = served(name, folder / name)
        if name == "tfjs_faceboxes":
            case = case._replace(rows=dict.fromkeys(case.rows, random_rows((256, 256, 3), "uint8")))
        yield case


def _large():
    for name in ("mobilenet_v2", "inception_v3"):
        path = support.outside("TFNB_LARGE") / f"{name}.pb"
        rows = random_rows(tfnb.load(path)["Mul"].attrs["shape"].dims[1:])
        yield Case(name, path, {"Mul:0": rows}, ["softmax:0"])


def main(folder, titles):
    """Prints the verdicts for some groups, or for all. The models are kept in a folder."""
    from tests.conftest import TensorFlow

    def made(judge, title, names, suffix=""):
        labels = [f"{name}_{size}{suffix}" for name in names for size in (1, 4)]
        return judge, baked(judge, folder / title, labels)

    tf1, tf2 = (TensorFlow(support.outside("TFNB_ORACLE") / name) for name in ("tf1", "tf2"))
    groups = {
        "graphs": (tf1, graphs(folder)),
        "saved": (tf2, _saved_models(folder)),
        "large": (tf1, _large()),
        "keras": made(tf2, "keras", EXPORTED),
        "folded1": made(tf1, "folded1", (*BAKED, "dynamic_rnn"), ".pb"),
        "folded2": made(tf2, "folded2", (*BAKED, "transformer"), ".pb"),
    }
    for title in titles or groups:
        judge, cases = groups[title][0], list(groups[title][1])
        with tempfile.TemporaryDirectory() as scratch:
            verdicts = judged(judge, Path(scratch), cases)
        print(title, len(cases), "models:", dict(Counter(v[:20] for v, _ in verdicts.values())))
        for (name, size), (verdict, said) in verdicts.items():
            if verdict != "same" or said:
                print(f"  {name} at {size}: {verdict[:400]}. {said}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else tempfile.mkdtemp()), sys.argv[2:])
