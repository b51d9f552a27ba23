"""Compares two graphs, by their structure and by their results on sample inputs."""
