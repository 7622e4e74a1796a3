"""Serves the runs in a folder to a browser on this machine. All that it ever writes is labels, beside a run."""
