"""One module for each kind of result, which the result's class names. See `tfnb.display`.

Each has `view(result)`, and `table(result)` or `diagram(result)` if the result offers them.
"""
