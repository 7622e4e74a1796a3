"""A Target turns an input into evidence. One file holds each kind's settings and its behaviour."""

from fairtrial.text.kinds import Kinds

KINDS = Kinds(
    "fairtrial.targets",
    {
        "command": "fairtrial.targets.command:Command",
        "python": "fairtrial.targets.python:Python",
        "recorded": "fairtrial.targets.recorded:Recorded",
        "http": "fairtrial.targets.http:Http",
        "model": "fairtrial.targets.model:Model",
        "agent": "fairtrial.targets.agent:Agent",
        "workflow": "fairtrial.targets.workflow:Workflow",
    },
)
