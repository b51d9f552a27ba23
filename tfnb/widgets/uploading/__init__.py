"""Turns the files that a browser sends into models in `uploads/`. Nothing here is a widget."""
