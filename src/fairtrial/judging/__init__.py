"""Measures model judges against labels, and has people rate outputs blind."""
