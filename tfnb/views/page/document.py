"""Puts the exported page together. Its own policy forbids it any request, and any other script."""

import base64
import hashlib
from collections.abc import Sequence

from tfnb import __version__
from tfnb.views import assets, formatting

_NO_REQUESTS = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def document(title: str, before: Sequence[str], after: Sequence[str], data: str) -> str:
    """Returns the whole file, with pieces of HTML above and below the viewer, and its JSON."""
    script = assets.script("page.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"{_NO_REQUESTS}; script-src 'sha256-{digest}'"
    return f"""\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="tfnb {__version__}">
<title>{formatting.escape(formatting.clip_start(title, 200))}</title>
<style>{assets.styles("viewer.css", "forms.css", "page.css")}</style>
</head>
<body>
{"".join(before)}
<div id="viewer" class="tfnb-widget"></div>
<noscript>The diagram and the tables need JavaScript.</noscript>
{"".join(after)}
<script id="data" type="application/json">{data}</script>
<script type="module">{script}</script>
</body>
</html>
"""
