"""Turns a promptfoo configuration into a suite. What cannot be carried over rejects its case; nothing is weakened."""
