"""Sealed plans, their ledger, early stopping, and comparisons of runs and tables."""
