"""Uploads as the page makes them, and models as they lie on people's disks."""

from pathlib import Path

from tfnb import examples

KERAS = examples.FOLDER / "keras_digits"


def loose(files):
    return {Path(name).name: data for name, data in files.items()}


def only(files, *words):
    return {name: data for name, data in files.items() if any(word in name for word in words)}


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
