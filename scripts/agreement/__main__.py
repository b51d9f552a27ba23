"""Prints how often a target's predictions agree with the real tool, and lists the misses."""

import argparse
import importlib
import re
import tempfile
import warnings
from collections import Counter
from pathlib import Path

from scripts.agreement.subjects import GROUPS
from scripts.agreement.worker import ask

parser = argparse.ArgumentParser(prog="python -m scripts.agreement", description=__doc__)
parser.add_argument("target")
parser.add_argument("groups", nargs="*", default=list(GROUPS), help=", ".join(GROUPS))
parser.add_argument("--only", default="", help="a pattern that the subjects' names must hold")
parser.add_argument(
    "--folder",
    type=Path,
    default=Path(tempfile.gettempdir()) / "tfnb-agreement",
    help="where the models and the tool's answers are kept between runs",
)
args = parser.parse_args()
judge = importlib.import_module(f"scripts.agreement.{args.target}_judge")
folder = args.folder / args.target
folder.mkdir(parents=True, exist_ok=True)
warnings.simplefilter("ignore")

for group in args.groups:
    subjects = [s for s in GROUPS[group](folder) if re.search(args.only, s.name)]
    answers = ask(args.target, [judge.job(subject, folder) for subject in subjects], folder)
    pairs = Counter()
    for subject, answer in zip(subjects, answers, strict=True):
        predicted, verdict = judge.predict(subject), answer["verdict"]
        pairs[predicted, verdict] += 1
        if predicted != verdict:
            detail = " ".join(answer["detail"].split())[:240]
            print(f"miss {subject.name}: predicted {predicted}, but {verdict}: {detail}")
    agreed = sum(count for (ours, theirs), count in pairs.items() if ours == theirs)
    print(f"{group}: {agreed:,} of {len(subjects):,} agree")
    for (predicted, verdict), count in sorted(pairs.items()):
        print(f"  predicted {predicted}, and {verdict}: {count:,}")
