"""The one set of words for the status of a CI run, job or step."""

SUCCESS, FAILURE, CANCELLED, SKIPPED, QUEUED, RUNNING = (
    "success",
    "failure",
    "cancelled",
    "skipped",
    "queued",
    "running",
)
_WORDS = {
    SUCCESS: "completed succeeded successful passed",
    FAILURE: "failed error startup_failure",
    CANCELLED: "canceled aborted stale",
    SKIPPED: "ignored neutral unselected",
    "timed_out": "timeout",
    QUEUED: "waiting pending requested blocked init",
    RUNNING: "in_progress paused suspend",
}
STATUSES = tuple(_WORDS)
_FOLDED = {word: status for status, others in _WORDS.items() for word in (status, *others.split())}


def fold_status(word: str) -> str:
    """A word that no platform is known to use stays as it is."""
    return _FOLDED.get(word.strip().lower(), word)
