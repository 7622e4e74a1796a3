"""`run`: a grading command passes, in a new sandbox, on a clean copy of the work with hidden files laid over it."""

from fairtrial.checks.run.check import Run

__all__ = ["Run"]
