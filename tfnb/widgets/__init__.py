"""Holds the explorer and the forms. Their controls are ipywidgets, and the viewer an anywidget."""
