"""Find out whether an AI agent, a model or any program works, and whether a change made it better.

Importing this is instant: pytest, the command line and every worker process do. The rest loads on first use.
"""

import sys

from fairtrial.results import EnvError, Grade, Result

TYPE_CHECKING = False
if TYPE_CHECKING:
    from fairtrial.api.answers import Audited, Compared, Run
    from fairtrial.api.public import audit, compare, load_run, run, run_async
    from fairtrial.errors import BadInput
    from fairtrial.records.trials import Trial
    from fairtrial.records.verdicts import Outcome, Verdict

__version__ = "0.1.0"
__all__ = [
    "Audited",
    "BadInput",
    "Compared",
    "EnvError",
    "Grade",
    "Outcome",
    "Result",
    "Run",
    "Trial",
    "Verdict",
    "audit",
    "compare",
    "load_run",
    "run",
    "run_async",
]
_HOMES = {
    **dict.fromkeys(("audit", "compare", "load_run", "run", "run_async"), "api.public"),
    **dict.fromkeys(("Audited", "Compared", "Run"), "api.answers"),
    **dict.fromkeys(("Outcome", "Verdict"), "records.verdicts"),
    "Trial": "records.trials",
    "BadInput": "errors",
}


class _Package(type(sys)):  # type: ignore[misc]
    def __getattr__(self, name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'fairtrial' has no attribute {name!r}")
        return getattr(__import__(f"fairtrial.{_HOMES[name]}", fromlist=[name]), name)

    def __setattr__(self, name: str, value: object) -> None:
        # Importing the package `fairtrial.audit` would put it here, in place of the function.
        if not (name in _HOMES and isinstance(value, type(sys))):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_HOMES]


sys.modules[__name__].__class__ = _Package
