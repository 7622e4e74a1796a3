"""Find out whether an AI agent, a model or any program works, and whether a change made it better."""

from fairtrial.results import EnvError, Grade, Result

__version__ = "0.1.0"
__all__ = ["EnvError", "Grade", "Result"]
