"""Runs the trials of a suite and records them."""
