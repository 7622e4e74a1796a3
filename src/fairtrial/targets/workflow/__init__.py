"""The `workflow` target: a case's CI workflow, run by act on this machine or by a forge."""

from fairtrial.targets.workflow.target import Workflow

__all__ = ["Workflow"]
