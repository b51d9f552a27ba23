import os
from collections.abc import Generator
from unittest import mock

import pytest


def pytest_collectstart(collector: object) -> None:
    """Layout depends on the machine's fonts, so nbval compares the text form of each output."""
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html", "image/svg+xml")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup() -> Generator[None, None, None]:
    """Starts kernels without progress bars, whose appearance depends on the machine's speed."""
    with mock.patch.dict(os.environ, TQDM_DISABLE="1"):
        return (yield)
