"""Writes a model as one HTML file that needs no Python and no network.

`api` has the public `export_html`. `content` gathers what the explorer's scripts show, within a
`budget` of bytes, and `document` puts the file together. In the browser, `static/page.js` takes the
kernel's place.
"""
