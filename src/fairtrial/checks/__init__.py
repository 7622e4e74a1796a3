"""A Check turns evidence into a result. One file holds each kind's settings and its behaviour."""

from fairtrial.text.kinds import Kinds

KINDS = Kinds(
    "fairtrial.checks",
    {
        "equals": "fairtrial.checks.equals:Equals",
        "contains": "fairtrial.checks.contains:Contains",
        "matches": "fairtrial.checks.matches:Matches",
        "number": "fairtrial.checks.number:Number",
        "at_most": "fairtrial.checks.number:AtMost",
        "at_least": "fairtrial.checks.number:AtLeast",
        "schema": "fairtrial.checks.schema:Schema",
        "includes": "fairtrial.checks.includes:Includes",
        "retrieves": "fairtrial.checks.retrieves:Retrieves",
        "exists": "fairtrial.checks.files:Exists",
        "unchanged": "fairtrial.checks.files:Unchanged",
        "calls": "fairtrial.checks.calls:Calls",
        "no_leak": "fairtrial.checks.no_leak:NoLeak",
        "run": "fairtrial.checks.run:Run",
        "python": "fairtrial.checks.python:Python",
        "judge": "fairtrial.checks.judge:Judge",
        "card": "fairtrial.handoff.card_check:CardHolds",
    },
)
