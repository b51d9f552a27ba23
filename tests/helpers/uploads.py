"""Uploads as the page makes them, and models as they lie on people's disks."""

import io
import zipfile
from pathlib import Path

from tfnb import examples

KERAS = examples.FOLDER / "keras_digits"


def files_in(folder, prefix=""):
    """Returns the bytes of each file under a folder, by its path from there."""
    found = (file for file in sorted(Path(folder).rglob("*")) if file.is_file())
    return {prefix + file.relative_to(folder).as_posix(): file.read_bytes() for file in found}


def loose(files):
    return {Path(name).name: data for name, data in files.items()}


def only(files, *words):
    return {name: data for name, data in files.items() if any(word in name for word in words)}


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def step(upload, buffers=(), **message):
    """Gives an upload button one message from the page, and returns the reply."""
    replies = []
    upload.send = replies.append
    upload._on_message(upload, message, buffers)
    return replies[0]


def send(upload, files):
    """Uploads a dict of bytes by name, or a list of such pairs."""
    names, contents = zip(*(files.items() if isinstance(files, dict) else files), strict=True)
    if (reply := step(upload, step="start", names=names))["ok"]:
        for index in reply["wanted"]:
            assert step(upload, [contents[index]], step="piece", index=index)["ok"]
        step(upload, step="end")
