"""Fuzzes one of the parsers that tfnb has of its own. Any error other than TfnbError is a find.

    pip install atheris
    python -m scripts.fuzz wire -max_total_time=300 -artifact_prefix=/tmp/

Each module in `targets` is one parser, and the options are libFuzzer's. Give a folder among them to
keep the inputs that reach new code, so that the next run goes on from those. Give a find's file to
repeat it. The seeds need the extra `dev`.

A target has these functions, where `folder` is a scratch folder:

    read(data, folder)     Parses the bytes, and uses the result as tfnb would.
    seeds(folder)          Returns inputs to start from, the first of which `read` accepts.
    mutate(data, chance)   Optional. Makes a change that changes of single bytes seldom would.
"""

import pkgutil
from pathlib import Path

TARGETS = [module.name for module in pkgutil.iter_modules([Path(__file__).with_name("targets")])]
