"""The manual's links and its list of the API are whole."""

import inspect
import re

import tfnb
from tests.helpers.manual import PAGES
from tests.helpers.support import ROOT
from tfnb.commands import COMMANDS

API = PAGES[ROOT / "docs" / "commands.md"]


def anchors(text):
    """Returns the anchors that GitHub gives to a page's headings."""
    titles = re.findall(r"(?m)^#+ (.*)", text)
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_links():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"(?:\]\(|src=\")([\w./-]*)#?([\w-]*)[)\"]", text):
            path = (page.parent / target).resolve() if target else page
            assert path.exists(), (page.name, target)
            assert not anchor or anchor in anchors(PAGES.get(path, "")), (page.name, anchor)


def test_every_command_function_and_argument_is_listed():
    assert [name for name in COMMANDS if f"| `{name} " not in API] == []
    for name in tfnb.__all__:
        rows = "".join(row for row in API.splitlines() if re.search(rf"`{name}[`(]", row))
        value = getattr(tfnb, name)
        arguments = inspect.signature(value).parameters if inspect.isfunction(value) else ()
        assert rows and all(argument in rows for argument in arguments), name
