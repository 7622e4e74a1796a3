"""Frozen types, and the verdict table."""
