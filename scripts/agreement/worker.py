"""Asks a real tool in TensorFlow's Python, which the tool may abort, and keeps its answers."""

import hashlib
import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

Json = dict[str, Any]
_SCRIPTS = Path(__file__).parent / "in_tensorflow"


def run_script(name: str, *arguments: object, check: bool = True) -> str:
    """Runs a script of `in_tensorflow` in TensorFlow 2, and returns what it wrote to stderr."""
    command = [Path(os.environ["TFNB_ORACLE"]) / "tf2", _SCRIPTS / f"{name}.py", *arguments]
    done = subprocess.run(list(map(str, command)), capture_output=True, errors="replace", text=True)
    if check and done.returncode:
        raise RuntimeError(done.stderr[-4000:])
    return done.stderr


def ask(target: str, jobs: Sequence[Mapping[str, Any]], folder: Path) -> list[Json]:
    """Returns the tool's answer to each job. A job that was asked before in `folder` is not run.

    A job counts as the same while its arguments are, and the bytes of the files that they name.
    """
    log, waiting = folder / f"{target}.answers.jsonl", folder / f"{target}.{os.getpid()}.jobs.json"
    keyed = {_key(job): job for job in jobs}
    log.touch()
    answers = _answers(log)
    while left := [(key, job) for key, job in keyed.items() if key not in answers]:
        waiting.write_text(json.dumps(left))
        stderr = run_script("serve", f"{target}_tool", waiting, log, check=False)
        answers = _answers(log)
        if left[0][0] not in answers:
            raise RuntimeError(stderr[-4000:])
    waiting.unlink(missing_ok=True)
    return [answers[_key(job)] for job in jobs]


def _key(job: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(job, sort_keys=True).encode())
    for value in job.values():
        for path in (value, f"{value}/saved_model.pb") if isinstance(value, str) else ():
            if os.path.isfile(path):
                digest.update(Path(path).read_bytes())
    return digest.hexdigest()


def _answers(log: Path) -> dict[str, Json]:
    return dict(map(json.loads, log.read_text().splitlines()))
