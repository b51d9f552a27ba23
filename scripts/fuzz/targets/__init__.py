"""Has a module for each parser."""
