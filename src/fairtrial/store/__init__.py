"""The run folder: append-only, hash-chained and sealed."""
