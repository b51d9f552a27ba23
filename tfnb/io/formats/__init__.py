"""One module for each format that graphs are read from or written in. `readers.py` lists them."""
