"""Runs a target under Atheris."""

import importlib
import os
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path
from random import Random

import scripts.fuzz

# A few bytes can ask for gigabytes, and within tfnb's usual limits they would get them.
LIMITS = {"TFNB_MAX_TENSOR_BYTES": str(1 << 24), "TFNB_MAX_IMAGE_PIXELS": str(1 << 18)}

atheris = importlib.import_module("atheris")


def fuzz(name: str, options: list[str], folder: Path) -> None:
    """Feeds a target until it fails, or until libFuzzer's options say to stop."""
    from tfnb import TfnbError

    target = importlib.import_module(f"scripts.fuzz.targets.{name}")
    (corpus := folder / "corpus").mkdir()
    for number, seed in enumerate(target.seeds(folder)):
        (corpus / str(number)).write_bytes(seed)

    def attempt(data: bytes) -> None:
        with suppress(TfnbError):
            target.read(data, folder)

    def mutate(data: bytes, most: int, seed: int) -> bytes:
        chance = Random(seed)
        if hasattr(target, "mutate") and chance.random() < 0.7:
            with suppress(Exception):  # Changes of bytes have left too little of its structure.
                return bytes(target.mutate(data, chance)[:most])
        return bytes(atheris.Mutate(data, most))

    is_repeat = any(map(os.path.isfile, options))
    words = [sys.argv[0], *options, *([] if is_repeat else [str(corpus)])]
    atheris.Setup(words, attempt, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in scripts.fuzz.TARGETS:
        sys.exit(f"{scripts.fuzz.__doc__}\nThe targets are {', '.join(scripts.fuzz.TARGETS)}.")
    warnings.simplefilter("ignore")
    os.environ.update(LIMITS)
    # tfnb imports most modules on first use, so imports are watched for the whole run.
    with tempfile.TemporaryDirectory() as scratch, atheris.instrument_imports(include=["tfnb"]):
        fuzz(sys.argv[1], sys.argv[2:], Path(scratch))
