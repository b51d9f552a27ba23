"""Splits a list of paths at its commas, though a path may have commas of its own."""

import os
import re
from pathlib import Path

from tfnb.errors import TfnbError
from tfnb.io import archives
from tfnb.io.places import extended


def split_paths(listed: str) -> list[str]:
    """Returns the names in `A,B`, or on several lines. A comma in a name on disk separates none.

    >>> split_paths("digits, tfadd,")
    ['digits', 'tfadd']
    """
    pieces, found = re.split(r"[,\n]", listed), []
    while pieces:
        counts = range(len(pieces), 1, -1)
        count = next((n for n in counts if _owns_its_commas(",".join(pieces[:n]).strip())), 1)
        found.append(",".join(pieces[:count]).strip())
        del pieces[:count]
    return [name for name in found if name]


def _owns_its_commas(path: str) -> bool:
    """Returns whether the last part of a path that has a comma is a file, folder or checkpoint.

    What follows that part need not exist, so that a misspelt path is reported whole.
    """
    *before, after = path.split(",")
    part = os.path.expanduser(",".join([*before, re.split(r"[/\\]", after)[0]]))
    try:
        place = archives.find(Path(part))
        return place.exists() or extended(place, ".meta").is_file()
    except (OSError, TfnbError):  # Loading each name says what is wrong with it.
        return False
