"""Shows results, with one module for each kind. A result's class names it: see `tfnb.display`.

Each has `view(result)`, and `table(result)` or `diagram(result)` if the result offers them.
"""
