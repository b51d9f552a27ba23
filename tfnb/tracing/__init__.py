"""Runs a graph and keeps what flowed through it."""
