"""Finds what saving would replace, and asks the user about it."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import ipywidgets as w

from tfnb.core.graph import Graph
from tfnb.errors import listing
from tfnb.io import side_files
from tfnb.widgets.fields import Message, button, set_visible


def file_at(path: str) -> list[Path]:
    """Returns the file that writing a file at a path would replace, in a list, or no file."""
    target = os.path.expanduser(path)
    return [Path(target)] if os.path.lexists(target) and not os.path.isdir(target) else []


def model_at(path: str) -> list[Path]:
    """Returns the file, or the SavedModel's folder, that saving a graph at a path would replace."""
    target = Path(os.path.expanduser(path))
    folder = target.parent if target.name in side_files.SAVED_MODELS else target
    return [folder] if side_files.has_saved_model(folder) else file_at(path)


def source_of(graph: Graph) -> list[Path]:
    """Returns the file that a graph was read from, if any, and the parts of its SavedModel."""
    if (file := graph.origin.path) is None:
        return []
    if graph.origin.saved_model is None:
        return [file]
    folder = side_files.folder_of(file)
    return [file, *(folder / name for name in ("variables", *side_files.SUBFOLDERS))]


def question(replaced: Sequence[Path], sources: Sequence[Path]) -> str:
    """Returns the question to ask before replacing files or SavedModels, or `""` for none."""
    if not replaced:
        return ""
    named = listing([str(path) for path in replaced], limit=3)
    if replaced[1:]:
        return f"{named} exist already. Replace them?"
    (path,) = replaced
    wholes = [path, *(path / name for name in side_files.SAVED_MODELS)]
    for what, places in (("the source", wholes), ("part of the source", path.resolve().parents)):
        if any(_is_same(place, source) for place in places for source in sources):
            return f"{named} is {what} of this result. Replace it, and lose the original?"
    return f"{named} {'holds a SavedModel' if path.is_dir() else 'exists'} already. Replace it?"


def _is_same(first: Path, second: Path) -> bool:
    return os.path.exists(first) and os.path.exists(second) and first.samefile(second)


class Question(w.Box):  # type: ignore[misc]
    """A question with Replace and Cancel. `on_replace` gets the text that was agreed to."""

    def __init__(self, on_replace: Callable[[str], object]) -> None:
        self.message = Message()
        self.replace = button(
            "Replace", lambda: self.message.text and on_replace(self.message.text)
        )
        self.replace.button_style = "danger"
        self.cancel = button("Cancel", lambda: self.ask(""))
        super().__init__(
            [self.message, self.replace, self.cancel], _dom_classes=["tfnb-row", "tfnb-question"]
        )

    def ask(self, text: str) -> None:
        """Shows a question, or without text withdraws it."""
        self.message.note(text)
        set_visible(self, text)
