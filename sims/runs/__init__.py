"""Simulating a scenario into a folder."""
