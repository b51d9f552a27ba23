"""Runs the jobs in JOBS through the `judge` of the module TOOL, and appends the answers to LOG.

Each job is first logged as a crash, so that one which ends the process is not asked again.
"""

import importlib
import json
import signal
import sys
from pathlib import Path

SECONDS = 300

tool, jobs, log = sys.argv[1:]
judge = importlib.import_module(tool).judge


def note(key: str, answer: dict) -> None:
    with open(log, "a") as file:
        print(json.dumps([key, answer]), file=file)


for key, job in json.loads(Path(jobs).read_text()):
    note(key, {"verdict": "refused", "detail": "the tool ended the process"})
    signal.alarm(SECONDS)
    try:
        note(key, judge(job))
    except Exception as error:
        note(key, {"verdict": "refused", "detail": f"{type(error).__name__}: {error}"[:3000]})
