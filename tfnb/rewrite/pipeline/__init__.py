"""`transform_graph`'s language, and the runner of its passes."""
