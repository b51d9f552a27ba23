"""Writes models: as one file, or as a SavedModel with its variables and assets."""
